//! One call of `swarm_handoff`: what it was given, what it found, and what it can come to.

use std::path::PathBuf;

use crate::error::Result;
use crate::format::draft::Draft;
use crate::format::fault::Fault;
use crate::model::claim::Claim;
use crate::model::flow::Chain;
use crate::model::flow::Course;
use crate::model::globs::Globs;
use crate::model::ids::{self, CommitId, MessageId, RoleName, TaskRef, UnknownFields};
use crate::model::letter::{Receipt, WorktreeFindings};
use crate::model::message::{Hold, Message, MessageKind, Sender, Status};
use crate::model::state::{LastSend, State};
use crate::model::task::Task;
use crate::model::team::{Actor, Worker};
use crate::ops::claims::Closed;
use crate::ops::gate::Case;
use crate::ops::sink::Sink;
use crate::ops::workspace::OpenWorkspace;
use crate::rules::judge::Gate;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

/// How a send says what it is and where it goes.
pub(crate) enum Address {
    Draft(PathBuf),
    /// The claimed task, to its next role.
    Next,
    /// The claimed task, to these roles.
    To(String),
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Draft(file) => file.display().fmt(f),
            Self::Next => f.write_str("--next"),
            Self::To(roles) => write!(f, "--to {}", text::excerpt(roles, 200)),
        }
    }
}

pub(crate) struct Options {
    pub(crate) address: Address,
    pub(crate) title: Option<String>,
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    pub(crate) brief: Option<PathBuf>,
    pub(crate) scope: Globs,
    pub(crate) force: Option<String>,
}

impl Options {
    /// Adds what is wrong with them to the draft's faults.
    pub(super) fn check(&self, draft: &mut Draft) {
        let Self { status, reason, scope, title, .. } = self;
        if *status != Status::Pass && reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            draft.faults.push(Fault::new(format!("--status {status} needs --reason TEXT")));
        }
        if draft.note.is_some() && (*status != Status::Pass || !scope.is_empty()) {
            draft.faults.push(Fault::new("--status and --scope go with a git_handoff, not with a note"));
        }
        if draft.note.is_some() && title.is_some() {
            draft.faults.push(Fault::new("--title goes with a git_handoff, not with a note"));
        }
    }
}

pub(crate) enum Sent {
    Invalid(Vec<Fault>),
    AuditRequired {
        task: TaskRef,
        commit: CommitId,
    },
    /// `holds_work` means that the worker has since claimed something, which this call has not sent.
    AlreadyQueued {
        id: MessageId,
        holds_work: bool,
    },
    /// `held` has the reason in words as well.
    Queued {
        files: Vec<PathBuf>,
        held: Option<(Hold, String)>,
        closed: Option<Closed>,
    },
}

pub(super) struct Sending<'a> {
    pub(super) project: &'a Project,
    pub(super) worker: &'a Worker,
    pub(super) workspace: OpenWorkspace<'a>,
    pub(super) options: &'a Options,
    pub(super) draft: Draft,
    pub(super) brief: Option<String>,
    pub(super) state: State,
    pub(super) claim: Claim,
    pub(super) sink: Sink<'a>,
    /// The draft's file, if it has one, and a digest of what it said.
    pub(super) file: Option<PathBuf>,
    pub(super) digest: String,
    pub(super) relayed: Option<Relayed<'a>>,
}

/// At the hub: what comes with a send that was made on a host.
pub(super) struct Relayed<'a> {
    pub(super) receipt: &'a Receipt<'a>,
    pub(super) findings: &'a WorktreeFindings,
}

impl Sending<'_> {
    pub(super) fn role(&self) -> &RoleName {
        &self.worker.role.name
    }

    pub(super) fn notice(&self, notice: &str) {
        (self.sink)(&format!("NOTICE: {notice}"));
    }

    pub(super) fn case(&self) -> Result<Case<'_>> {
        let actor = Actor::Worker(self.worker);
        let mut case = Case::open(self.project, &self.workspace.repo, actor, &self.state, &self.claim, Gate::Send)?;
        case.judge.force = self.options.force.as_deref();
        case.judge.has_draft = self.file.is_some();
        Ok(case)
    }

    /// The chain as these tasks pass through it. They all have one route.
    pub(super) fn chain(&self, tasks: &[Task]) -> Chain<'_> {
        tasks.first().map_or(self.project.chain(), |task| self.project.chain().of(task))
    }

    /// Where a handoff of these tasks is going. The first one speaks for all.
    pub(super) fn course(&self, tasks: &[Task]) -> Course<'_> {
        let owed = tasks.first().and_then(|task| self.state.owed(self.role(), task.key()));
        let is_approved = tasks.iter().all(|task| task.record().is_approved);
        Course { sender: &self.worker.role, to: &self.draft.to, status: self.options.status, owed, is_approved }
    }

    pub(super) fn remove_draft(&self, tx: &mut Tx) {
        if let Some(file) = &self.file {
            tx.remove_draft(file, &self.digest);
        }
    }

    /// A message of this kind, addressed as the draft says.
    pub(super) fn message(&self, kind: MessageKind) -> Message {
        Message::new(Sender::Role(self.role().clone()), self.draft.to.clone(), self.draft.priority, kind)
    }

    pub(super) fn take_letter(&self, tx: &mut Tx) -> Result<()> {
        self.relayed.as_ref().map_or(Ok(()), |relayed| tx.take_letter(relayed.receipt))
    }

    /// The same as `remember`, for a handoff of these tasks.
    pub(super) fn remember_handoff(&self, tx: &mut Tx, id: MessageId, head: &CommitId, mut tasks: Vec<TaskRef>) {
        let to = &self.draft.to;
        let action = format!("sent {} to {} at {}", ids::task_names(&tasks), text::join(to, ", "), head.short());
        self.remember(tx, id.clone(), action);
        tasks.extend(self.draft.task.as_deref().map(TaskRef::named));
        let to = to.iter().cloned().collect();
        let commit = head.clone();
        tx.state.of_mut(self.worker).last_send =
            Some(LastSend { id, to, commit, tasks, unknown: UnknownFields::new() });
    }

    /// Removes the draft, and remembers the send so that a repeat is known for one.
    pub(super) fn remember(&self, tx: &mut Tx, id: MessageId, action: String) {
        self.remove_draft(tx);
        let own = tx.state.of_mut(self.worker);
        if let Some(file) = &self.file {
            own.last_draft = Some((file.strip_prefix(&self.worker.workspace.path).unwrap_or(file).to_owned(), id));
        }
        own.audit = None;
        own.act(tx.now, action);
    }
}
