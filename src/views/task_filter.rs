//! Choosing cards by name, state and lineage.

use super::project::Project;
use super::snapshot::Snapshot;
use super::tasks::{self, TaskState, TaskView};
use crate::error::Result;
use crate::text;

/// A card must meet all that is given. Letter case does not matter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TaskFilter {
    /// A part of its name.
    pub(crate) name: String,
    pub(crate) state: Option<TaskState>,
    /// Steps of its lineage that follow one another, as `A/B`. A card's own name counts as the last step.
    pub(crate) under: String,
}

impl TaskFilter {
    pub(crate) fn is_empty(&self) -> bool {
        self.name.trim().is_empty() && self.state.is_none() && self.steps().is_empty()
    }

    fn steps(&self) -> Vec<&str> {
        self.under.split('/').map(str::trim).filter(|step| !step.is_empty()).collect()
    }

    /// Those that it admits of all the cards that there are, the archived ones too.
    pub(crate) fn cards(&self, project: &Project, snapshot: &Snapshot) -> Result<Vec<TaskView>> {
        let mut views = tasks::of_board(project, snapshot, &project.store.whole_board()?, usize::MAX)?;
        views.retain(|view| self.admits(view));
        Ok(views)
    }

    fn admits(&self, task: &TaskView) -> bool {
        let folded = |name: &str| text::folded(name).collect::<String>();
        let wanted = self.steps();
        let path: Vec<_> = task.lineage.iter().map(String::as_str).chain([task.name.as_str()]).collect();
        let is_wanted = |steps: &[&str]| steps.iter().zip(&wanted).all(|(step, wanted)| text::same_name(step, wanted));
        folded(task.name.as_str()).contains(&folded(self.name.trim()))
            && self.state.is_none_or(|state| state == task.state)
            && (wanted.is_empty() || path.windows(wanted.len()).any(is_wanted))
    }
}
