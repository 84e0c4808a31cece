//! All that we ask of GitHub.

use std::ptr;

use serde_json::json;

use super::gh::GitHub;
use super::replies::{CheckRun, CheckRuns, CheckedPull, CommentReply, IssueReply, ReviewReply, Statuses};
use crate::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::pull_facts::{Description, IssueText, LineComment, Pull, RemoteCheck, Review};

/// The status with which GitHub declines what it has understood.
const DECLINED: u16 = 422;
const NOT_FOUND: u16 = 404;

impl GitHub {
    pub(crate) fn issue(&self, number: u64) -> Result<IssueText> {
        let reply: IssueReply = self.get(&format!("issues/{number}"), &format!("read issue #{number}"))?;
        if reply.pull_request.is_some() {
            return Err(Error::refused(format!("#{number} is a pull request, and no issue"))
                .hint("`gh issue list` shows the issues."));
        }
        Ok(reply.into())
    }

    /// `None` unless it is from this branch. The remote may name another repository by now, where the number is a
    /// stranger's.
    pub(crate) fn pull(&self, number: u64, branch: &str) -> Result<Option<Pull>> {
        let reply = self.send("GET", &format!("pulls/{number}"), None)?;
        if reply.status == NOT_FOUND {
            return Ok(None);
        }
        let CheckedPull(pull) = self.read(&reply, &format!("read pull request #{number}"))?;
        Ok((pull.branch == branch).then_some(pull))
    }

    /// The latest pull request from this branch, open or not.
    pub(crate) fn latest_pull_from(&self, branch: &str) -> Result<Option<Pull>> {
        // Without the owner, GitHub ignores the filter.
        let head = format!("{}:{branch}", self.repository.owner);
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs([("head", &*head), ("state", "all")]).finish();
        let newest_first: Vec<CheckedPull> = self.get(&format!("pulls?{query}"), "list the pull requests")?;
        Ok(newest_first.into_iter().map(|CheckedPull(pull)| pull).find(|pull| pull.branch == branch))
    }

    pub(crate) fn open_pull(&self, branch: &str, trunk: &str, description: &Description) -> Result<Pull> {
        let body = json!({"head": branch, "base": trunk, "title": description.title, "body": description.body});
        let CheckedPull(pull) = self.read(&self.send("POST", "pulls", Some(&body))?, "open a pull request")?;
        Ok(pull)
    }

    pub(crate) fn describe_pull(&self, number: u64, description: &Description) -> Result<Pull> {
        let body = json!({"title": description.title, "body": description.body});
        let reply = self.send("PATCH", &format!("pulls/{number}"), Some(&body))?;
        let CheckedPull(pull) = self.read(&reply, &format!("edit pull request #{number}"))?;
        Ok(pull)
    }

    pub(crate) fn close_pull(&self, number: u64) -> Result<Pull> {
        let reply = self.send("PATCH", &format!("pulls/{number}"), Some(&json!({"state": "closed"})))?;
        let CheckedPull(pull) = self.read(&reply, &format!("close pull request #{number}"))?;
        Ok(pull)
    }

    /// `None` if GitHub will not, as when its branch has been made anew since.
    pub(crate) fn reopen_pull(&self, number: u64) -> Result<Option<Pull>> {
        let reply = self.send("PATCH", &format!("pulls/{number}"), Some(&json!({"state": "open"})))?;
        if reply.status == DECLINED {
            return Ok(None);
        }
        let CheckedPull(pull) = self.read(&reply, &format!("reopen pull request #{number}"))?;
        Ok(Some(pull))
    }

    /// Oldest first.
    pub(crate) fn reviews(&self, number: u64) -> Result<Vec<Review>> {
        let pages: Vec<Vec<ReviewReply>> =
            self.pages(&format!("pulls/{number}/reviews"), &format!("read the reviews of #{number}"))?;
        Ok(pages.into_iter().flatten().map(Review::from).collect())
    }

    pub(crate) fn line_comments(&self, number: u64) -> Result<Vec<LineComment>> {
        let pages: Vec<Vec<CommentReply>> =
            self.pages(&format!("pulls/{number}/comments"), &format!("read the comments on #{number}"))?;
        Ok(pages.into_iter().flatten().map(LineComment::from).collect())
    }

    /// The latest run of each check. GitHub keeps those of apps, such as Actions, apart from those of other services.
    pub(crate) fn checks(&self, commit: &CommitId) -> Result<Vec<RemoteCheck>> {
        let tried = format!("read the checks of {}", commit.short());
        let runs: Vec<CheckRuns> = self.pages(&format!("commits/{commit}/check-runs"), &tried)?;
        let statuses: Vec<Statuses> = self.pages(&format!("commits/{commit}/status"), &tried)?;
        let runs: Vec<_> = runs.into_iter().flat_map(|page| page.check_runs).collect();
        // A skipped run may be said to end before it starts.
        let is_latest = |run: &&CheckRun| !runs.iter().any(|other| !ptr::eq(*run, other) && run.is_replaced_by(other));
        let latest = runs.iter().filter(is_latest).cloned().map(RemoteCheck::from);
        Ok(latest.chain(statuses.into_iter().flat_map(|page| page.statuses).map(RemoteCheck::from)).collect())
    }
}
