//! Messages in every state, for `queue` and `show`. These may list history; no helper or hook does.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::landing::Cargo;
use super::project::Project;
use super::snapshot::Snapshot;
use super::{handoff_diff, mailbox, pick};
use crate::error::{Result, tolerate};
use crate::format::message;
use crate::git::DiffForm;
use crate::model::ids::{CommitRef, MessageId, RoleName, TaskName, TaskRef, WorkerName};
use crate::model::mail::{Mail, MailState};
use crate::model::message::Message;
use crate::model::task::Task;
use crate::store::files;
use crate::text;
use crate::text::MIB;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct MessageView {
    /// The file's name without its suffix.
    pub(crate) id: String,
    /// The `id` header.
    pub(crate) message_id: Option<MessageId>,
    pub(crate) state: MailState,
    /// Whose inbox it is in.
    pub(crate) role: Option<WorkerName>,
    pub(crate) from: String,
    pub(crate) to: Vec<RoleName>,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) priority: String,
    pub(crate) task: Option<TaskName>,
    pub(crate) commit: Option<CommitRef>,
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
    pub(crate) headers: BTreeMap<String, String>,
    /// With the evidence, if the helper wrote any.
    pub(crate) body: String,
    /// Of its first task.
    task_text: Option<String>,
    /// Each of its tasks, with its text.
    #[serde(skip)]
    pub(crate) tasks: Vec<(TaskName, Option<String>)>,
    /// For a held handoff: the subtasks that go out in its place, each with its text.
    #[serde(skip)]
    pub(crate) subtasks: Vec<String>,
    /// For a held handoff: the other tasks whose work its commit would bring to the operator's branch.
    pub(crate) brings_along: Vec<String>,
    /// All that its recipient gets. `None` for a note, or a commit that is gone.
    pub(crate) diff: Option<String>,
    pub(crate) diff_is_cut: bool,
    /// Prints the whole diff.
    #[serde(skip)]
    pub(crate) diff_command: String,
    /// What a reader of the diff must know.
    #[serde(skip)]
    pub(crate) remarks: Vec<String>,
}

impl MessageView {
    pub(crate) fn of(project: &Project, mail: &Mail) -> Result<Self> {
        let message = &mail.message;
        Ok(Self {
            id: mail.stem(),
            message_id: message.id.clone(),
            state: mail.state,
            role: mail.holder.clone(),
            from: message.from.to_string(),
            to: message.to.clone(),
            kind: message::type_of(message),
            priority: message.priority.to_string(),
            task: message.tasks.first().map(|task| task.name.clone()),
            commit: message.commit().cloned(),
            merge_only: message.is_merge_only,
            since: mail.since(),
            reason: if mail.state == MailState::Failed { Some(project.mailroom().failure(mail)?) } else { None },
            path: mail.path.clone(),
        })
    }
}

impl Detail {
    pub(crate) fn of(project: &Project, mail: &Mail) -> Result<Self> {
        let mut detail = Self::without_diff(project, mail)?;
        if let Some(diff) = handoff_diff::of(project, mail, DiffForm::Excerpt)? {
            detail.diff = Some(diff.patch.text);
            detail.diff_is_cut = diff.patch.is_cut;
            detail.diff_command = diff.command;
            detail.remarks = diff.remarks;
        }
        Ok(detail)
    }

    pub(crate) fn without_diff(project: &Project, mail: &Mail) -> Result<Self> {
        let message = &mail.message;
        let body = match mail.defect() {
            None => message.body.clone(),
            // The defect may be that it cannot be read at all, which the view says.
            Some(_) => tolerate(files::read(&mail.path, MIB), "read a broken message")
                .flatten()
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .unwrap_or_default(),
        };
        let with_text = |task: &TaskRef| Ok((task.name.clone(), project.store.task_text(&task.name)?));
        let tasks: Vec<_> = message.tasks.iter().map(with_text).collect::<Result<_>>()?;
        Ok(Self {
            view: MessageView::of(project, mail)?,
            headers: message.as_read.iter().cloned().collect(),
            body,
            task_text: tasks.first().and_then(|(_, text)| text.clone()),
            tasks,
            subtasks: if mail.state == MailState::Held { subtasks(project, message)? } else { Vec::new() },
            brings_along: if mail.state == MailState::Held && !project.team.has_task_branches() {
                brings_along(project, message)?
            } else {
                Vec::new()
            },
            diff: None,
            diff_is_cut: false,
            diff_command: String::new(),
            remarks: Vec::new(),
        })
    }
}

fn brings_along(project: &Project, message: &Message) -> Result<Vec<String>> {
    let repo = project.repo();
    let (Some(commit), Some(head)) = (mailbox::resolve(&repo, message.commit())?, repo.head()?) else {
        return Ok(Vec::new());
    };
    let all = project.store.all_tasks()?;
    Ok(Cargo::of(&repo, &commit, &head, &message.tasks, &all)?.sentences(message.subject()))
}

/// The first line of a commit's message, unless the commit is gone.
pub(crate) fn subject(project: &Project, commit: &str) -> Result<Option<String>> {
    let repo = project.repo();
    let Some(commit) = repo.resolve(commit)? else { return Ok(None) };
    Ok(Some(repo.commit(&commit)?.subject().to_owned()))
}

/// One message by its file name or `id`. Of a message's copies, the one that is furthest from finished stands for all.
/// A task stands for its present message, or else its last.
pub(crate) fn find(project: &Project, snapshot: &Snapshot, typed: &str) -> Result<Mail> {
    let mut all: Vec<_> = snapshot.live().cloned().collect();
    if !all.iter().flat_map(Mail::names).any(|name| name.starts_with(typed)) {
        all.extend(project.mailroom().past(usize::MAX)?);
    }
    let mut seen = HashSet::new();
    let distinct = all.iter().filter(|mail| typed.contains('/') || seen.insert(mail.id())).cloned();
    let by_id =
        pick::one(typed, "message", "swarmctl queue --all", distinct.map(|mail| (mail.names(), mail)).collect());
    let is_about = |mail: &&Mail| mail.message.tasks.iter().any(|task| task.answers_to(typed));
    by_id.or_else(|unknown| {
        let live = snapshot.live().filter(is_about).min_by_key(|mail| mail.message.is_merge_only);
        live.or_else(|| all.iter().rfind(is_about)).cloned().ok_or(unknown)
    })
}

fn subtasks(project: &Project, message: &Message) -> Result<Vec<String>> {
    let describe = |subtask: &Task| {
        let text = project.store.task_text(subtask.name())?.unwrap_or_default();
        Ok(format!("{}: {}", subtask.name(), text::hang(text.trim())))
    };
    project.store.outstanding_subtasks_of_all(&message.tasks)?.iter().map(describe).collect()
}
