//! `up`, `attach`, `restart` and `down`.

use std::io::IsTerminal;
use std::time::Duration;

use super::common;
use crate::agents::client::Sight;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cluster::Address;
use crate::commands::attach;
use crate::commands::up::{self, Agent};
use crate::ops::daemon_control;
use crate::ops::swarm;
use crate::store::disk::Store;
use crate::views::hosts;
use crate::views::project::Project;

/// Start each role's agent in a tmux pane, and the daemon. Run again, it restarts only what died
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl up\n  swarmctl up --detach")]
pub(super) struct Up {
    /// Do not attach to the panes afterwards
    #[arg(long, short)]
    detach: bool,
}

impl Up {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let up = up::up(&project, &out::note)?;
        let code = report(&up);
        if !project.store.is_up() {
            return Ok(code);
        }
        report_server(&project);
        if up.agents.is_empty() {
            out::say(
                "Next: `swarmctl join --workers ROLE=N` on another machine brings workers, and `swarmctl down` stops the hub.",
            );
            return Ok(code);
        }
        if self.detach || code != 0 || !has_terminal() {
            out::say(
                "Next: `swarmctl attach` shows the panes, `swarmctl status` the work, and `swarmctl down` stops it all.",
            );
            return Ok(code);
        }
        // tmux takes the screen, so it opens where the user is needed.
        let asks = |agent: &&Agent| agent.look.as_ref().is_ok_and(|look| look.sight == Sight::Dialog);
        let first = up.agents.iter().find(asks).and_then(|agent| project.team.worker(&agent.worker));
        match attach::attach(&project, first)? {}
    }
}

/// Waits for the daemon's first try at the server, if there is one.
fn report_server(project: &Project) {
    let is_named = project.is_host() || !matches!(Address::find(&project.settings.cluster), Ok(None));
    if !is_named || !project.team.has_task_branches() {
        return;
    }
    daemon_control::within(Duration::from_secs(10), || hosts::contact(project).is_some());
    match hosts::contact(project).map(|contact| contact.trouble) {
        Some(None) => out::say("It is connected to the server."),
        Some(Some(why)) => out::note(&format!(
            "WARNING server: {why} The daemon keeps trying, with the variables that it was started with."
        )),
        None => out::note("WARNING server: the daemon is not connected yet. `swarmctl doctor` says more."),
    }
}

fn has_terminal() -> bool {
    out::is_terminal() && std::io::stdin().is_terminal()
}

/// Returns 1 if an agent is not running.
pub(super) fn report(up: &up::Up) -> u8 {
    let mut code = 0;
    for Agent { worker: role, client, was_running, look, unguarded } in &up.agents {
        let look = match look {
            Ok(look) => look,
            Err(error) => {
                out::note(&format!("error: {role} ({client}) is not started: {error}"));
                code = 1;
                continue;
            }
        };
        let attach = format!("`swarmctl attach {role}`");
        let (style, state) = match &look.sight {
            Sight::Gone(why) => {
                let said: String = look.last_words.iter().map(|row| format!("\n  | {row}")).collect();
                out::note(&format!(
                    "error: {role} ({client}) is dead: {why}{said}\nNext: put that right, then run `swarmctl up` again."
                ));
                code = 1;
                continue;
            }
            _ if look.limited => (out::WARN, format!("at a usage limit; see {attach}")),
            Sight::Dialog => (out::WARN, format!("at a dialog; answer it with {attach}")),
            Sight::Unknown => {
                (out::WARN, "started, but its input box is not recognised yet; see `swarmctl doctor`".into())
            }
            Sight::Busy => (out::GOOD, "ready, and at work".into()),
            Sight::Ready | Sight::Draft | Sight::Barred(_) => (out::GOOD, "ready".into()),
        };
        out::styled(
            style,
            &format!("{role} ({client}): {}{state}", if *was_running { "already running; " } else { "" }),
        );
        // Behind a dialog, a client has not had the chance to run a hook.
        if let Some(why) = unguarded
            && look.sight != Sight::Dialog
        {
            out::wrapped(out::WARN, 2, 2, &format!("unguarded until it commits: {why}"));
        }
    }
    if up.daemon_runs {
        out::say("The daemon is running.");
    }
    code
}

/// Show the agents' panes. Ctrl-b n goes to the next one, and Ctrl-b d leaves them running
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl attach\n  swarmctl attach coder")]
pub(super) struct Attach {
    /// Whose pane to show first
    role: Option<String>,
}

impl Attach {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let worker = self.role.map(|name| project.worker(&name)).transpose()?;
        match attach::attach(&project, worker)? {}
    }
}

/// Start one role's agent afresh, with your present environment. It keeps its worktree and its task
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl restart coder")]
pub(super) struct Restart {
    /// Whose agent. In a pool, the role's name is that of its first worker
    role: String,
}

impl Restart {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        up::restart(&project, project.worker(&self.role)?, &out::note).map(|up| report(&up))
    }
}

/// Stop the daemon and every agent. Worktrees, queues and claimed tasks stay
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl down")]
pub(super) struct Down {}

impl Down {
    pub(super) fn run(self) -> Exit {
        let project = common::project();
        let root = Project::root_around(&Project::current_dir()?);
        let store = project
            .as_ref()
            .map(|project| project.store.clone())
            .or_else(|error| root.map(|root| Store::at(&root)).ok_or(error.clone()))?;
        let was_running = swarm::down(&store, project.as_ref().ok(), &out::note)?;
        common::done([if was_running {
            "Stopped the swarm. `swarmctl up` carries on where it left off."
        } else {
            "The swarm is not running."
        }])
    }
}
