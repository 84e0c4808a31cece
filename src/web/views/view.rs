//! What goes into a page, and what comes out.

use maud::Markup;

use crate::error::Result;
use crate::model::ids::{DONE, WorkerName};
use crate::views::chat::{self, Exchange};
use crate::views::landing_queue::LandingQueue;
use crate::views::overview::Overview;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::tasks::TaskView;
use crate::web::address::{Links, Page, Query};
use crate::web::app::App;
use crate::web::runs::Run;

/// All that a page is made from.
pub(in crate::web) struct View<'a> {
    pub(super) project: &'a Project,
    pub(super) snapshot: &'a Snapshot<'a>,
    pub(super) overview: Overview,
    pub(super) links: &'a Links,
    /// For a sheet, the page that it was opened from.
    pub(super) page: Page,
    pub(super) query: &'a Query,
    pub(super) runs: Vec<Run>,
    pub(super) chat: Vec<Exchange>,
    /// For each reply that the operator has not seen, the worker in whose chat it is.
    pub(super) unread: Vec<WorkerName>,
}

pub(in crate::web) struct Content {
    pub(super) title: String,
    pub(super) main: Markup,
}

impl<'a> View<'a> {
    pub(in crate::web) fn new(
        app: &'a App,
        project: &'a Project,
        snapshot: &'a Snapshot<'a>,
        page: Page,
        query: &'a Query,
    ) -> Result<Self> {
        let chat = chat::all(project)?;
        let own = || chat.iter().filter(|exchange| exchange.is_from_operator());
        let seen = app.chat_seen().clone();
        // What came before the operator's last message was seen, perhaps by an earlier run of the dashboard.
        let last_look = |worker: &WorkerName| {
            seen.get(worker).copied().or_else(|| own().rfind(|exchange| exchange.to == *worker)?.request.created_at)
        };
        let is_unread = |exchange: &&Exchange| {
            project.team.worker(&exchange.to).is_some() && exchange.replied_at() > last_look(&exchange.to)
        };
        let unread = own().filter(is_unread).map(|exchange| exchange.to.clone()).collect();
        let overview = Overview::of(project, snapshot)?;
        Ok(Self { project, snapshot, overview, links: &app.links, page, query, runs: app.runs.all(), chat, unread })
    }

    pub(super) fn landing_queue(&self) -> LandingQueue<'_> {
        LandingQueue::of(self.project, &self.overview.tasks)
    }

    /// Whether a run that was started here has yet to land or revert the task.
    pub(super) fn is_in_a_run(&self, task: &TaskView) -> bool {
        self.runs.iter().any(|run| run.ended.is_none() && run.tasks.contains(&task.id))
    }

    /// With no daemon, the last role's handoff waits for the next command that delivers mail.
    pub(super) fn waits_for_delivery(&self, task: &TaskView) -> bool {
        task.bound_for.as_deref() == Some(DONE) && !self.overview.daemon.running
    }

    /// The finished tasks that stay as they are until the operator lands them.
    pub(super) fn to_land(&self) -> Vec<&TaskView> {
        self.landing_queue().waiting.into_iter().filter(|task| !self.is_in_a_run(task)).collect()
    }
}
