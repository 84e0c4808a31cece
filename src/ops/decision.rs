//! What `approve`, `retry` and `skip` share: finding the thing that the operator names.

use super::transact;
use crate::error::{Error, Result};
use crate::format::board::BoardRow;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{self, OPERATOR, TaskRef};
use crate::model::mail::{Mail, MailState};
use crate::model::notice::Alert;
use crate::model::remedy::Remedy;
use crate::model::transition::Transition;
use crate::store::tx::Tx;
use crate::text::MIB;
use crate::views::budget::Overrun;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::{messages, pick, tasks};

/// Something that waits for a decision.
pub(crate) enum Target {
    Mail(Mail),
    /// Mail for a role that has left the roster.
    Orphan(Mail),
    Alert(Alert),
    /// A card that no message carries.
    Stranded(TaskRef),
    Leftover(TaskRef),
    Overrun(Overrun),
}

/// One of the three decisions.
pub(crate) struct Decision<'a> {
    pub(crate) project: &'a Project,
    /// As the operator typed it.
    pub(crate) id: &'a str,
    /// What the decision is about, for an error.
    pub(crate) noun: &'a str,
    /// The states of mail to which it applies. Where several roles have copies, the earliest of these is meant.
    pub(crate) states: &'a [MailState],
}

impl Decision<'_> {
    /// What the id names now. Look again in the transaction that acts on it.
    pub(crate) fn peek(&self) -> Result<Target> {
        self.find(&transact::snapshot(self.project)?)
    }

    /// Acts on what the id names, in one transaction.
    pub(crate) fn make(&self, act: impl FnOnce(&mut Tx, &Snapshot, Target) -> Result<String>) -> Result<String> {
        transact::change(self.project, |tx| {
            let snapshot = Snapshot::read(self.project, &tx.mailroom())?;
            act(tx, &snapshot, self.find(&snapshot)?)
        })
    }

    fn find(&self, snapshot: &Snapshot) -> Result<Target> {
        let rank = |mail: &Mail| self.states.iter().position(|state| *state == mail.state);
        let in_reach: Vec<_> = snapshot.live().filter(|mail| rank(mail).is_some()).collect();
        let is_outranked =
            |mail: &Mail| in_reach.iter().any(|other| rank(other) < rank(mail) && other.id() == mail.id());
        let mut targets = Vec::new();
        for mail in in_reach.iter().filter(|mail| self.id.contains('/') || !is_outranked(mail)) {
            targets.push((mail.names(), Target::Mail((*mail).clone())));
        }
        targets
            .extend(snapshot.state.alerts.iter().map(|alert| (vec![alert.id.clone()], Target::Alert(alert.clone()))));
        targets.extend(snapshot.leftovers.iter().map(|left| (vec![left.id()], Target::Leftover(left.task.clone()))));
        targets.extend(snapshot.overruns.iter().map(|past| (vec![past.id()], Target::Overrun(past.clone()))));
        if self.states.contains(&MailState::Failed) {
            for BoardRow { task, .. } in snapshot.stranded() {
                targets.push((vec![task.id.to_string(), task.name.to_string()], Target::Stranded(task.clone())));
            }
            targets.extend(snapshot.stranded_mail().map(|mail| (mail.names(), Target::Orphan(mail.clone()))));
        }
        let unknown = match pick::one(self.id, self.noun, "swarmctl attention", targets) {
            Ok(target) => return Ok(target),
            Err(unknown) => unknown,
        };
        let of_task = self.of_task(snapshot, &in_reach);
        if of_task.is_empty() {
            return Err(self.out_of_reach(snapshot).unwrap_or(unknown));
        }
        pick::one(self.id, self.noun, "swarmctl attention", of_task)
    }

    /// What waits for this decision of the task that has this name: its mail, or else what Attention reports of it.
    fn of_task(&self, snapshot: &Snapshot, in_reach: &[&Mail]) -> Vec<(Vec<String>, Target)> {
        let is_meant = |task: &TaskRef| task.answers_to(self.id);
        let named = |id: String, target| (vec![id, self.id.to_owned()], target);
        let rank = |mail: &Mail| {
            (
                mail.message.is_merge_only && mail.holder.is_some(),
                self.states.iter().position(|state| *state == mail.state),
            )
        };
        let carrying: Vec<_> = in_reach.iter().filter(|mail| mail.message.tasks.iter().any(is_meant)).collect();
        if let Some(best) = carrying.iter().map(|mail| rank(mail)).min() {
            let first = carrying.into_iter().filter(|mail| rank(mail) == best);
            return first.map(|mail| named(mail.label(), Target::Mail((*mail).clone()))).collect();
        }
        let alerts = snapshot.state.alerts.iter().filter(|alert| alert.task.iter().any(is_meant));
        let leftovers = snapshot.leftovers.iter().filter(|left| is_meant(&left.task));
        let reports: Vec<_> = alerts
            .map(|alert| named(alert.id.clone(), Target::Alert(alert.clone())))
            .chain(leftovers.map(|left| named(left.id(), Target::Leftover(left.task.clone()))))
            .collect();
        if !reports.is_empty() {
            return reports;
        }
        let overruns = snapshot.overruns.iter().filter(|past| past.task.iter().any(is_meant));
        overruns.map(|past| named(past.id(), Target::Overrun(past.clone()))).collect()
    }

    /// Why the decision does not apply, if the id names something else.
    fn out_of_reach(&self, snapshot: &Snapshot) -> Option<Error> {
        let Self { id, noun, .. } = self;
        if let Some(row) = tasks::find_exactly(&snapshot.board, id).filter(|row| row.lane.is_none()) {
            let name = &row.task.name;
            return Some(Error::failed(format!("Unknown {noun} '{name}': that task is finished")).hint(format!(
                "`{}` lands it, and `{}` sends it back.",
                Remedy::Land(name.clone()),
                Remedy::Reopen(name.clone())
            )));
        }
        if let Some(row) = tasks::find_exactly(&snapshot.board, id).filter(|row| self.project.store.is_waiting(row)) {
            let name = &row.task.name;
            let hint = format!("`swarmctl status` says what for. To start it now: {}", Remedy::Start(name.clone()));
            return Some(Error::failed(format!("Unknown {noun} '{name}': that task is waiting")).hint(hint));
        }
        if let Ok(mail) = messages::find(self.project, snapshot, id)
            && !self.states.contains(&mail.state)
        {
            let hint = match tasks::find_exactly(&snapshot.board, id) {
                _ if mail.state == MailState::Held => {
                    "Use `swarmctl approve`, `swarmctl retry` or `swarmctl task cancel`.".to_owned()
                }
                Some(BoardRow { task, lane: Some(lane), .. }) if mail.state != MailState::Failed => {
                    format!("{} is still with {lane}. `swarmctl attention` lists it once it waits for you.", task.name)
                }
                _ => "`swarmctl attention` lists what waits for you.".to_owned(),
            };
            return Some(
                Error::failed(format!("Unknown {noun} '{}': that message is {} now", mail.stem(), mail.state))
                    .hint(hint),
            );
        }
        let is_question = !id.is_empty() && snapshot.questions.iter().any(|question| question.id.starts_with(id));
        is_question.then(|| {
            Error::failed(format!("Unknown {noun} '{id}': that is a question"))
                .hint(Remedy::Answer((*id).to_owned()).to_string())
        })
    }
}

/// The names of a message's tasks, for a sentence.
pub(crate) fn subject(tasks: &[TaskRef]) -> String {
    if tasks.is_empty() { "the message".into() } else { ids::task_names(tasks) }
}

/// A failed task whose report is dismissed stays in its lane, where Attention shows it as stranded.
pub(crate) fn dismiss(tx: &mut Tx, alert: &Alert) -> Result<String> {
    tx.state.alerts.retain(|other| other.id != alert.id);
    if let Some(task) = alert.failed_task() {
        let lane = tx.store().task(task)?.lane().unwrap_or(&alert.role).clone();
        tx.apply(task, Transition::Reopen(&lane))?;
    }
    tx.log(Event::new(EventKind::Dismissed, OPERATOR).id(&alert.id).tasks(&alert.task));
    Ok(format!("Dismissed {}.", alert.id))
}

pub(crate) fn dismiss_leftover(tx: &mut Tx, task: &TaskRef) -> String {
    tx.forget_leftover(task);
    tx.log(Event::new(EventKind::Dismissed, OPERATOR).tasks([task]));
    format!("Dismissed what is left of {}. It stays in the worktrees, and `swarmctl land` still refuses it.", task.name)
}

/// A line for each task of this mail that goes on past its budget.
pub(crate) fn budget_remarks(snapshot: &Snapshot, mail: &Mail) -> String {
    let remark = |overrun: &Overrun| {
        let task = overrun.task.as_ref().filter(|task| mail.message.carries(task))?;
        let grant = Remedy::Approve(overrun.id());
        Some(format!("\n{} is past its budget, so a further handoff is held. To grant more now: {grant}", task.name))
    };
    snapshot.overruns.iter().filter_map(remark).collect()
}

/// For a decision other than `approve` on a budget.
pub(crate) fn only_approvable(overrun: &Overrun) -> Error {
    Error::failed(format!("{} is a budget that has been passed, which can only be approved", overrun.id()))
        .hint(format!("To grant the same amount again: {}", Remedy::Approve(overrun.id())))
}

/// Refuses words that an agent could not be given.
pub(crate) fn require_text(text: &str, example: &str) -> Result<()> {
    if text.trim().is_empty() || text.len() as u64 > MIB {
        return Err(Error::refused("the text is empty, or over the limit of 1 MiB").hint(example));
    }
    Ok(())
}
