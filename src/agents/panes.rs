//! The swarm's tmux session: a pane for each role, and the status line.

use std::os::unix::process::CommandExt;
use std::path::Path;

use super::shell;
use super::tmux::{self, Tmux};
use crate::error::{Error, Result};
use crate::text;

const SESSION: &str = "swarm";
/// `@role` marks a pane as ours. Unlike a recorded id it dies with its server, and no split inherits it.
const LISTING: &str =
    "#{pane_id} #{pane_dead} #{pane_pid} #{pane_dead_status} #{window_activity} #{@role} #{pane_current_command}";
/// The reason for a dead pane that has no exit status.
const KILLED: &str = "its agent was killed";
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pane {
    /// Such as `%7`. A name as a target would match by prefix and follow the focus.
    pub(crate) id: String,
    pub(crate) role: String,
    /// The Unix second of the last output in its window.
    pub(crate) active_at: i64,
    /// Why no agent runs there.
    pub(crate) gone: Option<String>,
}

/// Why a pane has no agent, from its `pane_dead`, `pane_pid`, `pane_dead_status` and `pane_current_command`.
pub(super) fn gone(dead: &str, pid: &str, status: &str, command: &str) -> Option<String> {
    match (dead, status) {
        ("1", "") => Some(KILLED.into()),
        ("1", status) => Some(format!("its agent exited with status {status}")),
        _ => shell::is_at_prompt(pid, command).then(|| "its agent has left a shell behind".into()),
    }
}

pub(super) fn seems_killed(gone: &Option<String>) -> bool {
    gone.as_deref() == Some(KILLED)
}

/// Text that tmux shows as it is: `#` would start a format or a style.
fn literal(words: &str) -> String {
    text::excerpt(words, 200).replace('#', "##")
}

impl Tmux {
    /// The roles' panes: none if the server is not running.
    pub(crate) fn panes(&self) -> Result<Vec<Pane>> {
        self.with_exits_collected(|| self.list_panes(), |panes| panes.iter().any(|pane| seems_killed(&pane.gone)))
    }

    /// On a busy machine tmux can miss an exit, and has no status for it until another of its children ends.
    pub(super) fn with_exits_collected<T>(
        &self,
        look: impl Fn() -> Result<T>,
        is_in_doubt: fn(&T) -> bool,
    ) -> Result<T> {
        let seen = look()?;
        if is_in_doubt(&seen) && self.run(&[&["run-shell", "true"]]).is_ok() { look() } else { Ok(seen) }
    }

    fn list_panes(&self) -> Result<Vec<Pane>> {
        if !self.is_running()? {
            return Ok(Vec::new());
        }
        let parse = |line: &str| match line.splitn(7, ' ').collect::<Vec<_>>()[..] {
            [id, dead, pid, status, active, role, command] if !role.is_empty() => {
                let active_at = active.parse().ok()?;
                Some(Pane { id: id.into(), role: role.into(), active_at, gone: gone(dead, pid, status, command) })
            }
            _ => None,
        };
        match self.run(&[&["list-panes", "-a", "-F", LISTING]]) {
            Ok(listing) => Ok(listing.lines().filter_map(parse).collect()),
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
            None => self.open(root, role)?,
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
        Ok(self.output(tmux)?.trim().to_owned())
    }

    /// Gathers every role's pane into one window.
    pub(crate) fn tile(&self) -> Result<()> {
        let panes = self.panes()?;
        for pair in panes.windows(2) {
            let (last, next) = (&pair[0].id, &pair[1].id);
            self.run(&[&["join-pane", "-d", "-s", next, "-t", last], &["select-layout", "-t", last, "tiled"]])?;
        }
        panes.first().map_or(Ok(()), |first| self.run(&[&["rename-window", "-t", &first.id, "all"]]).map(drop))
    }

    /// For the daemon: shows the swarm's summary in the status line, and each role's state above its pane.
    pub(crate) fn show_status(&self, summary: &str, states: &[(&Pane, String)]) -> Result<()> {
        let (summary, words) = (literal(summary), states.iter().map(|(_, state)| literal(state)).collect::<Vec<_>>());
        let daemon = std::process::id().to_string();
        let mut commands =
            vec![vec!["set-option", "-g", "@summary", &summary], vec!["set-option", "-g", "@daemon", &daemon]];
        commands.extend(
            states
                .iter()
                .zip(&words)
                .map(|((pane, _), state)| vec!["set-option", "-p", "-t", &pane.id, "@state", state]),
        );
        // tmux limits the size of one call.
        commands.chunks(30).try_for_each(|some| self.run(&some.iter().map(Vec::as_slice).collect::<Vec<_>>()).map(drop))
    }

    /// Flashes a message in the status line of everyone who is attached.
    pub(crate) fn announce(&self, message: &str) -> Result<()> {
        let clients = self
            .run(&[&["set-option", "-g", "@notice", &literal(message)], &["list-clients", "-F", "#{client_name}"]])?;
        // -N would make the message swallow keys; without it, the next key clears it and still reaches the agent.
        clients.lines().try_for_each(|client| self.run(&[&["display-message", "-c", client, "#{@notice}"]]).map(drop))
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
        let _ = tmux.exec();
        tmux::missing()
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
        let _ = std::fs::remove_file(self.socket());
        Ok(running)
    }
}
