//! What the Edit form shows of a card, and a mark by which to tell that the card has changed under a form.

use crate::error::Result;
use crate::model::task::Task;
use crate::text;
use crate::views::plan::Wait;
use crate::views::project::Project;

/// Each value as a browser would send it back if nobody changed it. The lists have an entry on each line.
#[derive(Debug)]
pub(super) struct CardFields {
    pub(super) text: String,
    pub(super) title: String,
    pub(super) priority: String,
    pub(super) after: String,
    pub(super) under: String,
    pub(super) scope: String,
}

impl CardFields {
    pub(super) fn of(project: &Project, task: &Task) -> Result<Self> {
        let record = task.record();
        let text = project.store.task_text(task.name())?.unwrap_or_default();
        Ok(Self {
            text: text::inert(text.replace("\r\n", "\n").trim()).into_owned(),
            title: record.title.clone().unwrap_or_default(),
            priority: task.priority().to_string(),
            after: text::join(task.ties().after.iter().map(|other| &other.name), "\n"),
            under: record.lineage.join("/"),
            scope: record.scope.patterns().join("\n"),
        })
    }

    pub(super) fn mark(&self) -> String {
        text::digest(format!("{self:?}"))
    }
}

/// The same for what a card waits for.
pub(super) fn mark_of_wait(wait: &Wait) -> String {
    text::digest(wait.to_string())[..12].to_owned()
}
