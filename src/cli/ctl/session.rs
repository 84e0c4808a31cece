//! `pause`, `resume` and `confirm`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::model::ids::DONE;
use crate::ops::session;
use crate::views::overview::Overview;
use crate::{text, time};

/// Stop new claims. Work in process goes on
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl pause\n  swarmctl pause coder")]
pub(super) struct Pause {
    /// One role [default: all]
    role: Option<String>,
}

impl Pause {
    pub(super) fn run(self) -> Exit {
        let roles = session::set_paused(&common::project()?, self.role.as_deref(), true)?;
        let undo = format!(
            "To go on: swarmctl resume {}",
            roles.first().filter(|_| self.role.is_some()).map_or("", |role| role.as_str())
        );
        common::done([&format!("Paused {}.", text::join(&roles, ", ")), undo.trim_end()])
    }
}

/// Let paused roles claim work again
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl resume")]
pub(super) struct Resume {
    /// One role [default: all]
    role: Option<String>,
}

impl Resume {
    pub(super) fn run(self) -> Exit {
        let roles = session::set_paused(&common::project()?, self.role.as_deref(), false)?;
        common::done([format!("Resumed {}.", text::join(roles, ", "))])
    }
}

/// Let a swarm that has long been idle go on, and show what finished and what waits
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl confirm\n  swarmctl confirm --acknowledge")]
pub(super) struct Confirm {
    /// Needed after `critical_after`: go on although the context may be out of date. It is archived
    #[arg(long)]
    acknowledge: bool,
}

impl Confirm {
    pub(super) fn run(self) -> Exit {
        let project = common::operators_project("confirm")?;
        let confirmed = session::confirm(&project, self.acknowledge)?;
        out::say(&confirmed.was.map_or("The swarm was not stale.".into(), |stale| {
            format!("Confirmed, after {} idle.", time::age(stale.idle))
        }));
        confirmed
            .archive
            .iter()
            .for_each(|file| out::say(&format!("The old context is archived in {}", file.display())));
        let overview = Overview::take(&project)?;
        let (finished, waiting): (Vec<_>, Vec<_>) = overview.tasks.iter().partition(|task| task.lane == DONE);
        let finished =
            finished.iter().map(|task| format!("{}{}", task.name, if task.landed { "" } else { " (not landed)" }));
        let cards = waiting.iter().map(|task| format!("{} (with {})", task.name, task.lane));
        let mail = overview
            .roles
            .iter()
            .filter(|view| view.queued > 0)
            .map(|view| format!("{} for {}", text::count(view.queued, "message"), view.role));
        for (title, list) in
            [("Finished", text::join(finished, ", ")), ("Waiting", text::join(cards.chain(mail), ", "))]
        {
            out::wrapped(out::PLAIN, 0, 2, &format!("{title}: {}", if list.is_empty() { "nothing" } else { &list }));
        }
        Ok(0)
    }
}
