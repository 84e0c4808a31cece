//! `init` and `uninstall`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::init;
use crate::commands::uninstall::{self, Extent};
use crate::format::packs;
use crate::ops::remote;
use crate::store::config::SETTINGS;
use crate::text;
use crate::views::identity;
use crate::views::project::Project;

/// Set up a swarm in this repository: roster, prompts, worktrees and git hooks
///
/// It writes only what is missing, so it is safe to repeat. An existing roster is adopted, and a SwarmForge project is converted.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  swarmctl init --pack team --check \"make test\"\n  swarmctl init --pack six --agent codex,architect=claude"
)]
pub(super) struct Init {
    /// The team to start from [default: four]
    #[arg(long, value_parser = packs::ALL.map(|pack| pack.name))]
    pack: Option<String>,
    /// The agent client of every role, then of single roles [default: claude]
    #[arg(long, value_name = "NAME[,ROLE=NAME...]")]
    agent: Option<String>,
    /// Write this command into the settings as the check named tests
    #[arg(long, value_name = "COMMAND", value_parser = common::words)]
    check: Option<String>,
    /// Write this command into the settings, to make each worktree ready to build
    #[arg(long, value_name = "COMMAND", value_parser = common::words)]
    setup: Option<String>,
}

impl Init {
    pub(super) fn run(self) -> Exit {
        let pack = packs::ALL.into_iter().find(|pack| Some(pack.name) == self.pack.as_deref());
        if self.check.is_some() || self.setup.is_some() {
            identity::require_operator("init --check or --setup")?;
        }
        let choices = init::Choices {
            pack: pack.as_ref(),
            agents: self.agent.as_deref(),
            check: self.check.as_deref(),
            setup: self.setup.as_deref(),
        };
        let project = init::init(&Project::current_dir()?, &choices, &out::say)?;
        common::warn(&project);
        for caution in &project.cautions {
            out::note(&format!("warning: {caution}"));
        }
        if project.team.has_task_branches() {
            remote::try_to_fetch(&project);
            match project.trunk() {
                Ok(trunk) => out::say(&format!("Tasks start from {trunk}, and land on {trunk}")),
                Err(missing) => out::note(&format!("warning: {missing}")),
            }
        }
        for role in project.team.roles().filter(|role| role.workers != 1) {
            out::say(&format!("{} has {} workers", role.name, role.workers));
        }
        out::wrapped(out::GOOD, 0, 2, &format!("Ready: {}", text::join(project.team.role_names(), " > ")));
        out::say("\nNext: commit the roster, settings and prompts, give the swarm a task, start it:");
        let roster = if project.store.roster_is_swarmforges() { "" } else { "roles.tsv " };
        // SwarmForge's users often ignore the whole folder.
        let force = if project.repo().ignores(SETTINGS)? { "-f " } else { "" };
        let commands = [
            &format!("git add {force}{roster}.swarmforge/config.toml swarmforge && git commit"),
            "swarmctl task new NAME --text \"what you want\"",
            "swarmctl up",
        ];
        for command in &commands {
            out::styled(out::COMMAND, &format!("  {command}"));
        }
        Ok(0)
    }
}

/// Stop the swarm, put hooks, git config and excludes back, and list what has not landed
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl uninstall\n  swarmctl uninstall --purge")]
pub(super) struct Uninstall {
    /// Also remove the worktrees and the runtime state, after saving their work (but not ignored files) under refs
    #[arg(long)]
    purge: bool,
}

impl Uninstall {
    pub(super) fn run(self) -> Exit {
        let extent = if self.purge { Extent::Purge } else { Extent::Hooks };
        uninstall::uninstall(&common::operators_project("uninstall")?, extent, &out::say).map(|()| 0)
    }
}
