//! The settings, our own records, the worktrees and the hooks.

use std::collections::BTreeSet;

use super::examination::{Examination, Health};
use crate::error::Result;
use crate::git::hooks::{self, Mode};
use crate::git::{Checkout, Repo};
use crate::model::profile::BuiltIn;
use crate::model::team::Receive;
use crate::ops::recovery;
use crate::ops::sink::Sink;
use crate::ops::{programs, remote, setup, transact, worktrees};
use crate::text;
use crate::views::wiped;

pub(super) fn settings(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    if let Some(fault) = &project.fault {
        exam.report("settings", Health::Fault, fault.message(), fault.hints.first().cloned());
    }
    for worker in project.team.workers().iter().filter(|worker| worker.role.receive == Receive::Invalid) {
        let detail = format!("the receive mode of {} is neither task nor batch", worker.role.name);
        exam.report(
            "settings",
            Health::Fault,
            detail,
            Some("Correct the seventh column of .swarmforge/roles.tsv.".into()),
        );
    }
    for caution in project.cautions.iter().chain(&project.deleted_settings()) {
        exam.report("settings", Health::Note, caution, None);
    }
    if project.team.has_task_branches() && !project.lands_by_pull_request() {
        project.trunk()?;
    }
    for warning in &project.roster_warnings {
        exam.report("settings", Health::Note, format!("roles.tsv, {warning}"), None);
    }
    tables_without_hooks(exam);
    Ok(())
}

/// Names each table of the user's that stands in for a built-in profile, and so goes without its hooks.
fn tables_without_hooks(exam: &mut Examination) {
    let project = exam.project;
    let agents: BTreeSet<_> = project.team.roles().map(|role| role.agent.to_lowercase()).collect();
    for name in agents {
        let is_replaced = name.parse().is_ok_and(|client: BuiltIn| !client.underlies_its_table());
        if is_replaced && project.settings.agent(&name).is_some_and(|own| own.extends.is_none() && own.hooks.is_none())
        {
            let detail =
                format!("[agent.{name}] replaces the built-in profile, so its agents are unguarded until they commit");
            let next =
                format!("Add extends = \"{name}\" to that table in .swarmforge/config.toml, or remove the table.");
            exam.report("settings", Health::Note, detail, Some(next));
        }
    }
}

/// It fetches the trunk, and makes one request.
pub(super) fn github(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    remote::fetch(project, None)?;
    let trunk = project.trunk()?;
    remote::ask(project, |github| github.latest_pull_from(&trunk.name)).map(drop)
}

pub(super) fn state(exam: &mut Examination, say: Sink) -> Result<()> {
    let project = exam.project;
    let store = &project.store;
    store.refuse_beside_swarmforge()?;
    let mut damaged = BTreeSet::from_iter(store.damaged_records()?);
    // A command that meets a damaged record of an old task says to run `doctor --fix`.
    if exam.mode == Mode::Mend {
        damaged.extend(store.damaged_tasks()?);
    }
    for file in damaged {
        exam.found("state", format!("{} is damaged", file.display()), || store.set_aside(&file, project.now()));
    }
    if let Some(file) = store.damaged_state()? {
        exam.found("state", format!("{} is damaged", file.display()), || recovery::rebuild_state(project, say));
    }
    if let Some(account) = wiped::account(project)? {
        exam.found("state", account, || recovery::begin_history(project, &|_| {}));
    }
    let is_interrupted = {
        let _paused = store.pause_writers()?;
        !store.unfinished()?.is_empty()
    };
    if is_interrupted {
        exam.found("state", "a command was interrupted in mid-change", || transact::lock(project)?.require_finished());
    }
    if let Some(folder) = store.stale_sequence_lock() {
        let remove = || {
            transact::change(project, |tx| {
                tx.remove_stale_sequence_lock();
                Ok(())
            })
        };
        exam.found("state", format!("SwarmForge left the lock {}", folder.display()), remove);
    }
    for line in store.board()?.damaged {
        let detail = format!("a line of the board is no card: {}", text::excerpt(&line, 100));
        exam.report(
            "state",
            Health::Fault,
            detail,
            Some("Correct or delete it in .swarmforge/board/tasks.tsv.".into()),
        );
    }
    Ok(())
}

pub(super) fn worktrees(exam: &mut Examination, say: Sink) -> Result<()> {
    let project = exam.project;
    for worker in project
        .team
        .workspace_owners()
        .filter(|worker| !worker.is_surplus && Checkout::at(&worker.workspace.path).is_none())
    {
        let create = || worktrees::create(project, worker, say).and_then(|_| setup::prepare(project, worker, say));
        exam.found(
            "worktrees",
            format!("{} has no worktree at {}", worker.name, worker.workspace.path.display()),
            create,
        );
    }
    for worker in
        project.team.workspace_owners().filter(|worker| project.repo().entry_of_copy(&worker.workspace.path).is_some())
    {
        let detail = format!("the worktree of {} belongs to the repository that this one was copied from", worker.name);
        exam.found("worktrees", detail, || worktrees::create(project, worker, say).map(drop));
    }
    for worker in project.team.workspace_owners().filter(|worker| setup::is_pending(project, worker)) {
        let detail = format!("`setup` has not run in the worktree of {}", worker.name);
        exam.found("worktrees", detail, || setup::catch_up(project, worker, say));
    }
    let mut locks = BTreeSet::new();
    for worktree in project.worktrees().filter(|worktree| Checkout::at(worktree).is_some()) {
        if worktrees::leaves_out_queue(worktree)? {
            let detail = format!(
                "the sparse checkout of {} leaves out .swarmforge, so git may delete its queue",
                worktree.display()
            );
            exam.found("worktrees", detail, || worktrees::take_in_queue(worktree));
        }
        locks.extend(Repo::at(worktree).lock_files()?);
    }
    for lock in locks {
        let next = format!("If no git command is running there: rm {}", text::quote(&lock.to_string_lossy()));
        exam.report("worktrees", Health::Note, format!("git holds or left the lock {}", lock.display()), Some(next));
    }
    Ok(())
}

pub(super) fn hooks(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    let checkout = project.repo().checkout()?;
    if !hooks::is_installed(&checkout) {
        exam.report(
            "hooks",
            Health::Note,
            "not installed, so rules are enforced only at a send",
            Some("swarmctl init".into()),
        );
        return Ok(());
    }
    for worktree in project.worktrees() {
        let faults = programs::hooks_in(project, worktree, Mode::Look)?;
        if let Some(first) = faults.first() {
            let more = if faults.len() > 1 { format!(", and {} more", faults.len() - 1) } else { String::new() };
            exam.found("hooks", format!("in {}: {first}{more}", worktree.display()), || {
                programs::hooks_in(project, worktree, Mode::Mend).map(drop)
            });
        }
    }
    if programs::shims(project, Mode::Look)? {
        exam.found("hooks", "the helpers in .swarmforge/bin are missing or lead elsewhere", || {
            programs::shims(project, Mode::Mend).map(drop)
        });
    }
    if !checkout.has_excludes() {
        exam.found("hooks", "git does not exclude the runtime state", || checkout.add_excludes());
    }
    Ok(())
}
