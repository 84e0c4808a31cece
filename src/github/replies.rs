//! The parts of GitHub's replies that we read. Each text is made inert and is cut here, before anything else sees it.

use jiff::Timestamp;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::model::ids::CommitId;
use crate::model::pull_facts::{
    Author, CheckProgress, Description, IssueText, LineComment, Mergeability, Opinion, Pull, PullState, RemoteCheck,
    Review,
};
use crate::text;

/// The most bytes that are kept of a review or a comment, and of an issue.
const MAX_COMMENT: usize = 4_000;
const MAX_ISSUE: usize = 64_000;
/// The most characters in a login or a check's name.
const MAX_NAME: usize = 100;

fn prose(written: Option<&str>, limit: usize) -> String {
    let written = written.unwrap_or_default().replace("\r\n", "\n");
    let inert = text::inert(written.trim());
    match inert.split_at(inert.floor_char_boundary(limit)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}\n[Cut here. The rest is on GitHub.]"),
    }
}

/// Whether it can be printed, and be the target of a link.
fn is_web_address(url: &str) -> bool {
    let has_scheme = url.starts_with("https://") || url.starts_with("http://");
    has_scheme && url.len() <= 500 && url.chars().all(|c| c.is_ascii_graphic())
}

fn web_address<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let url = String::deserialize(input)?;
    if is_web_address(&url) { Ok(url) } else { Err(D::Error::custom("expected a web address")) }
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Written {
    /// A deleted account is none, and GitHub shows it as `ghost`.
    user: Option<User>,
    author_association: Option<String>,
    body: Option<String>,
}

impl Written {
    fn author(&self) -> Author {
        Author {
            login: text::excerpt(self.user.as_ref().map_or("ghost", |user| &user.login), MAX_NAME),
            is_trusted: matches!(self.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR")),
        }
    }
}

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
}

/// One in a list lacks all that is about merging, except for the time and the commit.
#[derive(Deserialize)]
pub(super) struct PullReply {
    number: u64,
    #[serde(deserialize_with = "web_address")]
    html_url: String,
    state: String,
    title: Option<String>,
    body: Option<String>,
    head: Head,
    draft: Option<bool>,
    merged: Option<bool>,
    merged_at: Option<String>,
    /// Until it is merged, this is a trial merge that no branch has.
    merge_commit_sha: Option<String>,
    mergeable: Option<bool>,
    mergeable_state: Option<String>,
}

/// It is read through [`PullReply`].
#[derive(Deserialize)]
#[serde(try_from = "PullReply")]
pub(super) struct CheckedPull(pub(super) Pull);

impl TryFrom<PullReply> for CheckedPull {
    type Error = &'static str;

    fn try_from(reply: PullReply) -> Result<Self, Self::Error> {
        let state = if reply.merged == Some(true) || reply.merged_at.is_some() {
            let commit = reply.merge_commit_sha.as_deref().and_then(CommitId::parse);
            PullState::Merged(commit.ok_or("it is merged, and names no commit")?)
        } else if reply.state == "open" {
            PullState::Open
        } else {
            PullState::Closed
        };
        let mergeability = match (reply.mergeable, reply.mergeable_state.as_deref()) {
            (Some(false), _) => Mergeability::Conflicting,
            _ if reply.draft == Some(true) => Mergeability::Draft,
            (None, _) | (_, Some("unknown")) => Mergeability::Unknown,
            (_, Some("behind")) => Mergeability::Behind,
            (_, Some("blocked")) => Mergeability::Blocked,
            _ => Mergeability::Mergeable,
        };
        let description = Description { title: reply.title.unwrap_or_default(), body: reply.body.unwrap_or_default() };
        Ok(Self(Pull {
            number: reply.number,
            url: reply.html_url,
            state,
            head: CommitId::parse(&reply.head.sha).ok_or("its head is no commit")?,
            branch: reply.head.branch,
            mergeability,
            description: description.digest(),
        }))
    }
}

#[derive(Deserialize)]
pub(super) struct ReviewReply {
    id: u64,
    state: String,
    commit_id: Option<String>,
    #[serde(flatten)]
    written: Written,
}

impl From<ReviewReply> for Review {
    fn from(reply: ReviewReply) -> Self {
        Self {
            id: reply.id,
            author: reply.written.author(),
            opinion: match reply.state.as_str() {
                "APPROVED" => Opinion::Approves,
                "CHANGES_REQUESTED" => Opinion::WantsChanges,
                "DISMISSED" => Opinion::Dismissed,
                "PENDING" => Opinion::Unsent,
                _ => Opinion::None,
            },
            commit: reply.commit_id.as_deref().and_then(CommitId::parse),
            text: prose(reply.written.body.as_deref(), MAX_COMMENT),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct CommentReply {
    id: u64,
    pull_request_review_id: Option<u64>,
    path: String,
    /// `file` for a comment on a whole file.
    subject_type: Option<String>,
    /// `LEFT` for a line that the pull request removes.
    side: Option<String>,
    start_line: Option<u64>,
    /// None once a later commit has changed the line.
    line: Option<u64>,
    original_line: Option<u64>,
    #[serde(flatten)]
    written: Written,
}

impl From<CommentReply> for LineComment {
    fn from(reply: CommentReply) -> Self {
        let removed = if reply.side.as_deref() == Some("LEFT") { ", as the trunk has it" } else { "" };
        let lines = match (reply.start_line, reply.line, reply.original_line) {
            _ if reply.subject_type.as_deref() == Some("file") => String::new(),
            (Some(start), Some(end), _) if start != end => format!(":{start}-{end}{removed}"),
            (_, Some(line), _) => format!(":{line}{removed}"),
            (_, None, Some(line)) => format!(":{line}, in an earlier commit"),
            (_, None, None) => String::new(),
        };
        Self {
            id: reply.id,
            review: reply.pull_request_review_id,
            author: reply.written.author(),
            place: text::excerpt(&reply.path, 300) + &lines,
            text: prose(reply.written.body.as_deref(), MAX_COMMENT),
        }
    }
}

fn check(name: &str, progress: CheckProgress, url: Option<String>) -> RemoteCheck {
    RemoteCheck { name: text::excerpt(name, MAX_NAME), progress, url: url.filter(|url| is_web_address(url)) }
}

#[derive(Deserialize)]
pub(super) struct CheckRuns {
    pub(super) check_runs: Vec<CheckRun>,
}

#[derive(Clone, Deserialize)]
pub(super) struct CheckRun {
    name: String,
    /// None until it is completed.
    conclusion: Option<String>,
    html_url: Option<String>,
    started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
}

impl CheckRun {
    /// An event such as a new label runs a check again in a new suite, and GitHub then lists both runs. Two that overlap
    /// are jobs of one name in two workflows, and both count.
    pub(super) fn is_replaced_by(&self, other: &Self) -> bool {
        self.name == other.name && self.completed_at.zip(other.started_at).is_some_and(|(end, start)| end < start)
    }
}

impl From<CheckRun> for RemoteCheck {
    fn from(run: CheckRun) -> Self {
        let progress = match run.conclusion.as_deref() {
            None => CheckProgress::Running,
            Some("success" | "neutral" | "skipped") => CheckProgress::Passed,
            Some("failure" | "timed_out") => CheckProgress::Failed,
            Some(_) => CheckProgress::Abandoned,
        };
        check(&run.name, progress, run.html_url)
    }
}

/// Its own `state` is of no use, since that is `pending` where there is no status at all.
#[derive(Deserialize)]
pub(super) struct Statuses {
    pub(super) statuses: Vec<Status>,
}

#[derive(Deserialize)]
pub(super) struct Status {
    context: String,
    state: String,
    target_url: Option<String>,
}

impl From<Status> for RemoteCheck {
    fn from(status: Status) -> Self {
        let progress = match status.state.as_str() {
            "success" => CheckProgress::Passed,
            "failure" | "error" => CheckProgress::Failed,
            _ => CheckProgress::Running,
        };
        check(&status.context, progress, status.target_url)
    }
}

#[derive(Deserialize)]
pub(super) struct IssueReply {
    #[serde(deserialize_with = "web_address")]
    html_url: String,
    title: String,
    state: String,
    /// To this API, every pull request is an issue too.
    pub(super) pull_request: Option<IgnoredAny>,
    #[serde(flatten)]
    written: Written,
}

impl From<IssueReply> for IssueText {
    fn from(reply: IssueReply) -> Self {
        Self {
            url: reply.html_url,
            author: reply.written.author(),
            is_closed: reply.state == "closed",
            title: text::excerpt(&reply.title, 256),
            body: prose(reply.written.body.as_deref(), MAX_ISSUE),
        }
    }
}
