//! The swarm's tmux session: a pane for each role, and the status line.

use std::io::ErrorKind;
use std::path::Path;

use rustix::process::Signal;

use super::absence::Absence;
use super::tmux::FOREIGN;
use super::tmux::Tmux;
use crate::error::{Error, Result, tolerate};
use crate::exec;
use crate::exec::SERVER_VARIABLES;
use crate::process::Process;
use crate::text;

const SESSION: &str = "swarm";
/// The format of one pane's line. `@role` marks a pane as ours: unlike a recorded id it dies with its server, and no
/// split inherits it.
const LISTING: &str =
    "#{pane_id} #{pane_dead} #{pane_pid} #{pane_dead_status} #{window_activity} #{@role} #{pane_current_command}";
/// The most commands in one call, whose size tmux limits.
const MAX_COMMANDS: usize = 30;
const OPTIONS: [(&str, &str); 13] = [
    ("status-interval", "5"),
    ("history-limit", "20000"),
    ("mouse", "on"),
    ("escape-time", "10"),
    ("display-time", "8000"),
    ("set-titles", "on"),
    ("set-titles-string", "#{@project}: #W"),
    ("pane-border-status", "top"),
    ("pane-border-format", "#{?@role, #{@role} (#{@agent}) #{@state} ,}"),
    ("status-left", "[#{@project}] "),
    ("status-left-length", "30"),
    // A dead daemon cannot say so itself.
    ("status-right", "#(kill -0 #{@daemon} 2>/dev/null || echo 'handoffd is dead: run swarmctl up | ')#{@summary} "),
    ("status-right-length", "100"),
];

/// A role's pane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pane {
    /// tmux's id for it, such as `%7`. A name as a target would match by prefix and follow the focus.
    pub(crate) id: String,
    pub(crate) role: String,
    /// The Unix second of the last output in its window.
    pub(crate) active_at: i64,
    /// Why no agent runs there.
    pub(crate) gone: Option<String>,
}

/// A pane as tmux lists it.
struct Listed {
    pane: Pane,
    absence: Option<Absence>,
}

impl Listed {
    /// Reads a line in the format `LISTING`. `None` for a pane that is not ours.
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.splitn(7, ' ').collect();
        let [id, dead, pid, status, active, role, command] = fields[..] else { return None };
        if role.is_empty() {
            return None;
        }
        let absence = Absence::of(dead, pid, status, command);
        let gone = absence.as_ref().map(Absence::to_string);
        Some(Self { pane: Pane { id: id.into(), role: role.into(), active_at: active.parse().ok()?, gone }, absence })
    }
}

/// Text that tmux shows as it is: `#` would start a format or a style.
fn literal(words: &str) -> String {
    text::excerpt(words, 200).replace('#', "##")
}

impl Tmux {
    /// The roles' panes: none if the server is not running.
    pub(crate) fn panes(&self) -> Result<Vec<Pane>> {
        let any_killed = |all: &Vec<Listed>| all.iter().any(|listed| listed.absence == Some(Absence::Killed));
        let all = self.with_exits_collected(|| self.list_panes(), any_killed)?;
        Ok(all.into_iter().map(|listed| listed.pane).collect())
    }

    /// Looks, and looks again after starting a child of tmux if an exit status may be missing.
    ///
    /// On a busy machine tmux can miss an exit, and has no status for it until another of its children ends.
    pub(super) fn with_exits_collected<T>(
        &self,
        look: impl Fn() -> Result<T>,
        is_in_doubt: fn(&T) -> bool,
    ) -> Result<T> {
        let seen = look()?;
        if is_in_doubt(&seen) && tolerate(self.run(&[&["run-shell", "true"]]), "have tmux collect exits").is_some() {
            look()
        } else {
            Ok(seen)
        }
    }

    fn list_panes(&self) -> Result<Vec<Listed>> {
        if !self.is_running()? {
            return Ok(Vec::new());
        }
        match self.run(&[&["list-panes", "-a", "-F", LISTING]]) {
            Ok(listing) => Ok(listing.lines().filter_map(Listed::parse).collect()),
            Err(_) if !self.is_running()? => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn pane(&self, role: &str) -> Result<Option<Pane>> {
        Ok(self.panes()?.into_iter().find(|pane| pane.role == role))
    }

    /// Runs the script in the role's pane, in place of whatever runs there. Makes the pane and the server if need be.
    pub(crate) fn start(&self, root: &Path, role: &str, agent: &str, script: &Path) -> Result<String> {
        let id = match self.pane(role)? {
            Some(pane) => pane.id,
            None => {
                let id = self.open(root, role)?;
                self.keep_last_words(&id)?;
                id
            }
        };
        let set = |name, value| ["set-option", "-p", "-t", &id, name, value];
        self.run(&[
            // A dead pane keeps its last words, and one agent's exit closes nothing.
            &set("remain-on-exit", "on"),
            &set("@role", role),
            &set("@agent", &literal(agent)),
            &["respawn-pane", "-k", "-t", &id, "/bin/sh", &script.to_string_lossy()],
            &["select-pane", "-t", &id, "-T", role],
        ])?;
        Ok(id)
    }

    /// A new window with a stand-in, so that its options are set before an agent can exit.
    fn open(&self, root: &Path, role: &str) -> Result<String> {
        let window = ["-d", "-P", "-F", "#{pane_id}", "-n", role, "/bin/sh", "-c", "read line"];
        if self.is_running()? {
            return Ok(self.run(&[&[&["new-window"], &window[..]].concat()])?.trim().to_owned());
        }
        self.prepare()?;
        let project = literal(&root.file_name().unwrap_or_default().to_string_lossy());
        let options = OPTIONS.into_iter().chain([("@project", project.as_str())]);
        let mut commands: Vec<_> = options.map(|(name, value)| vec!["set-option", "-g", name, value]).collect();
        commands.push([&["new-session", "-s", SESSION, "-x", "120", "-y", "40"], &window[..]].concat());
        let mut tmux = self.command(&commands.iter().map(Vec::as_slice).collect::<Vec<_>>());
        tmux.current_dir(root);
        Ok(self.run_without_server(tmux)?.trim().to_owned())
    }

    /// When a pane's program exits, tmux drops the output that it has not read yet, unless the pane has a pipe. On a busy
    /// machine that is often the very complaint. The pipe lasts as long as the pane, through every restart.
    fn keep_last_words(&self, pane: &str) -> Result<()> {
        self.run(&[&["pipe-pane", "-t", pane, "exec cat > /dev/null"]]).map(drop)
    }

    /// The server, and the process that runs in the pane.
    pub(crate) fn processes(&self, pane: &str) -> Result<[Option<Process>; 2]> {
        let pids = self.run(&[&["display-message", "-p", "-t", pane, "#{pid} #{pane_pid}"]])?;
        let mut found = pids.split_whitespace().map(|pid| Process::of(pid.parse().ok()?));
        Ok([found.next().flatten(), found.next().flatten()])
    }

    /// Has a server whose socket was removed make it again.
    pub(crate) fn ask_for_socket(&self, server: &Process) -> Result<()> {
        self.prepare()?;
        exec::send_signal(server.pid, Signal::USR1, "signal tmux");
        Ok(())
    }

    /// Gives the panes that start from now on this process's environment, in place of the one that the server began with.
    pub(crate) fn take_environment(&self) -> Result<()> {
        let known = self.run(&[&["show-environment", "-g"], &["show-environment", "-t", SESSION]])?;
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let names = known.lines().filter_map(|line| Some(line.split_once('=')?.0)).filter(|name| is_name(name));
        let mut script: String = names.flat_map(|name| ["set-environment -t ", SESSION, " -r ", name, "\n"]).collect();
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name
                .to_str()
                .filter(|name| is_name(name) && !FOREIGN.contains(name) && !SERVER_VARIABLES.contains(name))
            {
                let octal = text::join(value.as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")), "");
                script += &format!("set-environment -t {SESSION} {name} \"{octal}\"\n");
            }
        }
        // The values may be keys, so they go into no file and onto no command line.
        let mut tmux = self.command(&[&["source-file", "-"]]);
        tmux.input(script);
        self.run_without_server(tmux).map(drop)
    }

    /// Gathers every role's pane into one window.
    pub(crate) fn tile(&self) -> Result<()> {
        let panes = self.panes()?;
        for pair in panes.windows(2) {
            let last = &pair[0].id;
            let next = &pair[1].id;
            self.run(&[&["join-pane", "-d", "-s", next, "-t", last], &["select-layout", "-t", last, "tiled"]])?;
        }
        if let Some(first) = panes.first() {
            self.run(&[&["rename-window", "-t", &first.id, "all"]])?;
        }
        Ok(())
    }

    /// Shows the swarm's summary in the status line, and each role's state above its pane. Only the daemon calls it.
    pub(crate) fn show_status(&self, summary: &str, states: &[(&Pane, String)]) -> Result<()> {
        let summary = literal(summary);
        let states: Vec<_> = states.iter().map(|(pane, state)| (&pane.id, literal(state))).collect();
        let daemon = std::process::id().to_string();
        let mut commands =
            vec![vec!["set-option", "-g", "@summary", &summary], vec!["set-option", "-g", "@daemon", &daemon]];
        for (pane, state) in &states {
            commands.push(vec!["set-option", "-p", "-t", pane, "@state", state]);
        }
        for some in commands.chunks(MAX_COMMANDS) {
            self.run(&some.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Flashes a message in the status line of everyone who is attached.
    pub(crate) fn announce(&self, message: &str) -> Result<()> {
        let clients = self
            .run(&[&["set-option", "-g", "@notice", &literal(message)], &["list-clients", "-F", "#{client_name}"]])?;
        // -N would make the message swallow keys; without it, the next key clears it and still reaches the agent.
        for client in clients.lines() {
            if self.run(&[&["display-message", "-c", client, "#{@notice}"]]).is_err() {
                // tmux 3.2a cannot be told the client, and shows it to the one that was used last.
                return self.run(&[&["display-message", "#{@notice}"]]).map(drop);
            }
        }
        Ok(())
    }

    /// The screen, after this many rows of its history.
    pub(crate) fn scrollback(&self, pane: &str, history: usize) -> Result<String> {
        self.run(&[&["capture-pane", "-p", "-J", "-S", &format!("-{history}"), "-t", pane]])
    }

    /// Becomes a tmux client, and so returns only on failure.
    pub(crate) fn attach(&self, pane: Option<&Pane>) -> Error {
        // In one of the swarm's own panes, a client would show itself without end. Turning to the pane is enough.
        let is_inside =
            std::env::var("TMUX").is_ok_and(|server| server.starts_with(&format!("{},", self.socket().display())));
        let attach = [if is_inside { "has-session" } else { "attach-session" }];
        let mut tmux = match pane {
            Some(Pane { id, .. }) => self.command(&[&["select-window", "-t", id], &["select-pane", "-t", id], &attach]),
            None => self.command(&[&attach]),
        };
        self.cannot_run(&tmux.replace_process())
    }

    /// Kills the pane, and whatever runs in it.
    pub(crate) fn end_pane(&self, pane: &Pane) -> Result<()> {
        self.run(&[&["kill-pane", "-t", &pane.id]]).map(drop)
    }

    /// The shell line that kills the pane, and whatever runs in it.
    pub(crate) fn end_pane_command(&self, pane: &Pane) -> String {
        text::quote_all(["tmux", "-S", &self.socket().to_string_lossy(), "kill-pane", "-t", &pane.id])
    }

    /// Ends the server, which hangs up on every agent. Returns whether it was running.
    pub(crate) fn stop(&self) -> Result<bool> {
        let running = self.is_running()?;
        if running
            && let Err(error) = self.run(&[&["kill-server"]])
            && self.is_running()?
        {
            return Err(error);
        }
        // The server goes on listening for a moment, and an `up` that reached it would be lost with it.
        match std::fs::remove_file(self.socket()) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io("remove", self.socket(), &error)),
            _ => Ok(running),
        }
    }
}
