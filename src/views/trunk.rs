//! The trunk: the branch from which tasks start, and on which they land.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::model::ids::CommitId;
use crate::store::config::SETTINGS;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Trunk {
    pub(crate) name: String,
    pub(crate) commit: CommitId,
}

/// The trunk as `status` shows it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TrunkView {
    #[serde(flatten)]
    pub(crate) trunk: Trunk,
    pub(crate) upstream: Option<String>,
    /// How many commits the upstream had beyond it when that was last fetched.
    pub(crate) behind: usize,
}

impl Trunk {
    pub(crate) fn find(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let name_one = format!("name the trunk in {SETTINGS}: under [land], trunk = \"BRANCH\"");
        let Some(name) = name else {
            return Err(Error::failed("there is no trunk: the main checkout is on no branch")
                .hint(format!("The operator must `git switch` to the branch that tasks land on, or {name_one}")));
        };
        let Some(commit) = repo.branch_tip(name)? else {
            let name = text::excerpt(name, 200);
            return Err(Error::failed(format!("there is no trunk: the branch '{name}' does not exist")).hint(format!(
                "The operator must make it with `git branch {} COMMIT`, or {name_one}",
                text::quote(&name)
            )));
        };
        Ok(Self { name: name.to_owned(), commit })
    }

    pub(crate) fn view(self, repo: &Repo) -> Result<TrunkView> {
        let Some((upstream, fetched)) = repo.upstream(&self.name)? else {
            return Ok(TrunkView { trunk: self, upstream: None, behind: 0 });
        };
        let behind = repo.commits_between(&[fetched], std::slice::from_ref(&self.commit))?.len();
        Ok(TrunkView { trunk: self, upstream: Some(upstream), behind })
    }
}
