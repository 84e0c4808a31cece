//! Reaching beyond this machine: fetching the remote's trunk, and asking GitHub no sooner than it allows.

use std::time::Duration;

use jiff::Timestamp;

use super::transact;
use crate::error::{Cause, Error, Result, tolerate};
use crate::git::{RefMove, tracking_ref};
use crate::github::{GitHub, Repository};
use crate::model::ids::CommitId;
use crate::model::landing::RateLimit;
use crate::time;
use crate::views::project::Project;

/// The first wait after a rate limit that names none. It doubles while the limit comes back.
const FIRST_WAIT: Duration = Duration::from_secs(60);
/// GitHub's budgets are for an hour.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Fetches the remote's trunk, and says where `branch` is there, if it is.
pub(crate) fn fetch(project: &Project, branch: Option<&str>) -> Result<Option<CommitId>> {
    let fetched = fetch_trunk_and_find(project, branch);
    let failure = fetched.as_ref().err().map(Error::message);
    if project.store.read_state()?.landing.fetch_failure != failure {
        transact::change(project, |tx| {
            tx.state.landing.fetch_failure = failure;
            Ok(())
        })?;
    }
    fetched
}

/// For a step that goes ahead with the trunk as it was last fetched, as in a sandbox without a network. It does nothing
/// unless tasks land through pull requests.
pub(crate) fn try_to_fetch(project: &Project) {
    if project.lands_by_pull_request() {
        tolerate(fetch_trunk_and_find(project, None), "fetch the remote's trunk");
    }
}

fn fetch_trunk_and_find(project: &Project, branch: Option<&str>) -> Result<Option<CommitId>> {
    let repo = project.repo();
    let remote = project.settings.land.remote();
    let trunk = project.require_trunk_name()?;
    let name = tracking_ref(remote, trunk);
    let known = repo.reference(&name)?;
    let heads = repo.remote_branches(remote, &Vec::from_iter([trunk].into_iter().chain(branch)))?;
    let head = heads.get(trunk).ok_or_else(|| {
        let setting = "in .swarmforge/config.toml: under [land], trunk =";
        let hint = match trunk.strip_prefix(&format!("{remote}/")) {
            Some(meant) => format!("Name it without the remote {setting} \"{meant}\"."),
            None => format!("Push it with `git push {remote} {trunk}`, or name the trunk {setting} \"BRANCH\"."),
        };
        Error::unreachable(format!("the remote '{remote}' has no branch '{trunk}'")).hint(hint)
    })?;
    if known.as_ref() != Some(head) {
        repo.fetch_from(remote, head)?;
        let moved = repo.move_refs(&[RefMove { name: name.clone(), from: known.clone(), to: Some(head.clone()) }]);
        // Otherwise another fetch has been quicker.
        if repo.reference(&name)? == known {
            moved?;
        }
    }
    Ok(branch.and_then(|branch| heads.get(branch).cloned()))
}

/// Puts requests to GitHub, unless it has told us to wait.
pub(crate) fn ask<T>(project: &Project, requests: impl FnOnce(&GitHub) -> Result<T>) -> Result<T> {
    let last = project.store.read_state()?.landing.rate_limit;
    if let Some(limit) = last.filter(|limit| !has_passed(limit.wait, limit.at, project.now())) {
        return Err(must_wait(limit));
    }
    let remote = project.settings.land.remote();
    let repository = Repository::of_remote(remote, || project.repo().remote_addresses(remote))?;
    let answer = requests(&GitHub::new(repository, project.clock));
    let Err(Error { cause: Cause::RateLimited { wait }, .. }) = answer else { return answer };
    let at = project.now();
    let recent = last.filter(|last| !has_passed(last.wait + LONGEST_WAIT, last.at, at));
    let doubled = recent.map_or(FIRST_WAIT, |last| (last.wait * 2).clamp(FIRST_WAIT, LONGEST_WAIT));
    let limit = RateLimit { at, wait: wait.unwrap_or(doubled).min(24 * LONGEST_WAIT) };
    transact::change(project, |tx| {
        tx.state.landing.rate_limit = Some(limit);
        Ok(())
    })?;
    Err(must_wait(limit))
}

/// A clock that was set back must not make a wait last for as long as that.
pub(crate) fn has_passed(wait: Duration, from: Timestamp, now: Timestamp) -> bool {
    time::since(from, now) >= wait || time::since(now, from) > FIRST_WAIT
}

fn must_wait(limit: RateLimit) -> Error {
    let until = limit.at.checked_add(limit.wait).unwrap_or(limit.at);
    Error::unreachable(format!(
        "GitHub's rate limit is reached, so it is not asked before {}",
        until.strftime("%F %T UTC")
    ))
    .hint("Wait until then.")
}
