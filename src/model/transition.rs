//! The steps by which a task changes, and the reasons for which one is refused.

use super::branches::{ClaimStart, TaskBranch};
use super::globs::Globs;
use super::ids::{CommitId, Priority, RoleName};
use super::landing::Setback;
use super::message::Purpose;
use super::pull_request::{PullRequest, Standing};
use super::task_record::Contribution;
use super::team::Actor;
use crate::model::ids::TaskRef;
use crate::model::plan::Dispatch;
use crate::model::plan::Home;
use crate::model::team::Worker;

/// All that can happen to a task.
#[derive(Clone, Debug)]
pub(crate) enum Transition<'a> {
    /// It gets a new lineage, or a new scope unless that is empty.
    Describe {
        by: Actor<'a>,
        lineage: Option<Vec<String>>,
        scope: Globs,
    },
    Amend {
        by: Actor<'a>,
        amendment: Amendment,
    },
    /// Its ties change, or its wait begins or ends.
    Plan(PlanStep<'a>),
    /// Something happens on its way through a pull request.
    Propose(PullStep<'a>),
    /// A worker of a pool claims it.
    Hold(&'a Worker),
    /// These roles are given this brief with it, or none.
    Brief {
        to: &'a [RoleName],
        text: Option<&'a str>,
    },
    /// Its first claim gives it a branch of its own.
    Begin(TaskBranch),
    /// A send or a done has passed the gate with this commit, which holds the trunk up to `base`, and what its claim merged.
    Advance {
        tip: CommitId,
        base: CommitId,
        merged: ClaimStart,
    },
    /// What others have added to the branch of a finished task is taken in, with this commit.
    Join(CommitId),
    /// Its next claim merges this commit.
    Sync(CommitId),
    /// Its next claim merges the trunk, which is at this commit now. One that has not begun will start from there anyway.
    SyncTrunk(CommitId),
    /// The operator has turned down this commit of it. With task branches, its next claim is told `comment`.
    Review {
        commit: Option<CommitId>,
        comment: Option<String>,
    },
    /// The hub has not let a host's result through. Its next claim is told why.
    RefuseResult {
        reason: String,
        commit: Option<CommitId>,
    },
    /// A role has made these commits for it.
    Contribute(Vec<Contribution>),
    /// Its holder is asked to check its own work before it sends.
    Audit,
    /// A handoff of it has passed the gate. `new_work` is that handoff's commit, if the sender added to the task.
    HandOn {
        new_work: Option<CommitId>,
    },
    /// A handoff of it leaves for its recipients: at once, or when the operator approves.
    Depart {
        from: &'a RoleName,
        to: &'a [RoleName],
        purpose: Purpose,
    },
    /// The operator lets it out of a loop, and the counts start again.
    LeaveLoop,
    /// Its mail has reached this role.
    Arrive(&'a RoleName),
    /// The operator has refused this role's handoff.
    SendBack(&'a RoleName),
    /// It is given to this role anew, after a recall, a failure or the loss of its mail.
    Reopen(&'a RoleName),
    Fail {
        by: &'a RoleName,
        commit: Option<CommitId>,
    },
    Finish {
        by: &'a RoleName,
        commit: Option<CommitId>,
    },
    /// The operator finishes a failed task as it is.
    Accept,
    /// `land` has seen this commit of it on the operator's branch.
    Land {
        commit: CommitId,
        branch: Option<&'a str>,
    },
    /// The trunk has it in this commit. `None` is a task that changed nothing.
    LandOnTrunk {
        commit: Option<CommitId>,
        trunk: &'a str,
    },
    /// It conflicts with the trunk, or fails the checks. It goes to the fixer, unless it has done so too often.
    FailToLand {
        fixer: &'a RoleName,
        reason: String,
    },
    /// Something that no role can mend keeps it from landing.
    Stop(String),
    /// The operator sends it back, though it is finished.
    Rework {
        to: &'a RoleName,
        comment: &'a str,
    },
    /// This commit of the trunk has undone it.
    Revert(CommitId),
    /// Whether it has landed is git's to say, so the caller must have asked.
    Cancel,
}

/// The transitions that concern a task's ties.
#[derive(Clone, Debug)]
pub(crate) enum PlanStep<'a> {
    /// It waits for these tasks, and no longer for any that it named before.
    Depend {
        by: Actor<'a>,
        after: Vec<TaskRef>,
    },
    Park,
    Unpark,
    AddSubtask(TaskRef),
    /// Its wait ends, and it goes to this role.
    Start {
        to: &'a RoleName,
        home: Option<Home>,
    },
    /// Its subtasks go out in its place, and it waits for them.
    Split(Dispatch),
    /// A subtask that goes out with no scope of its own gets its parent's.
    Inherit(Globs),
    /// A subtask is merged into it, which leaves its branch so.
    TakeIn(TaskBranch),
}

/// The transitions that concern a task's pull request.
#[derive(Clone, Debug)]
pub(crate) enum PullStep<'a> {
    /// `land` is asked to push it.
    Request,
    /// This tip has passed the checks.
    Pass(CommitId),
    /// It has this pull request from now on.
    Open(PullRequest),
    /// Its pull request is open, and has this tip and a description of this digest.
    Push { tip: CommitId, description: String },
    /// GitHub says that its pull request stands so.
    Stand(Standing),
    /// What these keys name is being passed on as rework.
    Hear(Vec<String>),
    /// A reviewer wants changes. Unlike a failure, that may happen any number of times.
    Revise { fixer: &'a RoleName, reason: String },
    /// It would bring commits along that only the operator may have pushed, as this says.
    Refuse(String),
    /// The pull request at this address would undo it.
    OfferRevert(String),
    /// The last try has met this, or has gone through.
    Try(Option<Setback>),
}

/// A task gets what is given of these.
#[derive(Clone, Debug, Default)]
pub(crate) struct Amendment {
    pub(crate) priority: Option<Priority>,
    pub(crate) title: Option<String>,
    pub(crate) has_new_text: bool,
}

/// Why a transition is refused. Each completes a sentence that starts with the task's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum IllegalStep {
    #[error("was cancelled")]
    Cancelled,
    #[error("is finished")]
    Finished,
    #[error("is not finished")]
    NotFinished,
    #[error("is not waiting")]
    NotWaiting,
    #[error("has not failed")]
    NotFailed,
    #[error("has failed, and waits for the operator")]
    Failed,
    #[error("is with {0}")]
    WithAnother(RoleName),
}
