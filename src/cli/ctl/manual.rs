//! `completions` and `man`.

use std::path::PathBuf;

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::error::IoContext;

/// Print shell completions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(swarmctl completions bash)
  swarmctl completions fish > ~/.config/fish/completions/swarmctl.fish")]
pub(super) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn run(self, mut swarmctl: clap::Command) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut swarmctl, "swarmctl", &mut script);
        out::raw(script);
        Ok(0)
    }
}

/// Write a man page for every program and command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl man ~/.local/share/man/man1\n  swarmctl man | man -l -")]
pub(super) struct Man {
    /// The folder for the pages [default: print the page of swarmctl]
    dir: Option<PathBuf>,
}

impl Man {
    pub(super) fn run(self, swarmctl: clap::Command, programs: Vec<clap::Command>) -> Exit {
        let Some(dir) = self.dir else {
            let mut page = Vec::new();
            clap_mangen::Man::new(swarmctl).render(&mut page).on("render", "swarmctl.1".as_ref())?;
            out::raw(page);
            return Ok(0);
        };
        std::fs::create_dir_all(&dir).on("create", &dir)?;
        for program in programs {
            clap_mangen::generate_to(program, &dir).on("write in", &dir)?;
        }
        common::done([format!("Wrote the man pages to {}", dir.display())])
    }
}
