//! Mail: one file of one message, and how far it has come.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::ids::{MessageId, WorkerName};
use super::message::Message;
use super::team::{Team, Worker};

/// How far a message has come. The mailroom has a folder for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum MailState {
    /// Sent, and not yet with all its recipients.
    Queued,
    /// Waiting for the operator.
    Held,
    /// A recipient's copy, in its inbox.
    Delivered,
    Claimed,
    Completed,
    /// The original, once every recipient has a copy.
    Sent,
    Failed,
    Withdrawn,
}

/// What has become of a mail's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Whole,
    /// The file is no message, for this reason. The mail's message is empty.
    Broken(String),
    /// The file is gone, as after `git clean`. The message comes from the project's own record of it.
    Lost,
}

#[derive(Clone, Debug)]
pub(crate) struct Mail {
    pub(crate) message: Message,
    pub(crate) state: MailState,
    /// Whose inbox it is in.
    pub(crate) holder: Option<WorkerName>,
    pub(crate) path: PathBuf,
    /// The folder of the batch that it was claimed in.
    pub(crate) batch: Option<PathBuf>,
    pub(crate) condition: Condition,
    /// When the file was last written.
    pub(crate) modified: Option<Timestamp>,
    /// The same for a message and all its copies, whatever their names and states.
    pub(crate) key: String,
}

impl Mail {
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The file's name without its suffix.
    pub(crate) fn stem(&self) -> String {
        stem_of(&self.path)
    }

    /// The message's id, or else the file's name.
    pub(crate) fn id(&self) -> MessageId {
        self.message.id.clone().unwrap_or_else(|| MessageId::as_written(&self.stem()))
    }

    /// What the operator types to mean this very copy. The copies of a message for several roles share their file
    /// name, so there the holder goes in front.
    pub(crate) fn label(&self) -> String {
        match &self.holder {
            Some(holder) if self.message.to.len() > 1 => format!("{holder}/{}", self.stem()),
            _ => self.stem(),
        }
    }

    /// Every name that it answers to.
    pub(crate) fn names(&self) -> Vec<String> {
        vec![self.label(), self.stem(), self.id().to_string()]
    }

    /// Why the file is no message.
    pub(crate) fn defect(&self) -> Option<&str> {
        match &self.condition {
            Condition::Broken(why) => Some(why),
            Condition::Whole | Condition::Lost => None,
        }
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.condition == Condition::Lost
    }

    /// When it came into its present state.
    pub(crate) fn since(&self) -> Option<Timestamp> {
        let stamps = &self.message.stamps;
        let stamp = match self.state {
            MailState::Queued | MailState::Held | MailState::Sent => stamps.created,
            MailState::Delivered => stamps.delivered,
            MailState::Claimed => stamps.claimed,
            MailState::Completed => stamps.completed,
            MailState::Failed | MailState::Withdrawn => None,
        };
        stamp.or(self.modified)
    }

    /// Whether it is in this role's inbox, or outside any inbox and from or for this role.
    pub(crate) fn concerns(&self, worker: &Worker) -> bool {
        match &self.holder {
            Some(holder) => {
                *holder == worker.name
                    || (self.state == MailState::Delivered && holder.as_str() == worker.role.name.as_str())
            }
            None => self.message.to.contains(&worker.role.name) || self.message.is_from(&worker.role.name),
        }
    }

    /// The worker in whose inbox it is, unless that one has left the team.
    pub(crate) fn holder_in<'t>(&self, team: &'t Team) -> Option<&'t Worker> {
        team.worker(self.holder.as_ref()?)
    }
}

pub(crate) fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
