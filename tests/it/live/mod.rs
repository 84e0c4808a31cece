//! A live swarm: real tmux on a private socket, the real daemon, and scripted or real agents.

mod agent;
mod chat;
mod daemon;
mod dialects;
mod fresh;
mod hooks;
mod model;
mod panes;
mod profiles;
mod real;
mod remedies;
mod roster;
mod stalls;
pub mod stand_ins;
mod survivors;
mod teams;
mod wakes;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;

use serde_json::Value;

use crate::fixture::{OP, Ran, Swarm, available, eventually};
use agent::Agent;

const MAIL: &str = "You have new handoff mail. If idle, run ready_for_next.sh.";
/// Wakes are repeated, and deferrals reach Attention, within seconds.
const BRISK: &str = "[timing]\nrewake_after = \"300ms\"\n";

/// A project whose swarm is stopped when the test ends, however it ends.
pub struct Live {
    swarm: Swarm,
    agents: BTreeMap<String, Agent>,
    sockets: tempfile::TempDir,
}

impl Deref for Live {
    type Target = Swarm;

    fn deref(&self) -> &Swarm {
        &self.swarm
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n{}", self.log(), self.ctl("status").all());
        }
        self.ctl("down");
    }
}

impl Swarm {
    /// What the daemon has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.root.join(".swarmforge/daemon/handoffd.log")).unwrap_or_default()
    }
}

impl Live {
    /// Rows are `role agent`. Each notification is appended to `notified` in the home.
    fn new(swarm: Swarm, rows: &[&str], settings: &str) -> Self {
        swarm.write(OP, "roles.tsv", format!("role\tagent\n{}\n", rows.join("\n").replace(' ', "\t")));
        swarm.commit(OP, ".swarmforge/config.toml", &format!("notify = 'cat >> ~/notified'\n{settings}")).ok();
        swarm.ctl("init").ok();
        // macOS keeps its usual folder for temporary files at a path that is too long for a socket.
        Self { swarm, agents: BTreeMap::new(), sockets: tempfile::tempdir_in("/tmp").unwrap() }
    }

    /// The roles a and b with scripted agents, not yet started. `None` where there is no tmux.
    fn cast(swarm: Swarm, settings: &str) -> Option<Self> {
        available("tmux").then_some(())?;
        let stub = swarm.home().join("stub.sh");
        fs::write(&stub, agent::STUB).unwrap();
        let command = format!("['sh', '{}', '{}', '{{prompt}}']", stub.display(), swarm.home().display());
        let profile = format!("[agent.scripted]\ncommand = {command}\nprompt = '>'\nbusy = '^Working'\n");
        let mut live = Self::new(swarm, &["a scripted", "b scripted"], &format!("{settings}\n{profile}"));
        live.agents = ["a", "b"].map(|role| (role.to_owned(), Agent::new(&live.home(), role))).into();
        Some(live)
    }

    /// The same, started and ready.
    fn start(settings: &str) -> Option<Self> {
        let live = Self::cast(Swarm::repo(), settings)?;
        live.up().ok();
        for role in ["a", "b"] {
            live.shows(role, ">");
        }
        Some(live)
    }

    fn up(&self) -> Ran {
        self.sh(OP, &format!("TMUX_TMPDIR={} swarmctl up --detach", self.sockets.path().display()))
    }

    fn agent(&self, role: &str) -> &Agent {
        &self.agents[role]
    }

    /// A command for the project's tmux server.
    #[track_caller]
    fn tmux(&self, args: &str) -> String {
        self.sh(OP, &format!("tmux -u -S \"$(cat .swarmforge/tmux-socket)\" {args}")).ok().out
    }

    fn pane(&self, role: &str) -> String {
        self.tmux(&format!("list-panes -a -f '#{{==:#{{@role}},{role}}}' -F '#{{pane_id}}'")).trim().to_owned()
    }

    fn screen(&self, role: &str) -> String {
        self.tmux(&format!("capture-pane -p -t {}", self.pane(role)))
    }

    #[track_caller]
    fn shows(&self, role: &str, text: &str) {
        eventually(&format!("the pane of {role} shows {text:?}"), || self.screen(role).contains(text));
    }

    #[track_caller]
    fn titled(&self, role: &str, text: &str) {
        let title = || self.tmux(&format!("display-message -p -t {} '#{{pane_title}}'", self.pane(role)));
        eventually(&format!("the pane of {role} has the title {text:?}"), || title().contains(text));
    }

    #[track_caller]
    fn logs(&self, text: &str) {
        eventually(&format!("the daemon logs {text:?}"), || self.log().contains(text));
    }

    fn daemon_pid(&self) -> String {
        self.read(OP, ".swarmforge/daemon/handoffd.pid").trim().to_owned()
    }

    fn kill_daemon(&self) {
        self.sh(OP, &format!("kill -KILL {}", self.daemon_pid())).ok();
        eventually("the daemon is gone", || self.status()["daemon"]["running"] == false);
    }

    /// Waits until the role has a message in process.
    #[track_caller]
    fn claims(&self, role: &str) {
        eventually(&format!("{role} claims its mail"), || !self.mail(role, "inbox/in_process").is_empty());
    }

    #[track_caller]
    fn becomes(&self, role: &str, state: &str) {
        eventually(&format!("{role} is {state}"), || self.role(role)["state"] == state);
    }

    fn notifications(&self, kind: &str) -> Vec<Value> {
        let all = fs::read_to_string(self.home().join("notified")).unwrap_or_default();
        all.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|item| item["kind"] == kind)
            .collect()
    }

    /// Waits for a notification of this kind, and returns its summary.
    #[track_caller]
    fn alerts(&self, kind: &str) -> String {
        eventually(&format!("the operator is told of {kind}"), || !self.notifications(kind).is_empty());
        self.notifications(kind)[0]["summary"].as_str().unwrap().to_owned()
    }

    /// Proves that the daemon has had time to act: a wake of `a` goes all the way.
    fn let_time_pass(&self) {
        let before = self.mail("a", "inbox/completed").len();
        self.agent("a").mind().reaction = "ready_for_next.sh && done_with_current.sh".into();
        // A delivery pass must not meet it half written.
        self.write(OP, ".swarmforge/handoffs/outbox/tick", "to: a\ntype: note\n\ntick\n");
        let tick = self.root.join(".swarmforge/handoffs/outbox/tick");
        fs::rename(&tick, tick.with_file_name(format!("tick{before}.handoff"))).unwrap();
        eventually("a has handled a note", || self.mail("a", "inbox/completed").len() > before);
    }
}
