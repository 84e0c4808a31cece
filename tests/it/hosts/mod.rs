//! Several machines: a hub and its hosts, each with a clone and a home of its own, and a real server between them.

mod attention;
mod input;
mod joining;
mod journey;
mod judging;
mod losses;
mod panes;
mod security;
pub mod server;
mod soak;

use std::ops::Deref;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::fixture::{OP, Ran, Swarm, eventually};
use server::Server;

/// Each side reports five times a second.
pub const BRISK: &str = "[timing]\nrewake_after = '200ms'\n";

/// A project with a daemon that the test starts and kills.
pub struct Machine {
    swarm: Swarm,
    daemon: Option<Child>,
}

impl Deref for Machine {
    type Target = Swarm;

    fn deref(&self) -> &Swarm {
        &self.swarm
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}:\n{}\n{}", self.root.display(), self.log(), self.ctl("status").all());
        }
        self.ctl("down");
    }
}

impl Machine {
    pub fn new(swarm: Swarm) -> Self {
        Self { swarm, daemon: None }
    }

    /// A running hub. Rows are `role workers`, and `settings` must not have a `[timing]` table.
    pub fn hub(server: &Server, rows: &[&str], settings: &str) -> Self {
        let settings =
            format!("notify = 'cat >> ~/notified'\n{settings}\n{BRISK}[cluster]\nurl = '{}'\n", server.url());
        let mut hub = Self::new(Swarm::team(rows, &settings));
        hub.run();
        hub.connects();
        hub
    }

    /// A clone of this one, with a home of its own. It cannot reach the original.
    pub fn clone_repository(&self) -> Self {
        let clone = Swarm::folder("clone");
        clone
            .sh(OP, &format!("git clone -q --no-local '{}' . && git remote set-url origin /gone", self.root.display()))
            .ok();
        Self::new(clone)
    }

    /// A running host of this hub, with no panes.
    pub fn host(&self, name: &str, workers: &str) -> Self {
        let mut host = self.clone_repository();
        host.join(name, workers).ok();
        host.run();
        eventually("the host has reported its workers", || self.workers_on(name) > 0);
        host
    }

    pub fn join(&self, name: &str, workers: &str) -> Ran {
        self.ctl(&format!("join --name {name} --workers {workers} --no-start"))
    }

    fn workers_on(&self, name: &str) -> usize {
        let heard = std::fs::read(self.root.join(format!(".swarmforge/cluster/hosts/{name}/heard.json")));
        let heard: Value = serde_json::from_slice(&heard.unwrap_or_default()).unwrap_or_default();
        heard["report"]["responsive"].as_array().map_or(0, Vec::len)
    }

    /// Starts its daemon.
    pub fn run(&mut self) {
        self.run_with(&[]);
    }

    pub fn run_with(&mut self, variables: &[(&str, &str)]) {
        self.kill();
        let mut daemon = self.command(OP, "handoffd");
        self.daemon = Some(daemon.envs(variables.iter().copied()).stderr(Stdio::null()).spawn().unwrap());
    }

    pub fn kill(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.kill().unwrap();
            daemon.wait().unwrap();
        }
    }

    pub fn has_died(&mut self) -> bool {
        self.daemon.as_mut().is_some_and(|daemon| daemon.try_wait().unwrap().is_some())
    }

    #[track_caller]
    pub fn connects(&self) {
        eventually("it has a server", || self.status()["server"].get("trouble").is_some_and(Value::is_null));
    }

    /// Waits for the hub to give the worker a task, and claims it.
    #[track_caller]
    pub fn receives(&self, who: &str, task: &str) -> Ran {
        eventually(&format!("{who} is given {task}"), || !self.mail(who, "inbox/new").is_empty());
        self.claims(who, task)
    }

    /// The same, and then commits a file and hands on.
    #[track_caller]
    pub fn does(&self, who: &str, task: &str, path: &str) {
        self.receives(who, task);
        self.commit(who, path, &format!("{task} by {who}\n")).ok();
        self.hand_on(who).ok();
    }

    /// Waits until `ready_for_next` prints this.
    #[track_caller]
    pub fn hears(&self, who: &str, words: &str) -> Ran {
        let mut ran = None;
        eventually(&format!("{who} hears {words:?}"), || ran.insert(self.next(who)).out.contains(words));
        ran.unwrap()
    }

    #[track_caller]
    pub fn makes(&self, task: &str) {
        self.ctl(&format!("task new {task} --text 'Do {task}'")).ok();
    }

    #[track_caller]
    pub fn reaches(&self, task: &str, state: &str) {
        eventually(&format!("{task} is {state}"), || self.state(task) == state);
    }

    /// Waits for an Attention item of this kind.
    #[track_caller]
    pub fn shows(&self, kind: &str) -> Value {
        let mut found = None;
        eventually(&format!("Attention shows {kind}"), || {
            found = self.attention().into_iter().find(|item| item["kind"] == kind);
            found.is_some()
        });
        found.unwrap()
    }

    #[track_caller]
    pub fn logs(&self, words: &str) {
        eventually(&format!("the log says {words:?}"), || self.log().contains(words));
    }

    pub fn waiting_letters(&self) -> usize {
        std::fs::read_dir(self.root.join(".swarmforge/cluster/outbox")).map_or(0, Iterator::count)
    }

    /// Waits until the hub has confirmed all its letters.
    #[track_caller]
    pub fn settles(&self) {
        eventually("its letters have their receipts", || self.waiting_letters() == 0);
    }

    /// How often the journal has this event for the task.
    pub fn count(&self, event: &str, task: &str) -> usize {
        self.events(event).iter().filter(|event| event["tasks"][0]["name"] == task).count()
    }
}

/// A hub with no worker of a, and one of b, and the host `one` with a worker of a.
pub struct Pair {
    pub host: Machine,
    pub hub: Machine,
    pub server: Server,
}

impl Pair {
    pub fn start(settings: &str) -> Option<Self> {
        let server = Server::open()?;
        let hub = Machine::hub(&server, &["a 0", "b 1"], settings);
        Some(Self { host: hub.host("one", "a=1"), hub, server })
    }
}
