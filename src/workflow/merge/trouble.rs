//! Why a commit is not merged, and what to do about it.

use crate::error::Error;
use crate::git::{Checkout, Repo};
use crate::protocol::names::CommitId;
use crate::protocol::{payload, text};
use crate::store::state::TroubleKind;

const MAX_LISTED: usize = 50;

#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// The merge is under way. With no files, all are resolved and only the commit is missing.
    Conflict(Vec<String>),
    /// Nothing was touched.
    Blocked(Vec<String>),
    /// Another merge is under way.
    Busy(CommitId),
    Failed(String),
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
            Self::Failed(said) => (TroubleKind::Failed, text::excerpt(said, 1000)),
        }
    }

    /// `again` is the command that carries on. `merge_only` says whose structure wins, where a handoff decides that.
    pub(crate) fn explain(&self, repo: &Repo, what: &str, merge_only: Option<bool>, again: &str) -> Error {
        let git = format!("git -C {}", text::quote(&repo.dir().to_string_lossy()));
        let list = |paths: &[String]| {
            let more =
                (paths.len() > MAX_LISTED).then(|| format!("and {} more (see `git status`)", paths.len() - MAX_LISTED));
            text::join(
                paths
                    .iter()
                    .take(MAX_LISTED)
                    .cloned()
                    .chain(more)
                    .map(|path| format!("\n  - {}", text::one_line(&path))),
                "",
            )
        };
        match self {
            Self::Conflict(paths) if paths.is_empty() => Error::failed(format!(
                "MERGE_CONFLICT: the conflicts with {what} are resolved, and the merge is not committed."
            ))
            .hint(format!("Run `{git} commit --no-edit`, then {again} again.")),
            Self::Conflict(paths) => {
                let structure =
                    merge_only.map(|merge_only| format!("\n{}", payload::structure(merge_only))).unwrap_or_default();
                Error::failed(format!("MERGE_CONFLICT: {what} conflicts with this worktree in:{}{structure}", list(paths))).hint(format!(
                    "Edit each file until no conflict marker is left, `git add` it, run `git commit --no-edit`, then {again} again. \
                     Start no merge of your own."
                ))
            }
            Self::Blocked(paths) => {
                let cause = format!("{what} is not merged, and nothing was touched. These are in its way:");
                let error = Error::failed(format!("MERGE_BLOCKED: {cause}{}", list(paths))).hint(format!(
                    "Commit the changes that you want to keep, and move untracked files aside (to ./tmp/, say). \
                     Do not stash. Then run {again} again."
                ));
                let edits = repo.modified().unwrap_or_default().into_iter().filter(|file| paths.contains(&file.path));
                let edits = text::join(edits.take(MAX_LISTED).map(|file| text::pathspec(&file.path)), " ");
                if edits.is_empty() {
                    return error;
                }
                error.hint(format!(
                    "To drop changes that you do not want (`swarmctl checkpoint create` first keeps a copy):\n    \
                     {git} restore --source=HEAD --staged --worktree -- {edits}"
                ))
            }
            Self::Busy(other) => Error::failed(format!(
                "MERGE_BLOCKED: {what} is not merged, since a merge of {} is under way.",
                other.short()
            ))
            .hint(format!(
                "Finish that with `{git} commit`, or drop it with `{git} merge --abort`. Then run {again} again."
            )),
            Self::Failed(said) => {
                let error = Error::failed(format!("MERGE_FAILED: {what} could not be merged:\n  {}", text::hang(said)));
                let denied = ["Permission denied", "Read-only file system", "insufficient permission"]
                    .iter()
                    .any(|words| said.contains(words));
                match repo.checkout().ok().filter(|_| denied) {
                    Some(Checkout { git_dir, common, .. }) => error.hint(format!(
                        "Git must be able to write {} and {}. Have both granted in the sandbox, then run {again} again.",
                        git_dir.display(),
                        common.display()
                    )),
                    None => error.hint(format!("Put right what is reported above, then run {again} again.")),
                }
            }
        }
    }
}
