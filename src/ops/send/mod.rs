//! `swarm_handoff`: validate a draft, and queue it in one step with all that goes with it.

mod carried;
mod compose;
mod contents;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::finish::{self, Closed};
use super::gate::Case;
use super::{Sink, begin, change, checkpoint, merge, post, programs};
use crate::error::{Cause, Error, Result};
use crate::format::draft::Draft;
use crate::format::fault::Fault;
use crate::format::message::{self, Hold, Route, Status};
use crate::format::payload;
use crate::format::roster::Seat;
use crate::git::Repo;
use crate::model::globs::Globs;
use crate::model::ids::{CommitId, Task};
use crate::rules::Gate;
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::store::state::{LastSend, NoticeKind, State};
use crate::store::{Receipt, Tx, WorktreeLock, files};
use crate::text::{self, MIB};
use crate::views::Project;
use crate::views::mailbox::{self, Work};
use compose::Handoff;

/// A checkpoint is taken on every so many handoffs of one task.
const CHECKPOINT_EVERY: u32 = 10;

pub(crate) struct Options {
    pub(crate) draft: PathBuf,
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    pub(crate) brief: Option<PathBuf>,
    pub(crate) scope: Globs,
    pub(crate) force: Option<String>,
}

pub(crate) enum Outcome {
    Invalid(Vec<Fault>),
    AuditRequired {
        task: Task,
        commit: CommitId,
    },
    /// `holds_work` means that the role has since claimed something, which this call has not sent.
    AlreadyQueued {
        id: String,
        holds_work: bool,
    },
    Queued {
        files: Vec<PathBuf>,
        held: Option<(Hold, String)>,
        closed: Option<Closed>,
    },
}

/// One call, with what it found when it began.
struct Sending<'a> {
    project: &'a Project,
    seat: &'a Seat,
    options: &'a Options,
    draft: Draft,
    brief: Option<String>,
    state: State,
    work: Work,
    repo: Repo,
    sink: Sink<'a>,
    file: PathBuf,
    sha256: String,
}

/// Agents write `./tmp/draft` wherever in the worktree they happen to be.
pub(crate) fn locate(seat: &Seat, typed: &Path) -> PathBuf {
    let (here, from_top) = (files::canonical(typed), files::canonical(&seat.path.join(typed)));
    let is_in_tmp = typed.components().find(|c| c.as_os_str() != ".").is_some_and(|c| c.as_os_str() == "tmp");
    if here.exists() {
        here
    } else if typed.exists() {
        // A pipe or a here-document, as behind `/dev/stdin`, has no other name.
        typed.to_owned()
    } else if from_top.exists() || is_in_tmp {
        from_top
    } else {
        here
    }
}

pub(crate) fn send(project: &Project, seat: &Seat, options: &Options, sink: Sink) -> Result<Outcome> {
    // Held throughout, so that the second of two calls at once finds the first one's result.
    let _lock = WorktreeLock::take(&seat.path)?;
    programs::mend_hooks(project, seat, sink);
    let (state, work) = begin(project).and_then(|mut tx| Ok((tx.state()?.clone(), mailbox::work(project, seat)?)))?;

    let (file, drafts) = (locate(seat, &options.draft), files::canonical(&seat.path.join("tmp")));
    let Some(bytes) = files::read(&file, MIB)? else {
        let last = state.role(&seat.role).last_draft.as_ref().filter(|(draft, _)| seat.path.join(draft) == file);
        return last.map(|(_, id)| Outcome::AlreadyQueued { id: id.clone(), holds_work: !work.is_empty() }).ok_or_else(
            || {
                Error::failed(format!("Draft file not found: {}", options.draft.display()))
                    .hint("Write the draft under ./tmp/ first; `swarm_handoff.sh --help` shows its lines.")
            },
        );
    };
    if !file.starts_with(&drafts) {
        let (from, to) = (text::quote(&file.to_string_lossy()), text::quote(&drafts.to_string_lossy()));
        let put = if file.is_file() && !file.is_symlink() {
            format!("mkdir -p {to} && mv {from} {to}/handoff.txt &&")
        } else {
            format!("Write it to {to}/handoff.txt, then run:")
        };
        return Err(Error::failed(format!(
            "a draft must lie under ./tmp/ in the worktree of {}, and {from} does not",
            seat.role
        ))
        .hint(format!("{put} swarm_handoff.sh {to}/handoff.txt")));
    }
    let brief =
        options.brief.as_ref().map(|brief| files::read_input(&locate(seat, brief), "Brief", MIB)).transpose()?;
    let draft = Draft::parse(&text::decode(&bytes), &project.roster, &seat.role);
    let (repo, sha256) = (Repo::at(&seat.path), text::digest(&bytes));
    let mut sending = Sending { project, seat, options, draft, brief, state, work, repo, sink, file, sha256 };
    sending.check_options();
    let outcome = if sending.draft.is_git { sending.send_commit() } else { sending.send_note() };
    // Only an identical second call confirms an audit.
    if sending.state.role(&seat.role).audit.is_some() && !matches!(outcome, Ok(Outcome::AuditRequired { .. })) {
        let _ = change(project, |tx| tx.role(&seat.role).map(|own| own.audit = None));
    }
    outcome
}

impl Sending<'_> {
    fn check_options(&mut self) {
        let Options { status, reason, scope, .. } = self.options;
        if *status != Status::Pass && reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            self.draft.faults.push(Fault::new(format!("--status {} needs --reason TEXT", status.word())));
        }
        if self.draft.note.is_some() && (*status != Status::Pass || !scope.is_empty()) {
            self.draft.faults.push(Fault::new("--status and --scope go with a git_handoff, not with a note"));
        }
    }

    fn notice(&self, notice: &str) {
        (self.sink)(&format!("NOTICE: {notice}"));
    }

    fn case(&self) -> Result<Case<'_>> {
        let mut case =
            Case::open(self.project, &self.repo, Some(&self.seat.role), &self.state, &self.work, Gate::Send)?;
        case.judge.force = self.options.force.as_deref();
        Ok(case)
    }

    /// Removes the draft, and remembers the send so that a repeat is known for one.
    fn remember(&self, tx: &mut Tx, id: String, action: String) -> Result<()> {
        tx.remove(&self.file, &self.sha256);
        let (now, draft) = (tx.now, self.file.strip_prefix(&self.seat.path).unwrap_or(&self.file).to_owned());
        let own = tx.role(&self.seat.role)?;
        own.last_draft = Some((draft, id));
        own.audit = None;
        own.act(now, action);
        Ok(())
    }

    fn send_note(&self) -> Result<Outcome> {
        let (Some(note), []) = (&self.draft.note, self.draft.faults.as_slice()) else {
            return Ok(Outcome::Invalid(self.draft.faults.clone()));
        };
        let (role, to, case) = (&self.seat.role, &self.draft.to, self.case()?);
        let is_linked = |other| {
            self.state.delegations.iter().any(|open| [(role, other), (other, role)].contains(&(&open.from, &open.to)))
        };
        let events =
            case.enforce(&case.judge.decide(Vec::from_iter(case.judge.note(to.iter().all(is_linked)))), self.sink)?;
        self.draft.notices.iter().for_each(|notice| self.notice(notice));

        let mut message = post::envelope(role.as_str(), to, self.draft.priority, message::NOTE);
        message.set("message", note).body =
            payload::note(note) + &self.brief.as_deref().map(payload::brief).unwrap_or_default();
        change(self.project, |tx| {
            events.into_iter().for_each(|event| tx.log(event));
            let mail = post::post(tx, self.project, Folder::Outbox, message);
            let detail = format!("note to {}: {note}", text::join(to, ", "));
            tx.log(Event::new("sent", role).message(&mail.message).detail(&detail));
            self.remember(tx, mail.id(), format!("sent a {detail}"))?;
            Ok(Outcome::Queued { files: vec![mail.path], held: None, closed: None })
        })
    }

    fn repeated(&self, head: &CommitId) -> Option<&LastSend> {
        let last = self.state.role(&self.seat.role).last_send.as_ref()?;
        let named = self.draft.task_id.as_ref().or(self.draft.task.as_ref());
        let same = last.commit == *head && last.to == BTreeSet::from_iter(self.draft.to.clone());
        (same && self.work.is_empty() && named.is_none_or(|key| last.tasks.iter().any(|task| task.answers_to(key))))
            .then_some(last)
    }

    fn send_commit(&self) -> Result<Outcome> {
        let own = self.state.role(&self.seat.role);
        if let Some(notice) = own.notices.iter().find(|notice| notice.kind == NoticeKind::Cancelled && !notice.shown) {
            if self.work.is_empty() {
                return Err(Error::new(Cause::Cancelled(text::hang(&notice.text)))
                    .hint("Nothing was sent. Run ready_for_next.sh."));
            }
            self.notice("one of your tasks was cancelled and is not sent on; ready_for_next.sh will tell you which.");
        }
        let merge_only = self.work.items.iter().any(|item| item.message.is_merge_only());
        if merge_only
            && !self.work.items.iter().any(|item| !item.message.is_merge_only() && item.message.task().is_some())
        {
            return Err(Error::failed("the current work is non-forwarding: it is merged and finished, never sent on")
                .hint(format!(
                    "Run done_with_current.sh, and remove the draft with `rm {}`.",
                    text::quote(&self.file.to_string_lossy())
                )));
        }
        self.repo.checkout()?;
        let head = self.repo.require_head()?;
        if let Some(last) = self.repeated(&head).filter(|_| self.draft.faults.is_empty()) {
            return change(self.project, |tx| {
                tx.remove(&self.file, &self.sha256);
                Ok(Outcome::AlreadyQueued { id: last.id.clone(), holds_work: false })
            });
        }
        let tasks = match carried::tasks(self)? {
            Ok(tasks) => tasks,
            Err(faults) => return Ok(Outcome::Invalid(faults)),
        };
        match compose::handoff(self, head, tasks)? {
            Ok(handoff) => self.queue(handoff),
            Err(audit) => Ok(audit),
        }
    }

    /// With `self_audit`, the first of two identical calls only asks the agent to check its work.
    fn audit_step(&self, head: &CommitId, tasks: &[Task]) -> Result<Option<Outcome>> {
        let Options { status, reason, scope, .. } = self.options;
        let claimed: Vec<_> = self.work.items.iter().map(|item| item.message.get("task_base_commit")).collect();
        let candidate = text::digest(format!(
            "{:?}",
            (&self.sha256, head, tasks, claimed, status, reason, scope.patterns(), &self.brief)
        ));
        let Some(task) = tasks.first() else { return Ok(None) };
        if !self.project.settings.self_audit || self.state.role(&self.seat.role).audit.as_ref() == Some(&candidate) {
            return Ok(None);
        }
        change(self.project, |tx| {
            tx.role(&self.seat.role)?.audit = Some(candidate);
            if let Some(card) = tx.board()?.find_mut(task) {
                card.audits = card.audits.saturating_add(1);
            }
            tx.log(Event::new("audit_required", &self.seat.role).tasks(tasks).commit(head));
            Ok(Some(Outcome::AuditRequired { task: task.clone(), commit: head.clone() }))
        })
    }

    fn queue(&self, handoff: Handoff) -> Result<Outcome> {
        let Handoff { mut message, head, tasks, copies, held, events, commits, has_new_work, touched } = handoff;
        let (project, role, to) = (self.project, &self.seat.role, text::join(&self.draft.to, ", "));
        // In a sandbox this fails, and the delivery pass pins the commit instead.
        let _ = self.repo.pin(&head, self.draft.to.iter().chain(&copies));

        let mut tx = begin(project)?;
        let work = finish::unchanged(project, self.seat, &self.work)?;
        events.into_iter().for_each(|event| tx.log(event));
        if let Some((hold, _)) = &held {
            message.set("held", hold.word());
            if !copies.is_empty() {
                message.set(post::COPIES, text::join(&copies, ","));
            }
        }
        let mail = post::post(&mut tx, project, if held.is_some() { Folder::Held } else { Folder::Outbox }, message);
        let closed = (!work.is_empty())
            .then(|| finish::close(&mut tx, self.seat, &work, Some("your handoff closed it")))
            .transpose()?;
        if work.is_empty() {
            // `git clean` may have removed the claim. It must not be restored once its task has gone on.
            let lost = project.store.lost(role, mailbox::inbox(project, self.seat)?.iter())?;
            for Receipt { name, message } in lost.iter().filter(|lost| !lost.message.is_merge_only()) {
                if matches!(&message.tasks()[..], [task] if mail.message.carries(task)) {
                    tx.deliver(self.seat, Folder::Completed, name, message);
                }
            }
        }
        let route = mail.message.route().unwrap_or(Route::Forward);
        let result = self
            .options
            .reason
            .as_ref()
            .map(|reason| format!("; {}: {reason}", self.options.status.word()))
            .unwrap_or_default();
        tx.log(Event::new("sent", role).message(&mail.message).detail(format!("{} to {to}{result}", route.word())));
        let mut files = vec![mail.path.clone()];
        match &held {
            Some((hold, why)) => {
                tx.log(Event::new("held", role).message(&mail.message).detail(format!("{}: {why}", hold.word())))
            }
            None => files.extend(post::release(&mut tx, project, &mail.message, &copies)?),
        }

        let mut is_due = false;
        let shared = tasks.len() > 1;
        for task in &tasks {
            let task = tx.board()?.identify(task);
            let record = tx.task(&task)?;
            record.handoffs += 1;
            is_due |= record.handoffs % CHECKPOINT_EVERY == 0;
            record.work.extend(has_new_work.then(|| head.clone()));
            record.add_commits(role, &commits, shared);
            for open in tx.state()?.delegations.iter_mut().filter(|open| open.task.is(&task) && open.from != *role) {
                open.touched.extend(touched.iter().cloned());
                open.returned |= route == Route::Return && open.to == *role && self.draft.to.contains(&open.from);
            }
        }
        let names = text::join(tasks.iter().map(|task| &task.name), ", ");
        let drafted = self.draft.task.as_deref().map(Task::named);
        let action = format!("sent {names} to {to} at {}", head.short());
        self.remember(&mut tx, mail.id(), action)?;
        let (to, tasks) = (self.draft.to.iter().cloned().collect(), tasks.into_iter().chain(drafted).collect());
        tx.role(role)?.last_send = Some(LastSend { id: mail.id(), to, commit: head.clone(), tasks });
        finish::accept(&mut tx, self.seat, &head, &touched)?;
        tx.commit()?;
        drop(tx);

        if is_due {
            checkpoint::automatic(
                project,
                self.seat,
                &format!("another {CHECKPOINT_EVERY} handoffs of {names}"),
                self.sink,
            );
        }
        if self.options.status == Status::Fail {
            merge::give_up(project, self.seat, self.sink);
        }
        let closed = closed.map(|closed| closed.with_outlook(project, self.seat));
        Ok(Outcome::Queued { files, held, closed })
    }
}
