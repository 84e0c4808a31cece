//! Git commands that can stop halfway, and leave a worktree in a state that is nobody's result.

use super::Repo;
use crate::error::Result;
use crate::model::ids::CommitId;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Operation {
    Merge,
    Rebase,
    Am,
    CherryPick,
    Revert,
    Bisect,
}

impl Operation {
    /// How to finish it in this worktree, or to give it up.
    pub(crate) fn ways_out(self, repo: &Repo) -> String {
        let git = text::git_in(repo.dir());
        let finish = match self {
            Self::Bisect => return format!("End it with `{git} bisect reset`."),
            Self::Merge => format!("{git} commit --no-edit"),
            Self::Am => format!("{git} am --continue"),
            _ => format!("GIT_EDITOR=true {git} {self} --continue"),
        };
        format!(
            "Resolve and `git add` what conflicts, and finish it with `{finish}`. Or give it up with `{git} {self} --abort`."
        )
    }
}

impl Repo {
    /// The operation that has begun here and not ended. A rebase comes first, since it may have stopped in another.
    pub(crate) fn unfinished(&self) -> Result<Option<Operation>> {
        let checkout = self.checkout()?;
        let has = |name: &str| checkout.git_dir.join(name).exists();
        let steps = crate::atomic::read(&checkout.git_dir.join("sequencer/todo"))?;
        // The two refs may lie in a reftable, where only git can look. Each comes with a message that waits.
        Ok(match steps {
            _ if checkout.is_rebasing() => Some(Operation::Rebase),
            _ if has("rebase-apply") => Some(Operation::Am),
            _ if has("MERGE_HEAD") => Some(Operation::Merge),
            Some(steps) if steps.starts_with(b"revert") => Some(Operation::Revert),
            Some(_) => Some(Operation::CherryPick),
            None if has("MERGE_MSG") && self.cherry_picked()?.is_some() => Some(Operation::CherryPick),
            None if has("MERGE_MSG") && self.is_reverting()? => Some(Operation::Revert),
            None => has("BISECT_START").then_some(Operation::Bisect),
        })
    }

    /// The commit that HEAD was at when the rebase began, if one is under way.
    pub(crate) fn being_rebased(&self) -> Result<Option<CommitId>> {
        let id = self.checkout()?.rebase_file("orig-head")?;
        Ok(id.and_then(|id| CommitId::parse(String::from_utf8_lossy(&id).trim())))
    }

    /// Forgets what is unfinished, and leaves HEAD and the files as they are.
    pub(super) fn quit_unfinished(&self) -> Result<()> {
        let mut last = None;
        while let Some(operation) = self.unfinished()?.filter(|operation| Some(*operation) != last) {
            // `git bisect reset` checks a commit out, which git refuses while files are unmerged.
            if operation == Operation::Bisect {
                self.git_quietly(["reset", "--quiet"]).run()?;
            }
            let words = match operation {
                Operation::Bisect => &["bisect", "reset", "HEAD"][..],
                _ => &[operation.into(), "--quit"],
            };
            self.git_quietly(words).run()?;
            last = Some(operation);
        }
        Ok(())
    }
}
