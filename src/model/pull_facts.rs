//! What GitHub says of a pull request or an issue. Its texts are other people's: each is inert, and cut to a limit.

use super::ids::CommitId;

#[derive(Clone, Debug)]
pub(crate) struct Pull {
    pub(crate) number: u64,
    pub(crate) url: String,
    pub(crate) state: PullState,
    pub(crate) branch: String,
    pub(crate) head: CommitId,
    pub(crate) mergeability: Mergeability,
    /// A digest of its title and body.
    pub(crate) description: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PullState {
    Open,
    Closed,
    /// With the commit to which the merge brought its base.
    Merged(CommitId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mergeability {
    /// GitHub works that out in the background, after each change of the branch or the trunk.
    Unknown,
    Conflicting,
    Draft,
    Behind,
    Blocked,
    Mergeable,
}

/// The title and body of a pull request.
pub(crate) struct Description {
    pub(crate) title: String,
    pub(crate) body: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Author {
    pub(crate) login: String,
    /// An owner, a member or a collaborator of the repository.
    pub(crate) is_trusted: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Review {
    pub(crate) id: u64,
    pub(crate) author: Author,
    pub(crate) opinion: Opinion,
    pub(crate) commit: Option<CommitId>,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Opinion {
    Approves,
    WantsChanges,
    /// It only comments.
    None,
    Dismissed,
    /// Its author is still writing it. Only their own login sees it.
    Unsent,
}

#[derive(Clone, Debug)]
pub(crate) struct LineComment {
    pub(crate) id: u64,
    pub(crate) review: Option<u64>,
    pub(crate) author: Author,
    /// The file and its lines, such as `src/a.rs:3-5`.
    pub(crate) place: String,
    pub(crate) text: String,
}

/// A check run or a commit status. What it has printed is a program's text, and is not read.
#[derive(Clone, Debug)]
pub(crate) struct RemoteCheck {
    pub(crate) name: String,
    pub(crate) progress: CheckProgress,
    pub(crate) url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckProgress {
    Running,
    Passed,
    Failed,
    /// It has ended without judging the code, as by a cancel.
    Abandoned,
}

#[derive(Clone, Debug)]
pub(crate) struct IssueText {
    pub(crate) url: String,
    pub(crate) author: Author,
    pub(crate) is_closed: bool,
    pub(crate) title: String,
    pub(crate) body: String,
}

impl Description {
    /// GitHub may trim either, and a browser saves line ends in its own way.
    pub(crate) fn digest(&self) -> String {
        let words = self.title.split_whitespace().chain(self.body.split_whitespace());
        crate::text::digest(crate::text::join(words, " "))[..16].to_owned()
    }
}
