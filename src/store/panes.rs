//! What is known of the roles' agents: who was started, and how waking them has gone.
//!
//! None of it is mail, so it changes outside transactions. Each file has one writer, and losing one costs a wake.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk::Store;
use super::files;
use crate::atomic;
use crate::error::{IoContext, Result, tolerate};
use crate::model::team::Worker;
use crate::on_disk;
use crate::process::Process;
use crate::text::MIB;

/// Written by `swarmctl up`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Started {
    pub(crate) at: Timestamp,
    /// Why its client was given no hooks.
    pub(crate) unguarded: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) processes: Option<Processes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) recipe: Option<Recipe>,
    /// When the worker's last task before this agent had ended. It is compared for equality, since a clock can go back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) after_task: Option<Timestamp>,
    /// The PATH of whoever started it. The daemon has an older one, and passes this on instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<String>,
}

/// What an agent is started with. All but the model are digests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub(crate) prompt: String,
    pub(crate) model: Option<String>,
    pub(crate) arguments: String,
}

/// What runs for one agent, so that it can be found without tmux.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Processes {
    pub(crate) server: Process,
    pub(crate) agent: Process,
    /// The main checkout's device and inode. A project that is moved keeps it, and a copy, whose agent this is not, has another.
    root: (u64, u64),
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
    /// Since when a fresh agent is due and cannot be started, and the latest reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restart_deferred: Option<(Timestamp, String)>,
}

/// The attempts to get one pending wake acted on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tries {
    #[serde(rename = "errand")]
    pub(crate) wake: String,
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

impl Store {
    pub(crate) fn sessions_dir(&self) -> PathBuf {
        self.path("sessions")
    }

    pub(crate) fn session_dir(&self, worker: &Worker) -> PathBuf {
        self.sessions_dir().join(worker.name.as_str())
    }

    pub(crate) fn tmux_socket(&self) -> Option<PathBuf> {
        let stored = tolerate(files::read(&self.path("tmux-socket"), MIB), "read where the tmux socket is")??;
        Some(String::from_utf8_lossy(&stored).trim_end_matches('\n').into())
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
        on_disk::remove(&self.path("daemon/up"))
    }

    /// Whether `swarmctl up` has started this role's agent, which then has `SWARMFORGE_ROLE` set.
    pub(crate) fn was_started(&self, worker: &Worker) -> bool {
        self.session_dir(worker).join("started.json").exists()
    }

    pub(crate) fn started(&self, worker: &Worker) -> Option<Started> {
        files::read_note(&self.session_dir(worker).join("started.json"))
    }

    fn root_inode(&self) -> (u64, u64) {
        self.root().metadata().map_or((0, 0), |found| (found.dev(), found.ino()))
    }

    /// The record of an agent that has just been started here.
    pub(crate) fn processes(&self, server: Process, agent: Process) -> Processes {
        Processes { server, agent, root: self.root_inode() }
    }

    /// What was last started here for each worker, by the worker's name. It need not run any more.
    pub(crate) fn started_processes(&self) -> Result<Vec<(String, Processes)>> {
        let recorded = |(folder, _): (PathBuf, _)| {
            let processes = files::read_note::<Started>(&folder.join("started.json"))?.processes?;
            (processes.root == self.root_inode()).then(|| (files::name_of(&folder), processes))
        };
        Ok(files::list(&self.sessions_dir())?.into_iter().filter_map(recorded).collect())
    }

    pub(crate) fn mark_started(&self, worker: &Worker, started: &Started) -> Result<()> {
        atomic::write(&self.session_dir(worker).join("started.json"), files::to_json(started))
    }

    /// For a worker whose agent is ended for good, and so is not dead.
    pub(crate) fn forget_started(&self, worker: &Worker) -> Result<()> {
        on_disk::remove(&self.session_dir(worker).join("started.json"))
    }

    pub(crate) fn watch(&self, worker: &Worker) -> Watch {
        files::read_note(&self.session_dir(worker).join("watch.json")).unwrap_or_default()
    }

    pub(crate) fn keep_watch(&self, worker: &Worker, watch: &Watch) -> Result<()> {
        atomic::write(&self.session_dir(worker).join("watch.json"), files::to_json(watch))
    }

    /// When this last happened for the role.
    pub(crate) fn stamp(&self, worker: &Worker, stamp: Stamp) -> Option<Timestamp> {
        files::read_note(&self.session_dir(worker).join(stamp.file()))
    }

    pub(crate) fn set_stamp(&self, worker: &Worker, stamp: Stamp, now: Timestamp) -> Result<()> {
        atomic::write(&self.session_dir(worker).join(stamp.file()), files::to_json(&now))
    }

    pub(crate) fn keep_pane(&self, worker: &Worker, text: &str, now: Timestamp) -> Result<()> {
        atomic::write(&self.session_dir(worker).join("pane.txt"), text)?;
        self.set_stamp(worker, Stamp::PaneSaved, now)
    }

    /// The git configuration that keeps our hooks on for the worker's agent.
    pub(crate) fn hooks_config(&self, worker: &Worker) -> PathBuf {
        self.session_dir(worker).join("hooks.gitconfig")
    }

    fn denials_path(&self, worker: &Worker) -> PathBuf {
        self.session_dir(worker).join("denial.txt")
    }

    /// Keeps the reasons for denied tool calls, which the worker's model has yet to read whole.
    pub(crate) fn keep_denials(&self, worker: &Worker, text: &str) -> Result<()> {
        atomic::write(&self.denials_path(worker), text)
    }

    /// Returns them once.
    pub(crate) fn take_denials(&self, worker: &Worker) -> Result<Option<String>> {
        let file = self.denials_path(worker);
        let Some(text) = atomic::read(&file)? else { return Ok(None) };
        match fs::remove_file(&file) {
            // A hook that runs beside this one has taken it.
            Err(error) if on_disk::is_absent(&error) => Ok(None),
            removed => removed.on("remove", &file).map(|()| Some(String::from_utf8_lossy(&text).into_owned())),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Stamp {
    /// The client ran our hook at its start, which proves that it is guarded.
    Hooked,
    /// A checkpoint was taken for a compaction.
    Compacted,
    /// Context went with a tool's result, for a client that takes it no other way.
    Briefed,
    PaneSaved,
    /// When one agent had taken the place of another, or at the latest will have.
    Replaced,
}

impl Stamp {
    fn file(self) -> &'static str {
        match self {
            Self::Hooked => "hooked.json",
            Self::Compacted => "compacted.json",
            Self::Briefed => "briefed.json",
            Self::PaneSaved => "pane-saved.json",
            Self::Replaced => "replaced.json",
        }
    }
}
