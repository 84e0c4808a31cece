//! `swarmctl task set`: change a card's lineage, or the scope of its later delegations.

use crate::error::Result;
use crate::format::lineage;
use crate::model::globs::Globs;
use crate::model::task::{Task, Transition};
use crate::model::team::Actor;
use crate::ops::transact;
use crate::views::project::Project;
use crate::views::tasks;

pub(crate) fn set(project: &Project, by: Actor, name: &str, under: Option<&str>, scope: Globs) -> Result<Task> {
    let lineage = under.map(lineage::parse).transpose()?;
    transact::change(project, |tx| {
        let board = tx.store().whole_board()?;
        tx.apply(&tasks::find(&board, name)?.task, Transition::Describe { by, lineage, scope })
    })
}
