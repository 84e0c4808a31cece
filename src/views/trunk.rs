//! The trunk: the branch from which tasks start, and on which they land.

use std::fmt;
use std::slice;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::git::{Repo, tracking_ref};
use crate::model::ids::{CommitId, is_default};
use crate::model::landing::QueueState;
use crate::store::config::SETTINGS;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Trunk {
    pub(crate) name: String,
    pub(crate) commit: CommitId,
    /// With pull requests the trunk is this remote's branch, as it was last fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) remote: Option<String>,
}

impl fmt::Display for Trunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// The trunk as `status` shows it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TrunkView {
    #[serde(flatten)]
    pub(crate) trunk: Trunk,
    pub(crate) upstream: Option<String>,
    /// How many commits the upstream had beyond the local branch when it was last fetched.
    pub(crate) behind: usize,
    /// With pull requests: how many commits only the local branch has, and no task starts from.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ahead: usize,
    /// With pull requests: why the last fetch has failed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) fetch_failure: Option<String>,
}

/// Where a host keeps the hub's trunk, below `refs/swarmforge/`. The clone's own branches play no part.
pub(crate) const HUBS_TRUNK: &str = "hub/trunk";

fn name_one() -> String {
    format!("name the trunk in {SETTINGS}: under [land], trunk = \"BRANCH\"")
}

impl Trunk {
    pub(crate) fn unnamed() -> Error {
        Error::failed("there is no trunk: the main checkout is on no branch")
            .hint(format!("The operator must `git switch` to the branch that tasks land on, or {}", name_one()))
    }

    pub(crate) fn commit_of(repo: &Repo, name: &str, remote: Option<&str>) -> Result<Option<CommitId>> {
        match remote {
            Some(remote) => repo.reference(&tracking_ref(remote, name)),
            None => repo.branch_tip(name),
        }
    }

    pub(crate) fn commit_of_hub(repo: &Repo) -> Result<Option<CommitId>> {
        repo.reference(&format!("refs/swarmforge/{HUBS_TRUNK}"))
    }

    pub(crate) fn of_hub(repo: &Repo, name: &str) -> Result<Self> {
        let missing = || Error::failed("the hub has not sent its trunk").hint("Run `swarmctl doctor` at the hub.");
        Ok(Self { name: name.to_owned(), commit: Self::commit_of_hub(repo)?.ok_or_else(missing)?, remote: None })
    }

    pub(crate) fn find(repo: &Repo, name: &str, remote: Option<&str>) -> Result<Self> {
        if let Some(commit) = Self::commit_of(repo, name, remote)? {
            return Ok(Self { name: name.to_owned(), commit, remote: remote.map(String::from) });
        }
        let name = text::excerpt(name, 200);
        Err(match remote {
            Some(remote) => Error::failed(format!("there is no trunk: {remote}/{name} has not been fetched"))
                .hint("The operator must run `swarmctl doctor`, which fetches it or says why it cannot."),
            None => Error::failed(format!("there is no trunk: the branch '{name}' does not exist")).hint(format!(
                "The operator must make it with `git branch {} COMMIT`, or {}",
                text::quote(&name),
                name_one()
            )),
        })
    }

    pub(crate) fn view(self, repo: &Repo, queue: &QueueState) -> Result<TrunkView> {
        let beyond = |one: &CommitId, other: &CommitId| {
            repo.commits_between(slice::from_ref(one), slice::from_ref(other)).map(|commits| commits.len())
        };
        let mut view = TrunkView { trunk: self.clone(), upstream: None, behind: 0, ahead: 0, fetch_failure: None };
        if self.remote.is_some() {
            view.upstream = Some(self.to_string());
            view.fetch_failure.clone_from(&queue.fetch_failure);
            if let Some(own) = repo.branch_tip(&self.name)? {
                view.behind = beyond(&self.commit, &own)?;
                view.ahead = beyond(&own, &self.commit)?;
            }
        } else if let Some((upstream, fetched)) = repo.upstream(&self.name)? {
            view.upstream = Some(upstream);
            view.behind = beyond(&fetched, &self.commit)?;
        }
        Ok(view)
    }
}

impl TrunkView {
    /// A sentence for each way in which the local branch, the remote and what tasks start from differ.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let Self { trunk, upstream: Some(upstream), behind, ahead, fetch_failure } = self else { return Vec::new() };
        let name = &trunk.name;
        let mut remarks = Vec::new();
        if *behind > 0 {
            let start = if trunk.remote.is_some() { upstream } else { "it as it is" };
            let behind = text::count(*behind, "commit");
            remarks.push(format!("{name} is {behind} behind {upstream}, and new tasks start from {start}."));
        }
        if *ahead > 0 {
            let ahead = text::count(*ahead, "commit");
            remarks.push(format!("{name} has {ahead} that {upstream} lacks, and that no task starts from."));
        }
        if fetch_failure.is_some() {
            remarks.push(format!(
                "{upstream} could not be fetched, so it may be out of date. `swarmctl doctor` says why."
            ));
        }
        remarks
    }
}
