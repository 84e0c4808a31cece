//! At the hub: a send that an agent has made on a host. It passes the same gate as any other, but for the checks and
//! whatever else needs the worktree.

use super::sending::{Address, Options, Relayed, Sending, Sent};
use super::{handoff, note};
use crate::error::{Error, Result};
use crate::format::draft::Draft;
use crate::format::landing;
use crate::model::globs::Globs;
use crate::model::ids::CommitId;
use crate::model::letter::{Receipt, RemoteHandoff, RemoteNote, WorktreeFindings};
use crate::model::message::Status;
use crate::model::team::Worker;
use crate::ops::claims;
use crate::ops::sink::Sink;
use crate::ops::workspace::OpenWorkspace;
use crate::text;
use crate::views::project::Project;

/// What the agent has asked for, in the form in which a helper has it.
struct Call {
    options: Options,
    draft: Draft,
    brief: Option<String>,
    head: Option<CommitId>,
    findings: WorktreeFindings,
}

pub(crate) fn handoff(
    project: &Project,
    worker: &Worker,
    receipt: &Receipt,
    sent: &RemoteHandoff,
    sink: Sink,
) -> Result<()> {
    let RemoteHandoff { work, to, status, reason, title, brief, scope, force, findings } = sent.clone();
    let to = text::join(to, ",");
    let draft = Draft::of_claim(Some(&to), &project.team, &worker.role.name);
    let title = title.map(|title| landing::title(&title).map_err(|why| Error::refused(format!("--title: {why}"))));
    let options = Options { title: title.transpose()?, status, reason, scope, ..plain_options(to, force) };
    make(project, worker, receipt, Call { options, draft, brief, head: Some(work.head), findings }, sink)
}

pub(crate) fn note(project: &Project, worker: &Worker, receipt: &Receipt, sent: &RemoteNote, sink: Sink) -> Result<()> {
    let RemoteNote { to, priority, line, brief, force } = sent.clone();
    let to = text::join(to, ",");
    let source =
        format!("type: note\nto: {}\npriority: {priority}\nmessage: {}\n", text::one_line(&to), text::one_line(&line));
    let draft = Draft::parse(&source, &project.team, &worker.role.name);
    let options = plain_options(to, force);
    make(
        project,
        worker,
        receipt,
        Call { options, draft, brief, head: None, findings: WorktreeFindings::default() },
        sink,
    )
}

fn plain_options(to: String, force: Option<String>) -> Options {
    let address = Address::To(to);
    Options { address, title: None, status: Status::Pass, reason: None, brief: None, scope: Globs::default(), force }
}

fn make(project: &Project, worker: &Worker, receipt: &Receipt, call: Call, sink: Sink) -> Result<()> {
    let Call { options, mut draft, brief, head, findings } = call;
    let workspace = OpenWorkspace::of_remote(project, worker, head, sink)?;
    let (state, claim) = claims::current(project, worker)?;
    if draft.is_git {
        draft.priority = claims::priority(project, &claim)?;
    }
    options.check(&mut draft);
    let sending = Sending {
        project,
        worker,
        workspace,
        options: &options,
        draft,
        brief,
        state,
        claim,
        sink,
        file: None,
        digest: String::new(),
        relayed: Some(Relayed { receipt, findings: &findings }),
    };
    match if sending.draft.is_git { handoff::send(&sending)? } else { note::send(&sending)? } {
        Sent::Queued { .. } => Ok(()),
        Sent::Invalid(faults) => Err(Error::refused(text::join(faults, "; "))),
        Sent::AuditRequired { .. } | Sent::AlreadyQueued { .. } => Err(Error::refused("it has no claim to end")),
    }
}
