//! A remedy: something that the operator can do about an Attention item. The command line shows it as a command, and the
//! dashboard as a button.

use std::fmt;

use serde::{Serialize, Serializer};

use super::ids::{TaskName, WorkerName};
use crate::error::Result;
use crate::text;

/// The strings are the ids of Attention items.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    Approve(String),
    Retry(String),
    /// A retry with a comment.
    SendBack(String),
    /// A retry that gives the task to another worker.
    Reassign(String),
    Skip(String),
    Answer(String),
    Show(String),
    Cancel(TaskName),
    Start(TaskName),
    History(TaskName),
    Land(TaskName),
    LandAll,
    Reopen(TaskName),
    Confirm,
    /// A confirmation after so long that the old context is archived.
    Acknowledge,
    Doctor,
    Mend,
    Attach(WorkerName),
    Restart(WorkerName),
    Resume(WorkerName),
    Checkpoint(WorkerName),
    Up,
    StartDaemon,
    /// A line for another program, such as git. Only a terminal can run it.
    Shell(String),
}

/// The part of a message's name that tells it from all others: its priority, time and number.
pub(crate) fn short_id(id: &str) -> &str {
    match id.split_once("_from_") {
        Some((start, _)) if start.len() >= 25 && start.contains('Z') => start,
        _ => id,
    }
}

fn id_argument(id: &str) -> String {
    let end_of_options = if id.starts_with('-') { "-- " } else { "" };
    format!("{end_of_options}{}", text::quote(short_id(id)))
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approve(id) => write!(f, "swarmctl approve {}", id_argument(id)),
            Self::Retry(id) => write!(f, "swarmctl retry {}", id_argument(id)),
            Self::SendBack(id) => write!(f, "swarmctl retry {} --comment TEXT", id_argument(id)),
            Self::Reassign(id) => write!(f, "swarmctl retry --reassign {}", id_argument(id)),
            Self::Start(task) => write!(f, "swarmctl task start {}", text::quote(task.as_str())),
            Self::Skip(id) => write!(f, "swarmctl skip {}", id_argument(id)),
            Self::Answer(id) => write!(f, "swarmctl answer {} TEXT", id_argument(id)),
            Self::Show(id) => write!(f, "swarmctl show {}", id_argument(id)),
            Self::Cancel(task) => write!(f, "swarmctl task cancel {}", text::quote(task.as_str())),
            Self::History(task) => write!(f, "swarmctl log --task {}", text::quote(task.as_str())),
            Self::Land(task) => write!(f, "swarmctl land {}", text::quote(task.as_str())),
            Self::LandAll => f.write_str("swarmctl land"),
            Self::Reopen(task) => write!(f, "swarmctl task reopen {} --comment TEXT", text::quote(task.as_str())),
            Self::Confirm => f.write_str("swarmctl confirm"),
            Self::Acknowledge => f.write_str("swarmctl confirm --acknowledge"),
            Self::Doctor => f.write_str("swarmctl doctor"),
            Self::Mend => f.write_str("swarmctl doctor --fix"),
            Self::Attach(worker) => write!(f, "swarmctl attach {worker}"),
            Self::Restart(worker) => write!(f, "swarmctl restart {worker}"),
            Self::Resume(worker) => write!(f, "swarmctl resume {worker}"),
            Self::Checkpoint(worker) => write!(f, "swarmctl checkpoint create {worker}"),
            Self::Up => f.write_str("swarmctl up"),
            Self::StartDaemon => f.write_str("handoffd"),
            Self::Shell(line) => f.write_str(line),
        }
    }
}

/// JSON has the command line.
impl Serialize for Remedy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
