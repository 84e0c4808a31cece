//! `swarm_handoff`: validate a draft, and queue it in one step with all that goes with it.

mod account;
mod carried;
mod contents;
mod gate;
mod handoff;
mod note;
pub(crate) mod relayed;
pub(crate) mod sending;
mod to_hub;

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use sending::{Address, Options, Sending, Sent};

use crate::error::{Error, Result, tolerate};
use crate::format::draft::Draft;
use crate::model::claim::Claim;
use crate::model::state::State;
use crate::model::team::Worker;
use crate::ops::sink::Sink;
use crate::ops::workspace::{self, OpenWorkspace};
use crate::ops::{claims, programs, transact};
use crate::store::files;
use crate::text::{self, MIB};
use crate::views::briefing;
use crate::views::project::Project;

pub(crate) fn send(project: &Project, worker: &Worker, options: &Options, sink: Sink) -> Result<Sent> {
    let workspace = OpenWorkspace::open(project, worker, sink)?;
    programs::mend_hooks(project, worker, sink);
    let (state, claim) = claims::current(project, worker)?;

    let (mut draft, file, digest) = match &options.address {
        Address::Draft(typed) => {
            let file = workspace::locate(&worker.workspace, typed);
            // A draft that is piped in needs to hear where it belongs, and not what is wrong with a pipe.
            if file.metadata().is_ok_and(|found| found.file_type().is_fifo()) {
                require_under_tmp(worker, &file)?;
            }
            let Some(bytes) = files::read(&file, MIB)? else {
                return match &state.of(worker).last_draft {
                    Some((draft, id)) if worker.workspace.path.join(draft) == file => {
                        if let Some(last) = state.of(worker).last_send.as_ref().filter(|last| last.id == *id) {
                            handoff::follow_up(project, worker, &last.tasks, sink);
                        }
                        Ok(Sent::AlreadyQueued { id: id.clone(), holds_work: !claim.is_empty() })
                    }
                    _ => Err(Error::failed(format!("Draft file not found: {}", typed.display()))
                        .hint("Write the draft under ./tmp/ first; `swarm_handoff.sh --help` shows its lines.")),
                };
            };

            require_under_tmp(worker, &file)?;
            let source = text::decode_input(&bytes, "the draft", sink);
            (Draft::parse(&source, &project.team, &worker.role.name), Some(file), text::digest(&bytes))
        }
        Address::Next | Address::To(_) => {
            let draft = draft_without_file(project, worker, &state, &claim, &options.address)?;
            let digest = text::digest(text::join(&draft.to, ","));
            (draft, None, digest)
        }
    };
    if draft.is_git && (file.is_none() || project.team.has_task_branches()) {
        draft.priority = claims::priority(project, &claim)?;
    }
    let read_brief = |typed| files::read_input(&workspace::locate(&worker.workspace, typed), "Brief", MIB, sink);
    let brief = options.brief.as_deref().map(read_brief).transpose()?;
    options.check(&mut draft);
    let sending =
        Sending { project, worker, workspace, options, draft, brief, state, claim, sink, file, digest, relayed: None };
    let sent = if sending.draft.is_git { handoff::send(&sending) } else { note::send(&sending) };
    // Only an identical second call confirms an audit.
    if sending.state.of(worker).audit.is_some() && !matches!(sent, Ok(Sent::AuditRequired { .. })) {
        let forgotten = transact::change(project, |tx| Ok(tx.state.of_mut(worker).audit.take()));
        tolerate(forgotten, "forget an audit that was not confirmed");
    }
    sent
}

fn draft_without_file(
    project: &Project,
    worker: &Worker,
    state: &State,
    claim: &Claim,
    address: &Address,
) -> Result<Draft> {
    let role = &worker.role;
    let to = match (address, claim.messages().find(|message| !message.is_merge_only && !message.tasks.is_empty())) {
        (Address::To(roles), _) => Some(roles.clone()),
        (_, Some(message)) => briefing::directions(project, state, role, message)?.next.map(|next| next.to_string()),
        // The call may be a repeat of the send that closed the claim.
        (_, None) => state.of(worker).last_send.as_ref().map(|last| text::join(&last.to, ",")),
    };
    Ok(Draft::of_claim(to.as_deref(), &project.team, &role.name))
}

fn require_under_tmp(worker: &Worker, file: &Path) -> Result<()> {
    let drafts = files::canonical(&worker.workspace.path.join("tmp"));
    if file.starts_with(&drafts) {
        return Ok(());
    }
    let from = text::quote(&file.to_string_lossy());
    let to = text::quote(&drafts.to_string_lossy());
    let put = if file.is_file() && !file.is_symlink() {
        format!("mkdir -p {to} && mv {from} {to}/handoff.txt &&")
    } else {
        format!("Write it to {to}/handoff.txt, then run:")
    };
    Err(Error::failed(format!("a draft must lie under ./tmp/ in the worktree of {}, and {from} does not", worker.name))
        .hint(format!("{put} swarm_handoff.sh {to}/handoff.txt")))
}
