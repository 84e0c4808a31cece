//! What `prune` may remove: old logs of checks, and old refs that keep commits.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::landed::Presence;
use super::project::Project;
use super::task_refs::{KEEPERS, keeper};
use super::timeline::{self, Subject};
use crate::error::Result;
use crate::git::{KeptRef, Repo};
use crate::model::ids::{self, CommitId};
use crate::model::task::Task;
use crate::store::check_logs::LogFile;
use crate::store::files;
use crate::text;

/// The folders of `refs/swarmforge/` whose refs only save work: those with a folder for each task's name, and the others.
/// Refs in any further folder are in use while they exist.
const BY_TASK: [&str; 4] = ["finished", "withdrawn", "late", "refused"];
const OTHERS: [&str; 3] = ["checkpoints", "unsent", "synced"];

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
    /// Its own commits are on the trunk. After a rebase only they show that it has landed, so its ref stays.
    MergedByHand,
    Cancelled,
}

fn fates(project: &Project, trunk: &CommitId, tasks: &[Task]) -> Result<Vec<Fate>> {
    let on_trunk = project.repo().reached_by(trunk, tasks.iter().filter_map(Task::finished_commit))?;
    let mut own = HashMap::new();
    for (task, presence) in tasks.iter().zip(project.presence(tasks)?) {
        let has_branch = task.record().branch.is_some();
        let is_on_trunk = task.finished_commit().is_none_or(|tip| on_trunk.contains(tip));
        let fate = match presence {
            _ if task.is_cancelled() => Fate::Cancelled,
            // The queue has yet to take note of it.
            _ if has_branch && task.record().landed_at.is_none() => Fate::Open,
            Presence::Absent | Presence::Reverted(_) => Fate::Open,
            Presence::Merged if has_branch || !is_on_trunk => Fate::MergedByHand,
            Presence::Merged | Presence::Squashed(_) | Presence::Empty => Fate::Landed,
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

        let named = named_by(project, &open)?;
        let mut logs = project.store.check_log_files()?;
        logs.retain(|log| log.modified < instant && !named.contains(&files::name_of(&log.path)));
        let mut found = Self { logs, ..Self::default() };

        let mut keepers: HashMap<_, _> =
            repo.kept_refs(&[KEEPERS])?.into_iter().map(|kept| (kept.name.clone(), kept)).collect();
        for (task, fate) in tasks.iter().zip(&fates) {
            let Some(kept) = keepers.remove(&keeper(task.key())) else { continue };
            let ended_at = task.record().landed_at.or(project.store.cancelled_at(task.key())?);
            match fate {
                _ if ended_at.unwrap_or(kept.at) >= instant => {}
                Fate::Landed => found.landed.push(OldRef::of(kept, format!("{} has landed", task.name()))),
                Fate::Cancelled => {
                    let list =
                        if repo.is_ancestor(&kept.commit, &trunk)? { &mut found.landed } else { &mut found.unlanded };
                    list.push(OldRef::of(kept, format!("{} was cancelled", task.name())));
                }
                Fate::Open | Fate::MergedByHand => {}
            }
        }

        let needed = open.iter().flat_map(|task| &task.record().synced);
        let needed: HashSet<_> =
            needed.chain(open.iter().copied().chain(with_fate(Fate::MergedByHand)).filter_map(Task::tip)).collect();
        let open_folders: HashSet<_> = open.iter().map(|task| ids::slug(task.name().as_str())).collect();
        let is_an_open_tasks = |kept: &KeptRef| {
            let is_filed_under_one = match kept.name.split('/').collect::<Vec<_>>()[..] {
                [_, _, kind, folder, _] => BY_TASK.contains(&kind) && open_folders.contains(folder),
                _ => false,
            };
            is_filed_under_one || needed.contains(&kept.commit) || named.contains(&kept.name)
        };
        let folders: Vec<_> = BY_TASK.iter().chain(&OTHERS).map(|kind| format!("refs/swarmforge/{kind}")).collect();
        let mut saved = repo.kept_refs(&Vec::from_iter(folders.iter().map(String::as_str)))?;
        saved.retain(|kept| kept.at < instant && !is_an_open_tasks(kept));

        let landed_tips = with_fate(Fate::Landed).filter_map(Task::tip).cloned().collect();
        let unlanded = with_unlanded_work(&repo, &saved, trunk, landed_tips)?;
        for kept in saved {
            let list = if unlanded.contains(&kept.commit) { &mut found.unlanded } else { &mut found.landed };
            let about = text::excerpt(&kept.subject, 72);
            list.push(OldRef::of(kept, about));
        }
        Ok(found)
    }
}

/// The commits behind these refs that hold work which has not landed. That is a commit of no landed task which has given
/// some file a version that the trunk lacks, and any commit after it. What a checkpoint had staged is one of its parents.
fn with_unlanded_work(
    repo: &Repo,
    saved: &[KeptRef],
    trunk: CommitId,
    mut landed_tips: Vec<CommitId>,
) -> Result<HashSet<CommitId>> {
    landed_tips.push(trunk.clone());
    let heads: Vec<_> = saved.iter().map(|kept| kept.commit.clone()).collect();
    let mut unlanded = HashSet::new();
    for id in repo.commits_between(&heads, &landed_tips)? {
        let mut has_work = repo.commit(&id)?.parents.iter().any(|parent| unlanded.contains(parent));
        for change in repo.diff(repo.first_parent(&id)?.as_ref(), &id)? {
            has_work = has_work || repo.version(&trunk, &change.path)? != change.new;
        }
        if has_work {
            unlanded.insert(id);
        }
    }
    Ok(unlanded)
}

/// The refs, and the file names of the logs, that a reader of these tasks or of Attention may be sent to.
fn named_by(project: &Project, open: &[&Task]) -> Result<HashSet<String>> {
    let events = timeline::events(project, &Vec::from_iter(open.iter().map(|task| Subject::of_task(task))))?;
    let records: Vec<_> = open.iter().map(|task| task.record()).collect();
    let state = project.store.read_state()?;
    // Many of them stand in sentences, such as the reason for rework.
    let told = serde_json::json!([events, records, state.landing, state.alerts]).to_string();
    let words =
        told.split(|c: char| c.is_whitespace() || "\"\\(),;".contains(c)).map(|word| word.trim_end_matches('.'));
    let name = |word: &str| match word {
        _ if word.starts_with("refs/") => Some(word.to_owned()),
        _ if word.ends_with(".log") => Some(files::name_of(Path::new(word))),
        _ => None,
    };
    Ok(words.filter_map(name).collect())
}
