//! What a git handoff says: its headers, the terms of a delegation, and the evidence.

use std::collections::BTreeSet;

use super::gate::Candidate;
use super::sending::Sending;
use crate::error::Result;
use crate::format::payload::{self, DelegationBrief, Evidence};
use crate::git::Commit;
use crate::model::ids::CommitRef;
use crate::model::message::{Handoff, Message, MessageKind, Purpose, Sender, Status, Terms};
use crate::model::notice::Weight;
use crate::ops::checks::Run;
use crate::text;
use crate::views::tasks;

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
    body.extend(sending.brief.as_deref().map(payload::brief));

    let mut remarks = Vec::new();
    let left_out = candidate.left_out(runs)?;
    if !left_out.is_empty() {
        let names = text::excerpt(&left_out.join(", "), 500);
        sending.notice(&format!(
            "these files are in no commit, and are not sent: {names}. If the work needs them, commit them and send the \
             task again."
        ));
        remarks.push(format!("in the sender's worktree, and not sent: {names}"));
    }
    let terms = sending.project.chain().delegates(*course).then(|| terms(candidate));
    match &terms {
        Some(terms) => body += &brief(candidate, terms),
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
    Ok(Message { tasks: candidate.keys(), is_merge_only, base: sending.claim.base().cloned(), body, ..message })
}

fn terms(candidate: &Candidate) -> Terms {
    let Sending { project, worker, options, .. } = candidate.sending;
    // A scope for the message holds for all its tasks. Without one, each card brings its own at delivery.
    let scope = match candidate.course.owed {
        Some(owed) if options.scope.is_empty() => &owed.scope,
        _ => &options.scope,
    };
    let id = format!("d-{}", &text::digest(format!("{}{}", worker.name, project.now()))[..8]);
    Terms { id, depth: candidate.course.depth() + 1, scope: scope.clone() }
}

/// The terms, as the delegate reads them.
fn brief(candidate: &Candidate, terms: &Terms) -> String {
    let Sending { project, draft, state, .. } = candidate.sending;
    let record = candidate.tasks[0].record();
    let scope = if terms.scope.is_empty() { &record.scope } else { &terms.scope };
    let critical = state.anchors.iter().filter(|anchor| anchor.priority == Weight::Critical);
    let brief = DelegationBrief {
        id: &terms.id,
        return_to: (candidate.purpose == Purpose::Delegation).then_some(candidate.sending.role().as_str()),
        lineage: tasks::describe_lineage(project, &record.lineage),
        anchors: critical.map(|anchor| anchor.text.clone()).collect(),
        scope: if scope.is_empty() { "everything".into() } else { scope.to_string() },
        may_write: draft.to.iter().map(|to| format!("{to}: {}", project.settings.role(to).describe_writes())).collect(),
    };
    brief.render()
}

/// A return accounts for all that was done below the delegator. Any other handoff accounts for the sender's own part.
fn commits_to_account_for(candidate: &Candidate) -> Result<Vec<Commit>> {
    let Sending { workspace, claim, project, .. } = candidate.sending;
    let delegated = candidate.course.owed.and_then(|open| open.commit.clone());
    let (Some(delegated), Purpose::Return) = (delegated, candidate.purpose) else {
        return Ok(candidate.authored.commits().cloned().collect());
    };
    let mut hidden = project.store.baseline()?.unwrap_or_default();
    hidden.push(delegated);
    hidden.extend(project.trunk_commit()?);
    let relays = claim.messages().any(|message| message.purpose() == Some(Purpose::Return));
    if !relays && !claim.is_empty() {
        hidden.extend(candidate.result.base.clone());
    }
    let since = workspace.repo.commits_between(std::slice::from_ref(&candidate.result.head), &hidden)?;
    // Its branch may also hold commits for a task that was taken from it, and they come along.
    let earlier = candidate.authored.commits().map(|commit| &commit.id).filter(|id| !since.contains(id));
    earlier.chain(&since).map(|id| workspace.repo.commit(id)).collect()
}

fn evidence(candidate: &Candidate, opened: Option<&Terms>, runs: &[Run], remarks: Vec<String>) -> Result<String> {
    let Sending { workspace, options, .. } = candidate.sending;
    let repo = &workspace.repo;
    let mut subjects = Vec::new();
    let mut files = BTreeSet::new();
    for commit in commits_to_account_for(candidate)?.iter().filter(|commit| commit.parents.len() < 2) {
        subjects.push(commit.subject().to_owned());
        let changes = repo.diff(repo.first_parent(&commit.id)?.as_ref(), &commit.id)?;
        files.extend(changes.into_iter().map(|change| change.path));
    }
    let reason = options.reason.as_ref().map(|reason| format!("reason: {reason}"));
    let no_checks = runs.is_empty().then(|| "no check ran".to_owned());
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
