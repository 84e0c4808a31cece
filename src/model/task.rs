//! A task: one id, one stage, and one function that changes it.
//!
//! Two things that people ask of a task are not stored here, since each has a home already. Whether it is queued, claimed
//! or held is the state of its mail, and whether it has landed is git's to say.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::event::{Event, EventKind};
use super::globs::Globs;
use super::ids::{self, CommitId, OPERATOR, Priority, RoleName, TaskId, TaskName, TaskRef, UnknownFields};
use super::message::Purpose;
use super::team::Actor;
use crate::error::Result;
use crate::time;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It has no card: it is only a name in mail, which may be used again and again.
    OffBoard,
    /// Under way, in this role's lane.
    With(RoleName),
    /// The top role has ended it with a result that did not pass, and the operator decides. `commit` passed that
    /// role's gate, and is what an approval finishes the task with.
    Failed {
        role: RoleName,
        commit: Option<CommitId>,
    },
    /// With this commit. A card that SwarmForge finished has none on record.
    Finished(Option<CommitId>),
    Cancelled,
}

/// All that can happen to a task.
#[derive(Clone, Debug)]
pub(crate) enum Transition<'a> {
    /// It gets a new lineage, or a new scope unless that is empty.
    Describe {
        by: Actor<'a>,
        lineage: Option<Vec<String>>,
        scope: Globs,
    },
    /// A role has made these commits for it.
    Contribute(Vec<Contribution>),
    /// Its holder is asked to check its own work before it sends.
    Audit,
    /// A handoff of it has passed the gate. `new_work` is that handoff's commit, if the sender added to the task.
    HandOn {
        new_work: Option<CommitId>,
    },
    /// A handoff of it leaves for its recipients: at once, or when the operator approves.
    Depart {
        from: &'a RoleName,
        to: &'a [RoleName],
        purpose: Purpose,
    },
    /// The operator lets it out of a loop, and the counts start again.
    LeaveLoop,
    /// Its mail has reached this role.
    Arrive(&'a RoleName),
    /// The operator has refused this role's handoff.
    SendBack(&'a RoleName),
    /// It is given to this role anew, after a recall, a failure or the loss of its mail.
    Reopen(&'a RoleName),
    Fail {
        by: &'a RoleName,
        commit: Option<CommitId>,
    },
    Finish {
        by: &'a RoleName,
        commit: Option<CommitId>,
    },
    /// The operator finishes a failed task as it is.
    Accept,
    /// `land` has seen this commit of it on the operator's branch.
    Land {
        commit: CommitId,
        branch: Option<&'a str>,
    },
    Cancel,
}

/// Why a transition is refused. Each completes a sentence that starts with the task's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum IllegalStep {
    #[error("was cancelled")]
    Cancelled,
    #[error("is finished")]
    Finished,
    #[error("is not finished")]
    NotFinished,
    #[error("has not failed")]
    NotFailed,
    #[error("has failed, and waits for the operator")]
    Failed,
    #[error("is with {0}")]
    WithAnother(RoleName),
}

/// A commit that a role made for a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contribution {
    pub(crate) role: RoleName,
    pub(crate) commit: CommitId,
    /// The role had other tasks in hand as well.
    pub(crate) shared: bool,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl Contribution {
    /// One for each commit that the role made while it held these tasks.
    pub(crate) fn each(role: &RoleName, commits: &[CommitId], held: &[TaskRef]) -> Vec<Self> {
        let one = |commit: &CommitId| Self {
            role: role.clone(),
            commit: commit.clone(),
            shared: held.len() > 1,
            unknown: UnknownFields::new(),
        };
        commits.iter().map(one).collect()
    }
}

/// What a task was given, and what has been done for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskRecord {
    pub(crate) lineage: Vec<String>,
    pub(crate) scope: Globs,
    pub(crate) priority: Option<Priority>,
    /// How often it went from one role to another, by `from>to`.
    pub(crate) hops: BTreeMap<String, u32>,
    pub(crate) handoffs: u32,
    /// How often it was sent back.
    pub(crate) setbacks: u32,
    /// The commit of each handoff that added to it, oldest first.
    pub(crate) work: Vec<CommitId>,
    /// The commits that were made for it, oldest first.
    pub(crate) commits: Vec<Contribution>,
    /// When `land` last journalled it. It may have left the branch since.
    pub(crate) landed_at: Option<Timestamp>,
}

/// What the board shows of a task, beside its name and lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Card {
    pub(crate) created: Option<Timestamp>,
    /// When its stage or lane last changed.
    pub(crate) updated: Option<Timestamp>,
    /// How often it was audited or sent back.
    pub(crate) audits: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task {
    key: TaskRef,
    stage: Stage,
    card: Option<Card>,
    record: TaskRecord,
}

fn hop_key(from: &RoleName, to: &RoleName) -> String {
    format!("{from}>{to}")
}

impl Task {
    /// A new task, with a card in the lane of the first role.
    pub(crate) fn new(name: TaskName, first: &RoleName, record: TaskRecord, now: Timestamp) -> Self {
        let id = TaskId::as_written(&format!("{}-{}", time::fine(now), ids::slug(name.as_str())));
        let card = Card { created: Some(now), updated: Some(now), audits: 0 };
        Self { key: TaskRef { id, name }, stage: Stage::With(first.clone()), card: Some(card), record }
    }

    /// A task as it was stored.
    pub(crate) fn restore(key: TaskRef, stage: Stage, card: Option<Card>, record: TaskRecord) -> Self {
        Self { key, stage, card, record }
    }

    pub(crate) fn key(&self) -> &TaskRef {
        &self.key
    }

    pub(crate) fn name(&self) -> &TaskName {
        &self.key.name
    }

    pub(crate) fn stage(&self) -> &Stage {
        &self.stage
    }

    pub(crate) fn card(&self) -> Option<Card> {
        self.card
    }

    pub(crate) fn record(&self) -> &TaskRecord {
        &self.record
    }

    /// The role that it is with, until it is finished or cancelled.
    pub(crate) fn lane(&self) -> Option<&RoleName> {
        match &self.stage {
            Stage::With(role) | Stage::Failed { role, .. } => Some(role),
            Stage::OffBoard | Stage::Finished(_) | Stage::Cancelled => None,
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished(_))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.stage == Stage::Cancelled
    }

    pub(crate) fn finished_commit(&self) -> Option<&CommitId> {
        match &self.stage {
            Stage::Finished(commit) => commit.as_ref(),
            _ => None,
        }
    }

    /// Every commit that is known to hold work on it.
    pub(crate) fn commits(&self) -> impl Iterator<Item = &CommitId> {
        self.record.commits.iter().map(|made| &made.commit).chain(&self.record.work)
    }

    /// How often it has gone from one role to the other.
    pub(crate) fn hops(&self, from: &RoleName, to: &RoleName) -> u32 {
        self.record.hops.get(&hop_key(from, to)).copied().unwrap_or(0)
    }

    /// Why the transition would be refused, if it would.
    pub(crate) fn objection(&self, transition: &Transition) -> Option<IllegalStep> {
        // A worker goes on committing until it hears of a cancel.
        if self.is_cancelled() && !matches!(transition, Transition::Contribute(_)) {
            return Some(IllegalStep::Cancelled);
        }
        let has_failed = matches!(self.stage, Stage::Failed { .. });
        let with_another =
            |by: &RoleName| self.lane().filter(|lane| *lane != by).cloned().map(IllegalStep::WithAnother);
        match transition {
            Transition::Finish { by, .. } if has_failed => with_another(by).or(Some(IllegalStep::Failed)),
            Transition::Fail { .. } | Transition::Cancel if self.is_finished() => Some(IllegalStep::Finished),
            Transition::Finish { by, .. } | Transition::Fail { by, .. } => with_another(by),
            Transition::Accept if !has_failed => Some(IllegalStep::NotFailed),
            Transition::Land { .. } if !self.is_finished() => Some(IllegalStep::NotFinished),
            Transition::Accept
            | Transition::Land { .. }
            | Transition::Cancel
            | Transition::Describe { .. }
            | Transition::Contribute(_)
            | Transition::Audit
            | Transition::HandOn { .. }
            | Transition::Depart { .. }
            | Transition::LeaveLoop
            | Transition::Arrive(_)
            | Transition::SendBack(_)
            | Transition::Reopen(_) => None,
        }
    }

    /// The only way to change a task. A step that is refused changes nothing. Returns the events for the journal.
    pub(crate) fn apply(&mut self, transition: Transition, now: Timestamp) -> Result<Vec<Event>, IllegalStep> {
        if let Some(objection) = self.objection(&transition) {
            return Err(objection);
        }
        let mut events = Vec::new();
        match transition {
            Transition::Describe { by, lineage, scope } => events.push(self.describe(by, lineage, scope)),
            Transition::Contribute(commits) => {
                self.record.commits.retain(|known| commits.iter().all(|new| new.commit != known.commit));
                self.record.commits.extend(commits);
            }
            Transition::Audit => self.count_audit(),
            Transition::HandOn { new_work } => {
                self.record.handoffs += 1;
                self.record.work.extend(new_work);
            }
            Transition::Depart { from, to, purpose } => self.depart(from, to, purpose),
            Transition::LeaveLoop => self.record.hops.clear(),
            Transition::Arrive(role) => match self.stage.clone() {
                Stage::Failed { commit, .. } => self.enter(Stage::Failed { role: role.clone(), commit }, now),
                _ => self.give_to(role, now),
            },
            Transition::SendBack(role) => {
                self.record.setbacks += 1;
                self.count_audit();
                self.give_to(role, now);
            }
            Transition::Reopen(role) => self.give_to(role, now),
            Transition::Fail { by, commit } => self.enter(Stage::Failed { role: by.clone(), commit }, now),
            Transition::Finish { by, commit } => events.push(self.finish(by.as_str(), commit, now)),
            Transition::Accept => {
                if let Stage::Failed { commit, .. } = self.stage.clone() {
                    events.push(self.finish(OPERATOR, commit, now));
                }
            }
            Transition::Land { commit, branch } => {
                let place = branch.map(|branch| format!("on {branch}")).unwrap_or_default();
                events.push(Event::new(EventKind::Landed, OPERATOR).commit(&commit).detail(place));
                self.stage = Stage::Finished(Some(commit));
                self.record.landed_at = Some(now);
            }
            Transition::Cancel => {
                events.push(Event::new(EventKind::Cancelled, OPERATOR));
                self.stage = Stage::Cancelled;
                self.card = None;
            }
        }
        Ok(events.into_iter().map(|event| event.tasks([&self.key])).collect())
    }

    fn enter(&mut self, stage: Stage, now: Timestamp) {
        if let Some(card) = &mut self.card
            && stage != self.stage
        {
            card.updated = Some(now);
        }
        self.stage = stage;
    }

    /// A finished task stays finished while late mail for it travels on.
    fn give_to(&mut self, role: &RoleName, now: Timestamp) {
        if !self.is_finished() {
            self.enter(if self.card.is_some() { Stage::With(role.clone()) } else { Stage::OffBoard }, now);
        }
    }

    fn count_audit(&mut self) {
        if let Some(card) = &mut self.card {
            card.audits = card.audits.saturating_add(1);
        }
    }

    fn describe(&mut self, by: Actor, lineage: Option<Vec<String>>, scope: Globs) -> Event {
        let detail = format!("{} {scope}", lineage.as_deref().unwrap_or_default().join("/"));
        if let Some(lineage) = lineage {
            self.record.lineage = lineage;
        }
        if !scope.is_empty() {
            self.record.scope = scope;
        }
        Event::new(EventKind::Described, by).detail(detail)
    }

    fn depart(&mut self, from: &RoleName, to: &[RoleName], purpose: Purpose) {
        if purpose == Purpose::Rework {
            self.record.setbacks += 1;
        }
        if purpose.can_loop() {
            for recipient in to {
                *self.record.hops.entry(hop_key(from, recipient)).or_default() += 1;
            }
        }
    }

    /// Late mail can finish a task again, with a later commit.
    fn finish(&mut self, by: &str, commit: Option<CommitId>, now: Timestamp) -> Event {
        let event = Event::new(EventKind::Finished, by).commit(commit.as_ref());
        self.record.hops.clear();
        self.record.setbacks = 0;
        self.record.landed_at = None;
        if self.card.is_some() {
            self.enter(Stage::Finished(commit), now);
        } else {
            self.record.commits.clear();
            self.stage = Stage::OffBoard;
        }
        event
    }
}

#[cfg(test)]
mod tests;
