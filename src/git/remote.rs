//! Talking to a remote. Nothing here can force a push, and nothing waits for somebody to type.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::Duration;

use super::branches::branch_ref;
use super::repo::Repo;
use super::run::{Git, cannot_run, said};
use crate::error::{Error, Result};
use crate::model::ids::{CommitId, OPERATOR};
use crate::{text, time};

const LISTING_LIMIT: Duration = Duration::from_secs(30);
/// A transfer may be large, and a push runs the user's `pre-push` hook.
const TRANSFER_LIMIT: Duration = Duration::from_secs(30 * 60);

/// The ref that has a remote's branch as it was last fetched.
pub(crate) fn tracking_ref(remote: &str, branch: &str) -> String {
    format!("refs/remotes/{remote}/{branch}")
}

/// Returns what it prints. `failure` makes an error of its complaint.
fn talk(git: Git, limit: Duration, failure: impl FnOnce(&str) -> Error) -> Result<String> {
    // Under a time limit ssh cannot read the terminal, and would be stopped if it tried.
    let mut git = git.env("SSH_ASKPASS_REQUIRE", "force");
    match git.command.timeout(limit).output() {
        Ok(output) if output.status.success() => Ok(text::plain(&output.stdout)),
        Ok(output) => {
            let said = said(&output);
            let lines = text::join(said.lines().filter(|line| !line.starts_with("hint:")), "\n");
            Err(failure(&lines[lines.ceil_char_boundary(lines.len().saturating_sub(1000))..]))
        }
        Err(cause) if cause.kind() == ErrorKind::TimedOut => {
            Err(failure(&format!("no answer within {}", time::age(limit))))
        }
        Err(cause) => Err(cannot_run(&cause)),
    }
}

impl Repo {
    /// The host and path of the remote's URL, after `insteadOf` and as it is written. A folder has none.
    pub(crate) fn remote_addresses(&self, remote: &str) -> Result<Vec<(String, String)>> {
        let Some(written) = self.git(["config", "--get", &format!("remote.{remote}.url")]).answer()? else {
            return Err(Error::unreachable(format!("this repository has no remote '{remote}'")).hint(format!(
                "Add it with `git remote add {remote} URL`, or name another in .swarmforge/config.toml: under [land], remote = \"NAME\"."
            )));
        };
        let applied = self.git(["ls-remote", "--get-url", remote]).text()?;
        let address = |url: &String| {
            let url = gix::Url::try_from(url.as_str()).ok()?;
            Some((url.host()?.to_owned(), url.path.to_string()))
        };
        Ok([applied, written].iter().filter_map(address).collect())
    }

    /// Where each of these branches is on the remote, if it is there.
    pub(crate) fn remote_branches(&self, remote: &str, branches: &[&str]) -> Result<BTreeMap<String, CommitId>> {
        let git = self.git(["ls-remote", "--heads", remote]).args(branches.iter().map(|branch| branch_ref(branch)));
        let listed = talk(git, LISTING_LIMIT, |said| match self.remote_addresses(remote) {
            Err(no_such_remote) => no_such_remote,
            Ok(_) => Error::unreachable(format!("git cannot reach {remote}:\n  {}", text::excerpt(said, 400)))
                .hint(format!("Check the network, and that `git ls-remote {remote}` works without a prompt.")),
        })?;
        let branch = |line: &str| {
            let (commit, name) = line.split_once("\trefs/heads/")?;
            Some((name.to_owned(), CommitId::parse(commit)?))
        };
        Ok(listed.lines().filter_map(branch).collect())
    }

    /// Brings a commit and its history here. Git does not connect if it has them all. No ref moves, so a kill leaves no
    /// lock in git's way.
    pub(crate) fn fetch_from(&self, remote: &str, commit: &CommitId) -> Result<()> {
        let options = ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
        let git = self.git_quietly(["fetch", "--no-auto-maintenance"]).args(options).args([remote, commit.as_str()]);
        talk(git, TRANSFER_LIMIT, |said| {
            Error::failed(format!("could not fetch {} from {remote}: {}", commit.short(), text::excerpt(said, 400)))
                .hint(format!("See what `git fetch {remote}` reports."))
        })
        .map(drop)
    }

    /// Moves a branch of the remote forward to this commit, or makes it. The user's `pre-push` hook runs.
    pub(crate) fn push(&self, remote: &str, commit: &CommitId, branch: &str) -> Result<()> {
        let refspec = format!("{commit}:{}", branch_ref(branch));
        let git = self.git(["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", remote, &refspec]);
        talk(git.env("SWARMFORGE_ROLE", OPERATOR), TRANSFER_LIMIT, |said| {
            Error::failed(format!("the push to {remote}/{branch} was rejected:\n  {}", text::hang(said)))
                .hint("Put right what git or the hook reports.")
        })
        .map(drop)
    }
}
