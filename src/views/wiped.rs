//! Noticing that the project's state is gone, as after `git clean -fdx` in the main checkout.

use crate::error::Result;
use crate::git::{PINS, hooks};
use crate::model::event::EventKind;
use crate::text;
use crate::views::project::Project;
use crate::views::task_refs::KEEPERS;

/// The most commits that are named.
const MAX_NAMED: usize = 10;

/// What is lost and which commits are left, if the hooks in git's directory have outlived the records of `init`.
pub(crate) fn account(project: &Project) -> Result<Option<String>> {
    let repo = project.repo();
    if project.store.has_baseline() || !repo.checkout().is_ok_and(|checkout| hooks::is_installed(&checkout)) {
        return Ok(None);
    }
    let mut remembers_init = false;
    project.store.read_journal(0, |event| {
        remembers_init |= event.kind == EventKind::Initialised;
        Ok(())
    })?;
    if remembers_init {
        return Ok(None);
    }
    let kept = repo.unmerged_refs(&[PINS, KEEPERS])?;
    let named = text::join(kept.iter().take(MAX_NAMED).map(|line| text::excerpt(line, 60)), "; ");
    let left = match kept.len() {
        0 => "No commit was on its way".to_owned(),
        1..=MAX_NAMED => format!("These commits are still pinned: {named}"),
        count => format!("{count} commits are still pinned, the newest of them: {named}"),
    };
    Ok(Some(format!(
        "the state in .swarmforge/ has vanished, as after `git clean -x`, and with it the board, the journal and any \
         held mail. If `git stash --all` took it, pop that first. Otherwise create the open tasks again. {left}"
    )))
}

/// The command that lists all the pinned commits.
pub(crate) fn listing_command(project: &Project) -> String {
    format!("{} for-each-ref {PINS} {KEEPERS}", text::git_in(project.root()))
}
