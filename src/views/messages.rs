//! Messages in every state, for `queue` and `show`. These may list history; no helper or hook does.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::project::Project;
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::format::request::Request;
use crate::model::ids::{CommitId, Task};
use crate::store::files;
use crate::store::queue::{self, Folder, Mail};
use crate::store::requests::Topic;
use crate::text::{self, MIB};

/// The most of a diff that is shown.
const MAX_DIFF: usize = 2 * MIB as usize;

#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub(crate) folder: Folder,
    /// Whose inbox it is in.
    pub(crate) holder: Option<String>,
    pub(crate) mail: Mail,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct MessageView {
    /// The file's name without its suffix.
    pub(crate) id: String,
    /// The `id` header.
    pub(crate) message_id: Option<String>,
    pub(crate) state: &'static str,
    /// Whose inbox it is in.
    pub(crate) role: Option<String>,
    pub(crate) from: String,
    pub(crate) to: Vec<String>,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) priority: String,
    pub(crate) task: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) merge_only: bool,
    /// When it entered this state.
    pub(crate) since: Option<Timestamp>,
    /// Why it failed.
    pub(crate) reason: Option<String>,
    pub(crate) path: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Detail {
    #[serde(flatten)]
    pub(crate) view: MessageView,
    pub(crate) headers: std::collections::BTreeMap<String, String>,
    /// With the evidence, if the helper wrote any.
    pub(crate) body: String,
    pub(crate) task_text: Option<String>,
    /// From the task's base to the commit. `None` for a note, or a commit that is gone.
    pub(crate) diff: Option<String>,
    pub(crate) diff_is_cut: bool,
}

impl Located {
    pub(crate) fn view(&self) -> MessageView {
        let (mail, message) = (&self.mail, &self.mail.message);
        let (state, stamp) = match self.folder {
            Folder::Outbox => ("queued", "created_at"),
            Folder::Held => ("held", "created_at"),
            Folder::New => ("delivered", "enqueued_at"),
            Folder::InProcess => ("claimed", "dequeued_at"),
            Folder::Completed => ("completed", "completed_at"),
            Folder::Sent => ("sent", "created_at"),
            Folder::Failed => ("failed", ""),
            Folder::Withdrawn => ("withdrawn", ""),
        };
        MessageView {
            id: mail.stem(),
            message_id: message.get("id").map(String::from),
            state,
            role: self.holder.clone(),
            from: message.sender().into(),
            to: message.list("to").into_iter().map(String::from).collect(),
            kind: message.get("type").unwrap_or("unknown").into(),
            priority: message.priority().to_string(),
            task: message.task().map(|task| task.name),
            commit: message.commit().map(String::from),
            merge_only: message.is_merge_only(),
            since: mail.time(stamp),
            reason: (self.folder == Folder::Failed).then(|| mail.failure()),
            path: mail.path.clone(),
        }
    }

    /// The copies of a message for several roles share its names, so each also answers to `ROLE/name`.
    pub(crate) fn names(&self) -> Vec<String> {
        let own = self
            .holder
            .iter()
            .filter(|_| self.mail.message.list("to").len() > 1)
            .map(|role| format!("{role}/{}", self.mail.stem()));
        own.chain([self.mail.stem(), self.mail.id()]).collect()
    }

    pub(crate) fn concerns(&self, role: &str) -> bool {
        let message = &self.mail.message;
        match &self.holder {
            Some(holder) => holder == role,
            None => message.list("to").into_iter().chain([message.sender()]).any(|name| text::same_name(name, role)),
        }
    }

    /// `None` for a note, or a commit that is gone.
    pub(crate) fn range(&self, project: &Project) -> Result<Option<Range>> {
        let (repo, message) = (project.repo(), &self.mail.message);
        let Some(commit) = message.commit().map(|name| repo.resolve(name)).transpose()?.flatten() else {
            return Ok(None);
        };
        // A claim replaces the sender's base with the receiver's HEAD, which may have gone another way.
        let base = match message.get("task_base_commit").map(|base| repo.resolve(base)).transpose()?.flatten() {
            Some(base) => repo.merge_base(&base, &commit)?,
            None => repo.first_parent(&commit)?,
        };
        Ok(Some(Range { base, commit }))
    }

    pub(crate) fn detail(&self, project: &Project) -> Result<Detail> {
        let diff = self.range(project)?.map(|range| range.patch(project)).transpose()?;
        let diff_is_cut = diff.as_ref().is_some_and(|(_, cut)| *cut);
        Ok(Detail { diff: diff.map(|(patch, _)| patch), diff_is_cut, ..self.detail_without_diff(project) })
    }

    pub(crate) fn detail_without_diff(&self, project: &Project) -> Detail {
        let message = &self.mail.message;
        let raw = || {
            String::from_utf8_lossy(&files::read(&self.mail.path, MIB).ok().flatten().unwrap_or_default()).into_owned()
        };
        Detail {
            view: self.view(),
            headers: message.headers().iter().cloned().collect(),
            body: if self.mail.broken.is_some() { raw() } else { message.body.clone() },
            task_text: message.task().and_then(|Task { name, .. }| project.store.task_text(&name)),
            diff: None,
            diff_is_cut: false,
        }
    }
}

/// The work that a handoff offers: from its task's base to its commit.
pub(crate) struct Range {
    pub(crate) base: Option<CommitId>,
    pub(crate) commit: CommitId,
}

impl Range {
    /// The unified diff, and whether it is cut.
    pub(crate) fn patch(&self, project: &Project) -> Result<(String, bool)> {
        project.repo().patch(self.base.as_ref(), &self.commit, MAX_DIFF)
    }

    /// Every changed path, whether or not a cut diff reaches it.
    pub(crate) fn paths(&self, project: &Project) -> Result<Vec<String>> {
        Ok(project.repo().diff(self.base.as_ref(), &self.commit)?.into_iter().map(|change| change.path).collect())
    }

    /// Newest first.
    pub(crate) fn commits(&self, project: &Project) -> Result<Vec<CommitId>> {
        let oldest_first = project.repo().commits_between(std::slice::from_ref(&self.commit), self.base.as_slice())?;
        Ok(oldest_first.into_iter().rev().collect())
    }

    /// Prints the whole diff.
    pub(crate) fn command(&self) -> String {
        match &self.base {
            Some(base) => format!("git diff {} {}", base.short(), self.commit.short()),
            None => format!("git show {}", self.commit.short()),
        }
    }
}

/// The first line of a commit's message, unless the commit is gone.
pub(crate) fn subject(project: &Project, commit: &str) -> Option<String> {
    let repo = project.repo();
    Some(repo.commit(&repo.resolve(commit).ok()??).ok()?.subject().to_owned())
}

/// The operator's last `most` messages to the master, each with its reply, oldest first.
pub(crate) fn chat(project: &Project, most: usize) -> Result<Vec<Request>> {
    let mut all = [project.store.requests(Topic::Chat, true)?, project.store.requests(Topic::Chat, false)?].concat();
    all.sort_by_key(|request| request.created_at);
    Ok(all.split_off(all.len().saturating_sub(most)))
}

/// An open question in full; Attention has only its start.
pub(crate) fn question(project: &Project, id: &str) -> Option<Request> {
    project.store.request(Topic::Question, false, id).ok()?
}

/// All that is not finished, what needs the operator first.
pub(crate) fn live(snapshot: &Snapshot) -> Vec<Located> {
    let mut all = Vec::new();
    let mut add = |folder, holder: Option<String>, mail: &[Mail]| {
        all.extend(mail.iter().map(|mail| Located { folder, holder: holder.clone(), mail: mail.clone() }));
    };
    add(Folder::Held, None, &snapshot.held);
    add(Folder::Failed, None, &snapshot.failed);
    for queue in &snapshot.queues {
        add(Folder::InProcess, Some(queue.seat.role.to_string()), &queue.work.items);
        add(Folder::New, Some(queue.seat.role.to_string()), &queue.inbox);
    }
    add(Folder::Outbox, None, &snapshot.outbox);
    all
}

/// What is finished, oldest first: from each folder the last `most` by name.
pub(crate) fn past(project: &Project, most: usize) -> Result<Vec<Located>> {
    let mut all = Vec::new();
    for folder in [Folder::Sent, Folder::Completed, Folder::Withdrawn] {
        for worktree in project.worktrees() {
            let dir = folder.of(worktree);
            let mut paths = queue::paths(&dir)?;
            for batch in queue::batches(&dir)?.iter().rev().take(most) {
                paths.extend(queue::paths(batch)?);
            }
            // Names start with the priority, and go on with the time.
            paths.sort_by_cached_key(|path| files::name_of(path).chars().skip(3).collect::<String>());
            let resident =
                project.roster.seats().iter().find(|seat| seat.path == worktree).map(|seat| seat.role.as_str());
            for mail in paths.iter().skip(paths.len().saturating_sub(most)).filter_map(|path| Mail::read(path)) {
                let holder = mail
                    .message
                    .get("recipient")
                    .or(resident)
                    .filter(|_| folder == Folder::Completed)
                    .map(String::from);
                all.push(Located { folder, holder, mail });
            }
        }
    }
    all.sort_by_cached_key(|located| located.view().since);
    Ok(all)
}

/// One message by its file name or `id`. Of a message's copies, the one that is furthest from finished stands for all.
pub(crate) fn find(project: &Project, snapshot: &Snapshot, typed: &str) -> Result<Located> {
    let choose = |all: Vec<Located>| {
        let mut seen = std::collections::HashSet::new();
        let distinct = all.into_iter().filter(|located| typed.contains('/') || seen.insert(located.mail.id()));
        super::pick(
            typed,
            "message",
            "swarmctl queue --all",
            distinct.map(|located| (located.names(), located)).collect(),
        )
    };
    let mut all = live(snapshot);
    if !all.iter().any(|located| located.names().iter().any(|name| name.starts_with(typed))) {
        all.extend(past(project, usize::MAX)?);
    }
    choose(all)
}
