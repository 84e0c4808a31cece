//! What is known of the roles' agents: who was started, and how waking them has gone.
//!
//! None of it is mail, so it changes outside transactions. Each file has one writer, and losing one costs a wake.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, files};
use crate::atomic;
use crate::error::{IoContext, Result};
use crate::model::ids::RoleName;

/// Written by `swarmctl up`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Started {
    pub(crate) at: Timestamp,
    /// Why its client was given no hooks.
    pub(crate) unguarded: Option<String>,
}

/// What keeps an agent from working, whatever its mail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hindrance {
    Dead,
    Limited,
    Dialog,
    /// It has asked something in its pane, where nobody reads.
    Question,
}

/// Written by the daemon.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Watch {
    pub(crate) hindrance: Option<(Hindrance, Timestamp)>,
    /// When the last hindrance ended. The time before that is no stall.
    pub(crate) freed_at: Option<Timestamp>,
    /// The screen into which a paste went unseen.
    pub(crate) no_echo: Option<String>,
    pub(crate) tries: Tries,
}

/// The attempts to get one errand done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tries {
    pub(crate) errand: String,
    pub(crate) wakes: u32,
    /// How many of them the agent has had time to act on, and has not.
    pub(crate) misses: u32,
    /// The wakes that asked whether a usage limit has lifted. They are no misses.
    pub(crate) probes: u32,
    pub(crate) woken_at: Option<Timestamp>,
    /// Since when a wake is due and cannot be given, and the latest reason.
    pub(crate) deferred: Option<(Timestamp, String)>,
    /// The deferral has lasted too long.
    pub(crate) overdue: bool,
    /// The worktree's last progress when the count began.
    pub(crate) progress_at: Option<Timestamp>,
}

/// A record that does not parse is as good as none.
pub(super) fn recall<T: DeserializeOwned>(path: &Path) -> Option<T> {
    files::read_json(path).ok().flatten()
}

pub(super) fn forget(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if files::is_absent(&error) => Ok(()),
        removed => removed.on("remove", path),
    }
}

impl Store {
    pub(crate) fn state_dir(&self) -> PathBuf {
        self.root.join(super::STATE_DIR)
    }

    pub(crate) fn session_dir(&self, role: &RoleName) -> PathBuf {
        self.path("sessions").join(role.as_str())
    }

    pub(crate) fn tmux_socket(&self) -> Option<PathBuf> {
        Some(fs::read_to_string(self.path("tmux-socket")).ok()?.trim_end_matches('\n').into())
    }

    /// Whether the agents are meant to be running: from `swarmctl up` until `swarmctl down`.
    pub(crate) fn is_up(&self) -> bool {
        self.path("daemon/up").exists()
    }

    pub(crate) fn mark_up(&self, socket: &Path) -> Result<()> {
        atomic::write(&self.path("tmux-socket"), format!("{}\n", socket.display()))?;
        atomic::write(&self.path("daemon/up"), "")
    }

    pub(crate) fn mark_down(&self) -> Result<()> {
        forget(&self.path("daemon/up"))
    }

    /// Whether `swarmctl up` has started this role's agent, which then has `SWARMFORGE_ROLE` set.
    pub(crate) fn was_started(&self, role: &RoleName) -> bool {
        self.session_dir(role).join("started.json").exists()
    }

    pub(crate) fn started(&self, role: &RoleName) -> Option<Started> {
        recall(&self.session_dir(role).join("started.json"))
    }

    pub(crate) fn mark_started(&self, role: &RoleName, started: &Started) -> Result<()> {
        atomic::write(&self.session_dir(role).join("started.json"), files::to_json(started))
    }

    pub(crate) fn watch(&self, role: &RoleName) -> Watch {
        recall(&self.session_dir(role).join("watch.json")).unwrap_or_default()
    }

    pub(crate) fn keep_watch(&self, role: &RoleName, watch: &Watch) -> Result<()> {
        atomic::write(&self.session_dir(role).join("watch.json"), files::to_json(watch))
    }

    /// When this last happened for the role.
    pub(crate) fn stamp(&self, role: &RoleName, stamp: Stamp) -> Option<Timestamp> {
        recall(&self.session_dir(role).join(stamp.file()))
    }

    pub(crate) fn set_stamp(&self, role: &RoleName, stamp: Stamp) -> Result<()> {
        atomic::write(&self.session_dir(role).join(stamp.file()), files::to_json(&Timestamp::now()))
    }

    pub(crate) fn keep_pane(&self, role: &RoleName, text: &str) -> Result<()> {
        atomic::write(&self.session_dir(role).join("pane.txt"), text)?;
        self.set_stamp(role, Stamp::PaneSaved)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Stamp {
    /// The client ran our hook at its start, which proves that it is guarded.
    Hooked,
    /// A checkpoint was taken for a compaction.
    Compacted,
    PaneSaved,
}

impl Stamp {
    fn file(self) -> &'static str {
        match self {
            Self::Hooked => "hooked.json",
            Self::Compacted => "compacted.json",
            Self::PaneSaved => "pane-saved.json",
        }
    }
}
