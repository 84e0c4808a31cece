//! What `land` is asked to do.

use crate::git::Effect;
use crate::model::landing::UnwantedCommits;
use crate::model::task::Task;
use crate::text;
use crate::views::revision::Reviewed;

pub(crate) struct Order<'a> {
    /// As the operator typed them. None is every finished task.
    pub(crate) names: &'a [String],
    /// What the operator has seen of them. A task that has changed since does not land.
    pub(crate) reviewed: &'a Reviewed,
    pub(crate) unwanted: UnwantedCommits,
    /// Only say what would happen, as far as that can be told without the checks.
    pub(crate) is_dry_run: bool,
}

/// A dry run's line for a task that does not conflict.
pub(super) fn would_land(task: &Task, effect: &Effect) -> String {
    match effect {
        Effect::Changes(paths) => {
            format!(
                "Would land {}, changing {}: {}",
                task.name(),
                text::count(paths.len(), "file"),
                text::excerpt(&paths.join(", "), 200)
            )
        }
        _ => format!("Would land {}, which changes nothing.", task.name()),
    }
}
