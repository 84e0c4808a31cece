//! `swarmctl doctor`: look at the installation and the queues, and mend what can be mended. No message is deleted.

mod live;
mod queues;

use std::collections::BTreeSet;

use serde::Serialize;

use super::deliver::{self, Courier};
use super::{Sink, begin, programs, worktrees};
use crate::error::Result;
use crate::format::roster::Receive;
use crate::git::{Checkout, Repo, hooks};
use crate::text;
use crate::views::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Health {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    Fixed,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Diagnosis {
    pub(crate) area: &'static str,
    pub(crate) health: Health,
    pub(crate) detail: String,
    pub(crate) next: Option<String>,
}

pub(super) struct Examination<'a> {
    pub(super) project: &'a Project,
    pub(super) fix: bool,
    findings: Vec<Diagnosis>,
}

impl Examination<'_> {
    pub(super) fn report(
        &mut self,
        area: &'static str,
        health: Health,
        detail: impl Into<String>,
        next: Option<String>,
    ) {
        self.findings.push(Diagnosis { area, health, detail: detail.into(), next });
    }

    /// A fault that `--fix` mends with `mend`.
    pub(super) fn found(&mut self, area: &'static str, detail: impl Into<String>, mend: impl FnOnce() -> Result<()>) {
        let detail = detail.into();
        match self.fix.then(mend) {
            None => self.report(area, Health::Fault, detail, Some("swarmctl doctor --fix".into())),
            Some(Ok(())) => self.report(area, Health::Fixed, detail, None),
            Some(Err(error)) => {
                self.report(area, Health::Fault, format!("{detail}; {}", error.message()), error.hints.first().cloned())
            }
        }
    }

    /// Runs one area's checks. An error in them is a fault of that area, and the others are still looked at.
    fn area(&mut self, area: &'static str, healthy: &str, check: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = check(self) {
            self.report(area, Health::Fault, error.message(), error.hints.first().cloned());
        }
        if !self.findings.iter().any(|finding| finding.area == area) {
            self.report(area, Health::Ok, healthy, None);
        }
    }

    fn settings(&mut self) -> Result<()> {
        let project = self.project;
        if let Some(fault) = &project.fault {
            self.report("settings", Health::Fault, &fault.message(), fault.hints.first().cloned());
        }
        for seat in project.roster.seats().iter().filter(|seat| seat.receive == Receive::Invalid) {
            let detail = format!("the receive mode of {} is neither task nor batch", seat.role);
            self.report(
                "settings",
                Health::Fault,
                detail,
                Some("Correct the seventh column of .swarmforge/roles.tsv.".into()),
            );
        }
        project
            .roster
            .warnings
            .iter()
            .for_each(|warning| self.report("settings", Health::Note, format!("roles.tsv, {warning}"), None));
        Ok(())
    }

    fn state(&mut self) -> Result<()> {
        let (project, store) = (self.project, &self.project.store);
        store.refuse_beside_swarmforge()?;
        for file in store.damaged_records()? {
            self.found("state", format!("{} is damaged", file.display()), || store.set_aside(&file));
        }
        let is_interrupted =
            store.pause_writers().is_some_and(|_paused| store.unfinished().is_ok_and(|files| !files.is_empty()));
        if is_interrupted {
            self.found("state", "a command was interrupted in mid-change", || begin(project).map(drop));
        }
        if let Some(folder) = store.stale_sequence_lock() {
            let remove = || {
                super::change(project, |tx| {
                    tx.remove_dir(&folder);
                    Ok(())
                })
            };
            self.found("state", format!("SwarmForge left the lock {}", folder.display()), remove);
        }
        for line in store.board()?.damaged {
            let detail = format!("a line of the board is no card: {}", text::excerpt(&line, 100));
            self.report(
                "state",
                Health::Fault,
                detail,
                Some("Correct or delete it in .swarmforge/board/tasks.tsv.".into()),
            );
        }
        Ok(())
    }

    fn worktrees(&mut self, say: Sink) -> Result<()> {
        let project = self.project;
        for seat in project.roster.worktrees().filter(|seat| Checkout::at(&seat.path).is_none()) {
            let create = || worktrees::create(project, seat).and_then(|_| worktrees::prepare(project, seat, say));
            self.found("worktrees", format!("{} has no worktree at {}", seat.role, seat.path.display()), create);
        }
        for seat in project.roster.worktrees().filter(|seat| project.repo().entry_of_copy(&seat.path).is_some()) {
            let detail =
                format!("the worktree of {} belongs to the repository that this one was copied from", seat.role);
            self.found("worktrees", detail, || worktrees::create(project, seat).map(drop));
        }
        let mut locks = BTreeSet::new();
        for worktree in project.worktrees().filter(|worktree| Checkout::at(worktree).is_some()) {
            if worktrees::mend_cone(worktree, true)? {
                let detail = format!(
                    "the sparse checkout of {} leaves out .swarmforge, so git may delete its queue",
                    worktree.display()
                );
                self.found("worktrees", detail, || worktrees::mend_cone(worktree, false).map(drop));
            }
            locks.extend(Repo::at(worktree).lock_files()?);
        }
        for lock in locks {
            let next = format!("If no git command is running there: rm {}", text::quote(&lock.to_string_lossy()));
            self.report(
                "worktrees",
                Health::Note,
                format!("git holds or left the lock {}", lock.display()),
                Some(next),
            );
        }
        Ok(())
    }

    fn hooks(&mut self) -> Result<()> {
        let (project, checkout) = (self.project, self.project.repo().checkout()?);
        if !hooks::is_installed(&checkout) {
            self.report(
                "hooks",
                Health::Note,
                "not installed, so rules are enforced only at a send",
                Some("swarmctl init".into()),
            );
            return Ok(());
        }
        for worktree in project.worktrees() {
            let faults = programs::hooks_in(project, worktree, true)?;
            if let Some(first) = faults.first() {
                let more = if faults.len() > 1 { format!(", and {} more", faults.len() - 1) } else { String::new() };
                self.found("hooks", format!("in {}: {first}{more}", worktree.display()), || {
                    programs::hooks_in(project, worktree, false).map(drop)
                });
            }
        }
        if programs::mend_shims(project, true)? {
            self.found("hooks", "the helpers in .swarmforge/bin are missing or lead elsewhere", || {
                programs::mend_shims(project, false).map(drop)
            });
        }
        if !checkout.has_excludes() {
            self.found("hooks", "git does not exclude the runtime state", || checkout.add_excludes());
        }
        Ok(())
    }
}

pub(crate) fn examine(project: &Project, fix: bool, say: Sink) -> Vec<Diagnosis> {
    let mut exam = Examination { project, fix, findings: Vec::new() };
    let roles = text::count(project.roster.seats().len(), "role");
    exam.area("settings", &format!("the roster ({roles}) and the settings are valid"), Examination::settings);
    exam.area("state", "the records are whole", Examination::state);
    exam.area("worktrees", "every role has its worktree", |exam| exam.worktrees(say));
    exam.area("hooks", "installed in every worktree", Examination::hooks);
    exam.area("queues", "every message is in its place", |exam| {
        queues::examine(exam)?;
        if fix { deliver::pass(project, Courier::Operator).map(drop) } else { Ok(()) }
    });
    exam.area("daemon", "running", live::daemon);
    exam.area("panes", "no agent is started", live::panes);
    exam.findings
}
