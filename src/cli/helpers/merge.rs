//! `merge_and_process`.

use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::merge;

/// Merge one commit into this worktree. `ready_for_next` does this by itself
#[derive(clap::Parser)]
#[command(name = "merge_and_process", version, after_help = "Examples:\n  merge_and_process.sh coder 1a2b3c4d5e")]
pub(crate) struct Args {
    /// Who sent it, for the merge's message
    sender: String,
    /// The commit to merge
    commit: String,
}

pub(crate) fn run(Args { sender, commit }: Args) -> Exit {
    merge::merge(&sender, &commit, &out::note)?;
    out::say(&format!("MERGED: {sender} {commit}"));
    Ok(0)
}
