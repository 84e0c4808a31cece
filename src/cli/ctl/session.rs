//! `pause`, `resume` and `confirm`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::confirm::{self, Consent};
use crate::commands::pause;
use crate::commands::pause::Whom;
use crate::model::team::Worker;
use crate::views::identity;
use crate::views::overview::Overview;
use crate::{text, time};

fn names(workers: &[Worker]) -> String {
    text::join(workers.iter().filter(|worker| !worker.is_surplus).map(|worker| &worker.name), ", ")
}

/// Stop new claims. Work in process goes on
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl pause\n  swarmctl pause coder")]
pub(super) struct Pause {
    /// One role, or one worker [default: all]
    role: Option<String>,
}

impl Pause {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let paused = names(pause::pause(&project, identity::caller(&project)?, self.role.as_deref())?);
        let whom = self
            .role
            .map(|name| project.worker(&name))
            .transpose()?
            .map(|worker| format!(" {}", worker.name))
            .unwrap_or_default();
        common::done([format!("Paused {paused}."), format!("To go on: swarmctl resume{whom}")])
    }
}

/// Let paused roles claim work again
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl resume")]
pub(super) struct Resume {
    /// One role, or one worker [default: all]
    role: Option<String>,
    /// Undo only a pause of all: whoever was paused by name stays paused
    #[arg(long, conflicts_with = "role")]
    except_named: bool,
}

impl Resume {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let whom = match &self.role {
            Some(name) => Whom::Named(name),
            None if self.except_named => Whom::AllButNamed,
            None => Whom::All,
        };
        common::done(pause::resume(&project, identity::caller(&project)?, whom)?)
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
        let confirmed =
            confirm::confirm(&project, if self.acknowledge { Consent::Acknowledged } else { Consent::Plain })?;
        out::say(&confirmed.was.map_or("The swarm was not stale.".into(), |stale| {
            format!("Confirmed, after {} idle.", time::age(stale.idle))
        }));
        if let Some(file) = &confirmed.archive {
            out::say(&format!("The old context is archived in {}", file.display()));
        }
        let overview = Overview::take(&project)?;
        let (finished, waiting): (Vec<_>, Vec<_>) = overview.tasks.iter().partition(|task| task.is_finished);
        let finished =
            finished.iter().map(|task| format!("{}{}", task.name, if task.landed { "" } else { " (not landed)" }));
        let cards = waiting.iter().map(|task| match &task.wait {
            Some(wait) => format!("{} (for {wait})", task.name),
            None => format!("{} (with {})", task.name, task.lane),
        });
        let mail = overview
            .summaries()
            .filter(|view| view.queued > 0)
            .map(|view| format!("{} for {}", text::count(view.queued, "message"), view.worker));
        for (title, list) in
            [("Finished", text::join(finished, ", ")), ("Waiting", text::join(cards.chain(mail), ", "))]
        {
            out::wrapped(out::PLAIN, 0, 2, &format!("{title}: {}", if list.is_empty() { "nothing" } else { &list }));
        }
        Ok(0)
    }
}
