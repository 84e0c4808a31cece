//! What a git handoff says: its headers, the terms of a delegation, and the evidence.

use super::account::Account;
use super::gate::Candidate;
use super::sending::Sending;
use crate::error::Result;
use crate::format::payload::{self, Evidence};
use crate::model::ids::CommitRef;
use crate::model::message::{Handoff, Message, MessageKind, Purpose, Sender, Status, Terms};
use crate::ops::checks::Run;
use crate::ops::delegation;
use crate::text;

/// The header would otherwise grow with the repository.
const MAX_ARTIFACTS: usize = 5000;

pub(super) fn message(candidate: &Candidate, runs: &[Run]) -> Result<Message> {
    let Candidate { sending, result, purpose, course, .. } = candidate;
    let options = sending.options;
    let has_own_branch = sending.project.team.has_task_branches();
    let is_merge_only = *purpose == Purpose::Terminal && !has_own_branch;
    let structure = if is_merge_only { payload::INBOUND_STRUCTURE } else { payload::OWN_STRUCTURE };
    // The claim of a task with a branch of its own merges nothing of the sender's, so there is nothing to say about that.
    let mut body = if has_own_branch {
        String::new()
    } else {
        payload::handoff(&Sender::Role(sending.role().clone()), &result.head, structure)
    };
    body.extend(brief(candidate).map(payload::brief));

    let mut remarks = Vec::new();
    let left_out = candidate.tell_of_left_out(runs)?;
    if !left_out.is_empty() {
        let names = text::excerpt(&left_out.join(", "), 500);
        remarks.push(format!("in the sender's worktree, and not sent: {names}"));
    }
    let terms = candidate.chain.delegates(*course).then(|| terms(candidate));
    match &terms {
        Some(terms) => {
            body += &delegation::describe(
                sending.project,
                &sending.state,
                &candidate.tasks[0],
                terms,
                sending.role(),
                course.to,
            );
        }
        None if !options.scope.is_empty() => sending.notice("--scope is dropped, since this handoff is no delegation."),
        None => {}
    }
    if matches!(purpose, Purpose::Return | Purpose::Rework)
        || !runs.is_empty()
        || !remarks.is_empty()
        || options.reason.is_some()
        || sending.project.skips_checks(&sending.worker.role)
    {
        body += &evidence(candidate, terms.as_ref(), runs, remarks)?;
    }
    let artifacts = result.changes.iter().filter(|change| change.new.is_some()).map(|change| &change.path);
    let reason = if options.status == Status::Pass { None } else { options.reason.as_deref() };
    let handoff = Handoff {
        commit: Some(CommitRef::full(&result.head)),
        purpose: *purpose,
        status: options.status,
        reason: reason.map(|reason| text::excerpt(reason, 500)),
        artifacts: Some(text::join(artifacts.take(MAX_ARTIFACTS), ",")),
        terms,
        ..Handoff::default()
    };
    let message = sending.message(MessageKind::Handoff(Box::new(handoff)));
    Ok(Message {
        tasks: candidate.keys(),
        route: candidate.chain.route_name(),
        is_merge_only,
        base: sending.claim.base().cloned(),
        body,
        ..message
    })
}

fn terms(candidate: &Candidate) -> Terms {
    let Sending { project, worker, options, .. } = candidate.sending;
    // A scope for the message holds for all its tasks. Without one, each card brings its own at delivery.
    let scope = match candidate.course.owed {
        Some(owed) if options.scope.is_empty() => &owed.scope,
        _ => &options.scope,
    };
    Terms::new(worker.name.as_str(), project.now(), candidate.chain.depth(candidate.course.owed) + 1, scope.clone())
}

/// The sender's brief. With task branches, a delegation without one passes on the brief that its sender was given.
pub(super) fn brief<'c>(candidate: &'c Candidate) -> Option<&'c str> {
    let sending = candidate.sending;
    let travels = sending.project.team.has_task_branches() && candidate.chain.delegates(candidate.course);
    let received = if travels { candidate.tasks[0].record().briefs.get(sending.role()) } else { None };
    sending.brief.as_ref().or(received).map(String::as_str)
}

fn evidence(candidate: &Candidate, opened: Option<&Terms>, runs: &[Run], remarks: Vec<String>) -> Result<String> {
    let options = candidate.sending.options;
    let Account { subjects, files } = candidate.account()?;
    let reason = options.reason.as_ref().map(|reason| format!("reason: {reason}"));
    let no_checks = runs.is_empty().then(|| payload::NO_CHECK.to_owned());
    let evidence = Evidence {
        purpose: candidate.purpose,
        status: options.status,
        delegation: opened.map(|terms| &terms.id).or(candidate.course.owed.map(|open| &open.id)).map(String::as_str),
        findings: runs.iter().map(Run::summary).chain(no_checks).chain(remarks).chain(reason).collect(),
        subjects,
        files: files.into_iter().collect(),
    };
    Ok(evidence.render())
}
