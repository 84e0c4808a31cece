//! What a pool needs when it has grown or shrunk.

use super::{survivors, transact};
use crate::agents::panes::Pane;
use crate::error::{Result, tolerate};
use crate::model::team::Worker;
use crate::store::mailroom::moves::Destination;
use crate::views::panes;
use crate::views::project::Project;

/// Moves the mail that a role got while it had one worker to where all its workers find it. A sandbox may leave that
/// to the daemon.
pub(crate) fn share_mail(project: &Project) {
    for first in project.team.workers().iter().filter(|worker| worker.is_first() && worker.role.is_pool()) {
        tolerate(share_mail_of(project, first), "move mail to its pool's inbox");
    }
}

fn share_mail_of(project: &Project, first: &Worker) -> Result<()> {
    if project.mailroom().own_inbox(first)?.is_empty() {
        return Ok(());
    }
    transact::change(project, |tx| {
        let own = tx.mailroom().own_inbox(first)?;
        // The rest is for the worker's own next look to clear away.
        let mut sound = tx.mailroom().inbox(first)?;
        sound.retain(|mail| mail.defect().is_none() && own.iter().any(|own| own.path == mail.path));
        sound.iter().try_for_each(|mail| tx.move_mail(mail, Destination::Inbox(first)).map(drop))
    })
}

/// Ends the agent of a surplus worker that holds nothing. Its worktree stays, and serves again if the pool grows.
pub(crate) fn retire(project: &Project, worker: &Worker, pane: Option<&Pane>) -> Result<()> {
    let agents = survivors::agents(&project.store, |name| name == worker.name.as_str())?;
    if let Some(pane) = pane {
        panes::tmux(&project.store).end_pane(pane)?;
    }
    survivors::end(&agents);
    project.store.forget_started(worker)
}
