//! At the hub: a send that an agent has made on a host. It passes the same gate as any other, but for the checks and
//! whatever else needs the worktree.

use super::sending::{Address, Options, Relayed, Sending, Sent};
use super::{handoff, note};
use crate::error::{Error, Result};
use crate::format::draft::Draft;
use crate::format::landing;
use crate::model::globs::Globs;
use crate::model::letter::{Receipt, RemoteHandoff, RemoteNote, WorktreeFindings};
use crate::model::message::Status;
use crate::model::team::Worker;
use crate::ops::claims;
use crate::ops::sink::Sink;
use crate::ops::workspace::OpenWorkspace;
use crate::text;
use crate::views::project::Project;

pub(crate) fn handoff(
    project: &Project,
    worker: &Worker,
    receipt: &Receipt,
    sent: &RemoteHandoff,
    sink: Sink,
) -> Result<()> {
    let RemoteHandoff { work, to, status, reason, title, brief, scope, force, findings } = sent.clone();
    let to = text::join(to, ",");
    let mut draft = Draft::of_claim(Some(&to), &project.team, &worker.role.name);
    let title = title.map(|title| landing::title(&title).map_err(|why| Error::refused(format!("--title: {why}"))));
    let options =
        Options { address: Address::To(to), title: title.transpose()?, status, reason, brief: None, scope, force };
    options.check(&mut draft);
    let workspace = OpenWorkspace::of_remote(project, worker, Some(work.head), sink)?;
    let (state, claim) = claims::current(project, worker)?;
    draft.priority = claims::priority(project, &claim)?;
    let relayed = Some(Relayed { receipt, findings: &findings });
    let (options, file, digest) = (&options, None, String::new());
    taken(handoff::send(&Sending {
        project,
        worker,
        workspace,
        options,
        draft,
        brief,
        state,
        claim,
        sink,
        file,
        digest,
        relayed,
    })?)
}

pub(crate) fn note(project: &Project, worker: &Worker, receipt: &Receipt, sent: &RemoteNote, sink: Sink) -> Result<()> {
    let RemoteNote { to, priority, line, brief, force } = sent.clone();
    let to = text::join(to, ",");
    let source =
        format!("type: note\nto: {}\npriority: {priority}\nmessage: {}\n", text::one_line(&to), text::one_line(&line));
    let draft = Draft::parse(&source, &project.team, &worker.role.name);
    let address = Address::To(to);
    let options = &Options {
        address,
        title: None,
        status: Status::Pass,
        reason: None,
        brief: None,
        scope: Globs::default(),
        force,
    };
    let workspace = OpenWorkspace::of_remote(project, worker, None, sink)?;
    let (state, claim) = claims::current(project, worker)?;
    let findings = WorktreeFindings::default();
    let relayed = Some(Relayed { receipt, findings: &findings });
    let digest = String::new();
    taken(note::send(&Sending {
        project,
        worker,
        workspace,
        options,
        draft,
        brief,
        state,
        claim,
        sink,
        file: None,
        digest,
        relayed,
    })?)
}

fn taken(sent: Sent) -> Result<()> {
    match sent {
        Sent::Queued { .. } => Ok(()),
        Sent::Invalid(faults) => Err(Error::refused(text::join(faults, "; "))),
        Sent::AuditRequired { .. } | Sent::AlreadyQueued { .. } => Err(Error::refused("it has no claim to end")),
    }
}
