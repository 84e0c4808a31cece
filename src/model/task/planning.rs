//! What a task's ties say of it, and the steps that change them.

use jiff::Timestamp;

use super::{Stage, Task};
use crate::model::event::{Event, EventKind};
use crate::model::ids::RoleName;
use crate::model::ids::{self, OPERATOR, TaskRef};
use crate::model::plan::Ties;
use crate::model::transition::{IllegalStep, PlanStep};
use crate::text;

impl Task {
    pub(crate) fn ties(&self) -> &Ties {
        &self.record.ties
    }

    pub(crate) fn parent(&self) -> Option<&TaskRef> {
        self.ties().parent.as_ref()
    }

    /// The lineage that its subtasks have.
    pub(crate) fn lineage_below(&self) -> Vec<String> {
        [self.record.lineage.clone(), vec![self.name().to_string()]].concat()
    }

    /// Whether it waits for `task start`. SwarmForge's waiting cards have no record, and wait for the same.
    pub(crate) fn is_parked(&self) -> bool {
        let ties = self.ties();
        let is_tied = !ties.after.is_empty() || ties.parent.is_some() || ties.split.is_some();
        self.is_waiting() && (ties.is_parked || !is_tied)
    }

    /// Whether it waits, and has never been started.
    pub(crate) fn is_unstarted(&self) -> bool {
        self.is_waiting() && self.ties().split.is_none()
    }

    /// For a subtask: whether its parent has its work. With role branches, finished is enough.
    pub(crate) fn is_in(&self) -> bool {
        self.is_finished() && (self.record.branch.is_none() || self.record.landed_at.is_some())
    }

    /// For a subtask: whether its parent must still wait for it.
    pub(crate) fn is_outstanding(&self) -> bool {
        !self.is_in() && !self.is_cancelled()
    }

    /// Whether it is a subtask that has come back to the role in whose handoff it first went out. If that role
    /// delegates it again, it goes as it did then: whole, and with nothing asked of it.
    pub(crate) fn is_at_home_with(&self, role: &RoleName) -> bool {
        self.ties().home.as_ref().is_some_and(|home| home.role == *role)
    }

    pub(super) fn objection_to_plan(&self, step: &PlanStep) -> Option<IllegalStep> {
        match step {
            _ if self.is_finished() => Some(IllegalStep::Finished),
            PlanStep::Start { .. } | PlanStep::TakeIn(_) if !self.is_waiting() => Some(IllegalStep::NotWaiting),
            _ => None,
        }
    }

    pub(super) fn plan(&mut self, step: PlanStep, now: Timestamp) -> Option<Event> {
        let ties = &mut self.record.ties;
        match step {
            PlanStep::Depend { by, after } => {
                let event = Event::new(EventKind::Described, by).detail(format!("after {}", ids::task_names(&after)));
                ties.after = after;
                ties.is_parked = false;
                self.enter(Stage::Waiting, now);
                return Some(event);
            }
            PlanStep::Park => ties.is_parked = true,
            PlanStep::Unpark => ties.is_parked = false,
            PlanStep::AddSubtask(subtask) => ties.subtasks.push(subtask),
            PlanStep::Start { to, home } => {
                ties.is_parked = false;
                ties.split = None;
                ties.home = home;
                self.enter(Stage::With(to.clone()), now);
            }
            PlanStep::Split(dispatch) => {
                let by = dispatch.from.as_ref().map_or(OPERATOR, |role| role.as_str());
                let detail = format!("its subtasks go to {}", text::join(&dispatch.to, ", "));
                let event = Event::new(EventKind::Split, by).detail(detail);
                ties.split = Some(dispatch);
                self.enter(Stage::Waiting, now);
                return Some(event);
            }
            PlanStep::Inherit(scope) => self.record.scope = scope,
            PlanStep::TakeIn(branch) => {
                self.record.branch = Some(branch);
                // If it has come back, the subtask was made to mend that.
                self.record.comeback.failure = None;
            }
        }
        None
    }
}
