//! What `prune` may remove: old logs of checks, and old refs that keep commits.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::landed::Presence;
use super::project::Project;
use super::task_refs::{KEEPERS, keeper};
use super::timeline::{self, Subject};
use crate::error::{Result, tolerate};
use crate::git::{CHECKPOINTS, Effect, KeptRef, Preview, Repo};
use crate::model::ids::CommitId;
use crate::model::task::Task;
use crate::store::check_logs::LogFile;
use crate::text;

/// The folders of `refs/swarmforge/` whose refs only save work. The others are in use while they exist.
const SAVED: [&str; 6] = ["finished", "synced", "withdrawn", "unsent", "late", "refused"];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct OldRef {
    #[serde(rename = "ref")]
    pub(crate) name: String,
    pub(crate) commit: CommitId,
    /// What it keeps, in words.
    pub(crate) about: String,
}

impl OldRef {
    fn of(kept: KeptRef, about: String) -> Self {
        Self { name: kept.name, commit: kept.commit, about }
    }
}

/// It has nothing of a task that is unfinished or waits to land.
#[derive(Default)]
pub(crate) struct Prunable {
    pub(crate) logs: Vec<LogFile>,
    pub(crate) landed: Vec<OldRef>,
    /// These may be the only copy of some work.
    pub(crate) unlanded: Vec<OldRef>,
}

/// What has become of a task. A subtask shares the fate of the task that it is a part of, unless it was cancelled itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Open,
    Landed,
    Cancelled,
}

fn fates(project: &Project, trunk: &CommitId, tasks: &[Task]) -> Result<Vec<Fate>> {
    let on_trunk = project.repo().reached_by(trunk, tasks.iter().filter_map(Task::finished_commit))?;
    let mut own = HashMap::new();
    for (task, presence) in tasks.iter().zip(project.presence(tasks)?) {
        // Rebased copies of a task's commits are known only by comparing them with the originals, so those must stay.
        let is_only_copied =
            presence == Presence::Merged && task.finished_commit().is_some_and(|tip| !on_trunk.contains(tip));
        let is_recorded = task.record().landed_at.is_some() || task.record().branch.is_none();
        let fate = if task.is_cancelled() {
            Fate::Cancelled
        } else if presence.has_landed() && is_recorded && !is_only_copied {
            Fate::Landed
        } else {
            Fate::Open
        };
        own.insert(&task.key().id, fate);
    }
    let fate_of = |task: &Task| {
        let whole = project.store.ancestors(task.record())?.pop().filter(|_| !task.is_cancelled());
        Ok(own.get(&whole.as_ref().unwrap_or(task.key()).id).copied().unwrap_or(Fate::Open))
    };
    tasks.iter().map(fate_of).collect()
}

impl Prunable {
    /// What was last used before this instant.
    pub(crate) fn before(project: &Project, instant: Timestamp) -> Result<Self> {
        let tasks = project.store.all_tasks()?;
        let repo = project.repo();
        let trunk = project.trunk_commit()?.map_or_else(|| repo.require_head(), Ok)?;
        let fates = fates(project, &trunk, &tasks)?;
        let with_fate =
            |wanted| tasks.iter().zip(&fates).filter(move |(_, fate)| **fate == wanted).map(|(task, _)| task);
        // A task with no card is never seen to land.
        let open: Vec<_> = with_fate(Fate::Open).filter(|task| task.card().is_some()).collect();

        let mut found = Self { logs: old_logs(project, &open, instant)?, ..Self::default() };
        let mut keepers: HashMap<_, _> =
            repo.kept_refs(&[KEEPERS])?.into_iter().map(|kept| (kept.name.clone(), kept)).collect();
        for (task, fate) in tasks.iter().zip(&fates) {
            let Some(kept) = keepers.remove(&keeper(task.key())) else { continue };
            let ended_at = task.record().landed_at.or(project.store.cancelled_at(task.key())?);
            match fate {
                _ if ended_at.unwrap_or(kept.at) >= instant => {}
                Fate::Landed => found.landed.push(OldRef::of(kept, format!("{} has landed", task.name()))),
                Fate::Cancelled => found.unlanded.push(OldRef::of(kept, format!("{} was cancelled", task.name()))),
                Fate::Open => {}
            }
        }

        let in_use: HashSet<_> = open.iter().flat_map(|task| task.record().synced.iter().chain(task.tip())).collect();
        let folders = SAVED.map(|folder| format!("refs/swarmforge/{folder}"));
        let mut saved = repo.kept_refs(&Vec::from_iter(folders.iter().map(String::as_str).chain([CHECKPOINTS])))?;
        saved.retain(|kept| kept.at < instant && !in_use.contains(&kept.commit));
        found.add_saved(&repo, trunk, saved, with_fate(Fate::Landed).filter_map(Task::tip).cloned().collect())?;
        Ok(found)
    }

    /// Sorts saved work by whether it has landed: in a task with one of these tips, or in any other way.
    fn add_saved(
        &mut self,
        repo: &Repo,
        trunk: CommitId,
        saved: Vec<KeptRef>,
        mut landed_tips: Vec<CommitId>,
    ) -> Result<()> {
        let preview = Preview::of(repo, &trunk)?;
        landed_tips.push(trunk);
        let parts: Vec<_> = saved.iter().map(|kept| parts_of(repo, kept)).collect::<Result<_>>()?;
        let beyond: HashSet<_> = repo.commits_between(&parts.concat(), &landed_tips)?.into_iter().collect();
        let has_landed = |commit: &CommitId| {
            let effect = || tolerate(preview.effect(commit, None), "compare saved work with the trunk");
            !beyond.contains(commit) || matches!(effect(), Some((Effect::Nothing, _)))
        };
        for (kept, parts) in saved.into_iter().zip(parts) {
            let list = if parts.iter().all(has_landed) { &mut self.landed } else { &mut self.unlanded };
            let about = text::excerpt(&kept.subject, 72);
            list.push(OldRef::of(kept, about));
        }
        Ok(())
    }
}

/// The commits that hold all of a ref's work. A checkpoint's parents are the worktree's HEAD and what was staged, and the
/// checkpoint itself counts only if some file differed from that HEAD.
fn parts_of(repo: &Repo, kept: &KeptRef) -> Result<Vec<CommitId>> {
    if !kept.name.starts_with(CHECKPOINTS) {
        return Ok(vec![kept.commit.clone()]);
    }
    let checkpoint = repo.commit(&kept.commit)?;
    let head = checkpoint.parents.first().map(|head| repo.commit(head)).transpose()?;
    let mut parts = checkpoint.parents;
    if head.is_none_or(|head| head.tree != checkpoint.tree) {
        parts.push(checkpoint.id);
    }
    Ok(parts)
}

/// The review of an open task shows its logs, however old they are.
fn old_logs(project: &Project, open: &[&Task], instant: Timestamp) -> Result<Vec<LogFile>> {
    let events = timeline::events(project, &Vec::from_iter(open.iter().map(|task| Subject::of_task(task))))?;
    let in_use: HashSet<PathBuf> = events.into_iter().filter_map(|event| event.run?.log).collect();
    let mut logs = project.store.check_log_files()?;
    logs.retain(|log| log.modified < instant && !in_use.contains(project.store.check_log_name(&log.path)));
    Ok(logs)
}
