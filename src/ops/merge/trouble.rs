//! Why a commit is not merged, and what to do about it.

use rustix::fs::Access;

use crate::error::{Cause, Error};
use crate::format::payload;
use crate::git::{Checkout, Operation, Repo};
use crate::model::ids::CommitId;
use crate::model::message::Message;
use crate::model::state::TroubleKind;
use crate::text;

const MAX_LISTED: usize = 50;

#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// The merge is under way. With no files, all are resolved and only the commit is missing.
    Conflict(Vec<String>),
    /// Nothing was touched.
    Blocked(Vec<String>),
    /// Another merge is under way.
    Busy(CommitId),
    /// A git command of another kind has stopped halfway.
    Unfinished(Operation),
    Failed(String),
}

/// Whose layout wins a conflict.
#[derive(Clone, Copy)]
pub(crate) enum Inbound {
    /// Work that the worker goes on with: its own.
    Work,
    /// A merge-only item, or what a claim merges into a task: the inbound one.
    MergeOnly,
    /// A finished task: the operator decides.
    Landing,
}

impl Inbound {
    pub(crate) fn of(message: &Message) -> Self {
        if message.is_merge_only { Self::MergeOnly } else { Self::Work }
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Failed(error.message())
    }
}

fn listed(paths: &[String]) -> String {
    let mut lines: Vec<_> = paths.iter().take(MAX_LISTED).map(|path| text::one_line(path).into_owned()).collect();
    if paths.len() > MAX_LISTED {
        lines.push(format!("and {} more (see `git status`)", paths.len() - MAX_LISTED));
    }
    text::join(lines.iter().map(|line| format!("\n  - {line}")), "")
}

fn is_read_only(checkout: &Checkout) -> bool {
    let folders = [checkout.git_dir.clone(), checkout.common.clone(), checkout.common.join("objects")];
    folders.iter().any(|folder| rustix::fs::access(folder, Access::WRITE_OK).is_err())
}

/// What to do about a conflict that leaves no markers to go by, where a mere `git add` would drop one side unseen.
fn without_markers(repo: &Repo, path: &str, git: &str) -> Option<String> {
    let theirs = repo.version(&repo.merge_heads().ok()?.pop()?, path).ok()?;
    let ours = repo.version(&repo.require_head().ok()?, path).ok()?;
    let shown = text::one_line(path);
    let spec = text::pathspec(path);
    match (ours, theirs) {
        (Some(_), Some(theirs)) if theirs.is_submodule() => Some(format!(
            "{shown} is a submodule that both sides have moved. Merge inside it first: `{git} -C {} merge --no-edit {}`",
            text::quote(path),
            theirs.id
        )),
        (Some(ours), Some(_)) if repo.contents(&ours).ok()?.contains(&0) => Some(format!(
            "{shown} is binary, and is still yours. For the inbound one: `{git} checkout --theirs -- {spec}`"
        )),
        (Some(_), None) | (None, Some(_)) => {
            Some(format!("{shown} is on one side only. Keep it with `git add`, or drop it: `{git} rm -- {spec}`"))
        }
        _ => None,
    }
}

impl Trouble {
    pub(crate) fn summary(&self) -> (TroubleKind, String) {
        let list = |paths: &[String]| text::excerpt(&paths.join(", "), 200);
        match self {
            Self::Conflict(paths) if paths.is_empty() => {
                (TroubleKind::Conflict, "files that are resolved and not committed".into())
            }
            Self::Conflict(paths) => (TroubleKind::Conflict, list(paths)),
            Self::Blocked(paths) => (TroubleKind::Blocked, list(paths)),
            Self::Busy(other) => (TroubleKind::Blocked, format!("an unfinished merge of {}", other.short())),
            Self::Unfinished(operation) => (TroubleKind::Blocked, format!("an unfinished `git {operation}`")),
            Self::Failed(said) => (TroubleKind::Failed, text::excerpt(said, 1000)),
        }
    }

    /// The error for whoever tried to merge `what`.
    pub(crate) fn explain(&self, repo: &Repo, what: &str, merging: Inbound) -> Error {
        let git = text::git_in(repo.dir());
        let (again, structure) = match merging {
            Inbound::Work => ("ready_for_next.sh", format!("\n{}", payload::OWN_STRUCTURE)),
            Inbound::MergeOnly => ("ready_for_next.sh", format!("\n{}", payload::INBOUND_STRUCTURE)),
            Inbound::Landing => ("`swarmctl land`", String::new()),
        };
        match self {
            Self::Conflict(paths) if paths.is_empty() => {
                let cause = format!("the conflicts with {what} are resolved, and the merge is not committed.");
                Error::new(Cause::MergeConflict(cause))
                    .hint(format!("Run `{git} commit --no-edit`, then {again} again."))
            }
            Self::Conflict(paths) => {
                let cause = format!("{what} conflicts with this worktree in:{}{structure}", listed(paths));
                let error = Error::new(Cause::MergeConflict(cause));
                paths.iter().filter_map(|path| without_markers(repo, path, &git)).take(MAX_LISTED).fold(error, Error::hint).hint(format!(
                    "Edit each file until no conflict marker is left, `git add` it, run `git commit --no-edit`, then \
                     {again} again. Start no merge of your own."
                ))
            }
            Self::Blocked(paths) => {
                let cause =
                    format!("{what} is not merged, and nothing was touched. These are in its way:{}", listed(paths));
                let error = Error::new(Cause::MergeBlocked(cause)).hint(format!(
                    "Commit the changes that you want to keep, and move untracked files aside (to ./tmp/, say). \
                     Do not stash. Then run {again} again."
                ));
                // The first way out holds even if git cannot say which of the paths are tracked.
                let Ok(modified) = repo.modified() else { return error };
                let edits: Vec<_> = modified
                    .iter()
                    .map(|file| file.path.as_str())
                    .filter(|edited| paths.iter().any(|path| path == edited))
                    .collect();
                if edits.is_empty() {
                    return error;
                }
                error.hint(format!(
                    "To drop changes that you do not want (`swarmctl checkpoint create` first keeps a copy):\n    \
                     {git} {}",
                    repo.command_on("restore --source=HEAD --staged --worktree", &edits)
                ))
            }
            Self::Busy(other) => {
                let cause = format!("{what} is not merged, since a merge of {} is under way.", other.short());
                Error::new(Cause::MergeBlocked(cause)).hint(format!(
                    "Finish that with `{git} commit --no-edit`, or drop it with `{git} merge --abort`. Then run {again} again."
                ))
            }
            Self::Unfinished(operation) => {
                let cause = format!("{what} is not merged, since a `git {operation}` is under way.");
                Error::new(Cause::MergeBlocked(cause))
                    .hint(format!("{} Then run {again} again.", operation.ways_out(repo)))
            }
            Self::Failed(said) => {
                Error::new(Cause::MergeFailed(format!("{what} could not be merged:\n  {}", text::hang(said))))
                    .hint(way_out_of_failure(repo, again))
            }
        }
    }
}

/// What to do after git has failed in a worktree. `again` is the command to repeat.
pub(crate) fn way_out_of_failure(repo: &Repo, again: &str) -> String {
    match repo.checkout() {
        Ok(checkout) if is_read_only(&checkout) => format!(
            "Git must be able to write {} and {}. Have both granted in the sandbox, then run {again} again.",
            checkout.git_dir.display(),
            checkout.common.display()
        ),
        _ => format!("Put right what is reported above, then run {again} again."),
    }
}
