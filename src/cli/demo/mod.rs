//! `swarmctl demo`: scripted agents drive the real helpers and hooks in a scratch repository.

mod backlog;
mod dashboard;
mod hierarchy;
mod phases;
mod pipeline;
mod stage;
mod team;
mod tmux;

use dashboard::Board;
use stage::Stage;

use super::exit::Exit;
use super::out;

/// Watch scripted agents take a task through a swarm, in a scratch repository. It needs only git
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  swarmctl demo --pack team\n  swarmctl demo --pack hierarchy --keep\n  swarmctl demo --tmux\n  swarmctl demo --pack team --dashboard"
)]
pub(super) struct Demo {
    /// The team to show
    #[arg(long, default_value = "four", value_parser = ["four", "team", "phases", "hierarchy"])]
    pack: String,
    /// Leave the scratch repository in place, to look around in
    #[arg(long)]
    keep: bool,
    /// Play it live: a tmux pane for each role, woken by the real daemon
    #[arg(long)]
    tmux: bool,
    /// Be its operator in the browser, until Ctrl-C
    #[arg(long, conflicts_with = "tmux")]
    dashboard: bool,
}

impl Demo {
    pub(super) fn run(self) -> Exit {
        let mut stage = Stage::new(if self.keep { stage::Afterwards::Keep } else { stage::Afterwards::Remove })?;
        let (set_up, play): (stage::Script, stage::Script) = match self.pack.as_str() {
            "team" => (team::set_up, team::play),
            "phases" => (phases::set_up, phases::play),
            "hierarchy" => (hierarchy::set_up, hierarchy::play),
            _ => (pipeline::set_up, pipeline::play),
        };
        set_up(&mut stage)?;
        if self.tmux {
            stage.go_live()?;
        }
        if self.dashboard {
            dashboard::play(&mut stage, if self.pack == "team" { Board::Backlog } else { Board::ThreeTasks })?;
        } else {
            play(&mut stage)?;
        }
        stage.curtain();
        out::say("");
        if self.keep {
            out::say(&format!("The repository is in {}", stage.root().display()));
        }
        out::wrapped(
            out::GOOD,
            0,
            0,
            "Every command above was real. To set up a swarm in a repository of your own: swarmctl init",
        );
        Ok(0)
    }
}
