//! A task: one id, one stage, and one function that changes it.
//!
//! Two things that people ask of a task are not stored here, since each has a home already. Whether it is queued, claimed
//! or held is the state of its mail, and whether it has landed is git's to say.

use std::sync::LazyLock;

use jiff::Timestamp;

use super::event::{Event, EventKind};
use super::globs::Globs;
use super::ids::{self, CommitId, OPERATOR, Priority, RoleName, TaskId, TaskName, TaskRef};
use super::landing::{LandingRecord, MAX_FAILURES};
use super::message::Purpose;
use super::task_record::TaskRecord;
use super::team::Actor;
use super::transition::{Amendment, IllegalStep, Transition};
use crate::error::Result;
use crate::model::ids::RouteName;
use crate::time;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It has no card: it is only a name in mail, which may be used again and again.
    OffBoard,
    /// It has no mail, on purpose: it is parked, or its ties hold it.
    Waiting,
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

/// What the board shows of a task, beside its name and lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Card {
    pub(crate) created: Option<Timestamp>,
    /// When its stage or lane last changed.
    pub(crate) updated: Option<Timestamp>,
    /// How often it was audited or sent back.
    pub(crate) audits: u32,
    /// `None` is the default route.
    pub(crate) route: Option<RouteName>,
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
    /// A new task, whose card waits to be started.
    pub(crate) fn new(name: TaskName, route: Option<RouteName>, record: TaskRecord, now: Timestamp) -> Self {
        // It must fit a line of a commit message as a trailer.
        let id =
            TaskId::as_written(format!("{}-{:.68}", time::fine(now), ids::slug(name.as_str())).trim_end_matches('-'));
        let card = Card { created: Some(now), updated: Some(now), audits: 0, route };
        Self { key: TaskRef { id, name }, stage: Stage::Waiting, card: Some(card), record }
    }

    /// A new task that waits for nothing, in the lane of its first role.
    pub(crate) fn started_with(self, first: &RoleName) -> Self {
        Self { stage: Stage::With(first.clone()), ..self }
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

    pub(crate) fn card(&self) -> Option<&Card> {
        self.card.as_ref()
    }

    pub(crate) fn record(&self) -> &TaskRecord {
        &self.record
    }

    /// The role that it is with, or `waiting`, until it is finished or cancelled.
    pub(crate) fn lane(&self) -> Option<&RoleName> {
        static WAITING_LANE: LazyLock<RoleName> = LazyLock::new(|| RoleName::as_written(ids::WAITING));
        match &self.stage {
            Stage::With(role) | Stage::Failed { role, .. } => Some(role),
            Stage::Waiting => Some(&WAITING_LANE),
            Stage::OffBoard | Stage::Finished(_) | Stage::Cancelled => None,
        }
    }

    /// The lane as the board spells it. A task that is in none is `done`.
    pub(crate) fn lane_name(&self) -> &str {
        self.lane().map_or(ids::DONE, RoleName::as_str)
    }

    /// Where it is, to follow "it is".
    pub(crate) fn whereabouts(&self) -> String {
        match &self.stage {
            Stage::With(role) | Stage::Failed { role, .. } => format!("with {role}"),
            Stage::Waiting => "waiting".to_owned(),
            Stage::OffBoard => "without a card".to_owned(),
            Stage::Finished(_) => "finished".to_owned(),
            Stage::Cancelled => "cancelled".to_owned(),
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.stage == Stage::Waiting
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

    /// The commit that it has come to. With role branches, a task on which no role has committed has none.
    pub(crate) fn tip(&self) -> Option<&CommitId> {
        match (&self.record.branch, &self.stage) {
            (Some(branch), _) => Some(&branch.tip),
            (None, Stage::Finished(Some(commit)) | Stage::Failed { commit: Some(commit), .. }) => Some(commit),
            (None, _) => self.record.work.last(),
        }
    }

    pub(crate) fn priority(&self) -> Priority {
        self.record.priority.unwrap_or_default()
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
            Transition::Fail { .. } if self.is_finished() => Some(IllegalStep::Finished),
            Transition::Finish { by, .. } | Transition::Fail { by, .. } => with_another(by),
            Transition::Accept if !has_failed => Some(IllegalStep::NotFailed),
            Transition::Plan(step) => self.objection_to_plan(step),
            Transition::Propose(step) => self.objection_to_proposal(step),
            Transition::Land { .. }
            | Transition::LandOnTrunk { .. }
            | Transition::FailToLand { .. }
            | Transition::Stop(_)
            | Transition::Rework { .. }
            | Transition::Revert(_)
            | Transition::Join(_) => (!self.is_finished()).then_some(IllegalStep::NotFinished),
            Transition::Accept
            | Transition::Amend { .. }
            | Transition::Brief { .. }
            | Transition::Begin(_)
            | Transition::Hold(_)
            | Transition::Advance { .. }
            | Transition::Sync(_)
            | Transition::SyncTrunk(_)
            | Transition::Review { .. }
            | Transition::RefuseResult { .. }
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
            Transition::Amend { by, amendment } => events.push(self.amend(by, amendment)),
            Transition::Plan(step) => events.extend(self.plan(step, now)),
            Transition::Propose(step) => events.extend(self.propose(step, now)),
            Transition::Brief { to, text } => self.record.brief(to, text),
            Transition::Hold(worker) => drop(self.record.holders.insert(worker.role.name.clone(), worker.name.clone())),
            Transition::Begin(branch) => self.record.branch = Some(branch),
            Transition::Advance { tip, base, merged } => self.record.advance(tip, base, &merged),
            Transition::Join(tip) => self.join(tip),
            Transition::Sync(commit) if self.record.synced.contains(&commit) => {}
            Transition::Sync(commit) => self.record.synced.push(commit),
            Transition::SyncTrunk(commit) => {
                if let Some(branch) = &mut self.record.branch {
                    branch.wants_trunk = Some(commit);
                }
            }
            Transition::Review { commit, comment } => self.review(commit, comment),
            Transition::RefuseResult { reason, commit } => self.record.refuse_result(reason, commit),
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
            Transition::LandOnTrunk { commit, trunk } => events.push(self.land_on_trunk(commit, trunk, now)),
            Transition::FailToLand { fixer, reason } => events.push(self.fail_to_land(fixer, reason, now)),
            Transition::Stop(reason) => events.push(self.stop(reason)),
            Transition::Rework { to, comment } => events.push(self.rework(to, comment, now)),
            Transition::Revert(commit) => {
                events.push(Event::new(EventKind::Reverted, OPERATOR).commit(&commit));
                self.record.landing.is_reverted = true;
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

    /// Late mail travels on, and moves neither a finished task nor one that waits for its subtasks.
    fn give_to(&mut self, role: &RoleName, now: Timestamp) {
        if !self.is_finished() && self.record.ties.split.is_none() {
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

    fn amend(&mut self, by: Actor, amendment: Amendment) -> Event {
        let Amendment { priority, title, has_new_text } = amendment;
        let mut changes = Vec::new();
        if let Some(priority) = priority {
            changes.push(format!("priority {priority}"));
            self.record.priority = Some(priority);
        }
        if let Some(title) = title {
            changes.push(format!("title: {title}"));
            self.record.title = Some(title);
            // It may have been the title that a hook refused.
            self.record.landing.stopped = None;
        }
        if has_new_text {
            changes.push("a new text".to_owned());
        }
        Event::new(EventKind::Described, by).detail(changes.join("; "))
    }

    fn join(&mut self, tip: CommitId) {
        if let Some(branch) = &mut self.record.branch {
            branch.tip = tip.clone();
            self.stage = Stage::Finished(Some(tip));
        }
    }

    fn review(&mut self, commit: Option<CommitId>, comment: Option<String>) {
        if commit.is_some() {
            self.record.reviewed = commit;
        }
        self.record.comeback.comment = comment;
    }

    fn land_on_trunk(&mut self, commit: Option<CommitId>, trunk: &str, now: Timestamp) -> Event {
        self.record.landing = LandingRecord::default();
        self.record.landing.is_empty = commit.is_none();
        self.record.landed_at = Some(now);
        let remark = if commit.is_none() { ", with no change" } else { "" };
        Event::new(EventKind::Landed, OPERATOR).commit(commit.as_ref()).detail(format!("on {trunk}{remark}"))
    }

    fn fail_to_land(&mut self, fixer: &RoleName, reason: String, now: Timestamp) -> Event {
        self.record.landing.failures += 1;
        // The rest is a check's output, and the check's own event leads to that.
        let gist = reason.lines().next().unwrap_or_default();
        if self.record.landing.failures >= MAX_FAILURES {
            let lead = format!("it has failed to land {} times; now", self.record.landing.failures);
            return self.stop(format!("{lead} {reason}")).detail(format!("{lead} {gist}"));
        }
        let event = Event::new(EventKind::LandingFailed, fixer).detail(gist);
        self.record.comeback.failure = Some(reason);
        self.unfinish(fixer, self.record.landing.failures, now);
        event
    }

    fn stop(&mut self, reason: String) -> Event {
        let event = Event::new(EventKind::LandingStopped, OPERATOR).detail(&reason);
        self.record.landing.stopped = Some(reason);
        self.record.landing.needs_force = false;
        event
    }

    fn rework(&mut self, to: &RoleName, comment: &str, now: Timestamp) -> Event {
        let commit = self.finished_commit().cloned();
        let event = Event::new(EventKind::Reopened, to).by(Actor::Operator).commit(commit.as_ref()).comment(comment);
        self.review(commit, self.record.branch.as_ref().map(|_| comment.to_owned()));
        if self.record.landing.failures >= MAX_FAILURES {
            self.record.comeback.failure = self.record.landing.stopped.take();
        }
        self.record.landing = LandingRecord::default();
        self.count_audit();
        self.unfinish(to, 1, now);
        event
    }

    /// Puts a finished task into a role's lane again, with no loop counted against it.
    fn unfinish(&mut self, to: &RoleName, setbacks: u32, now: Timestamp) {
        self.record.hops.clear();
        self.record.setbacks = setbacks;
        self.record.landed_at = None;
        self.record.landing.stopped = None;
        self.withdraw_proposal();
        self.enter(Stage::With(to.clone()), now);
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

mod planning;
mod proposing;
#[cfg(test)]
mod tests;
