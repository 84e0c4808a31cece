//! `demo --tmux`: the same script, with each role's commands in its pane and the real daemon waking it.
//!
//! A pane runs a stub that shows an input row and notes each line that is submitted. The script waits for that line
//! before a role with mail does anything, and writes the role's commands to the pane's terminal.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anstyle::Style;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::cli::out;
use crate::error::{Error, IoContext, Result, tolerate};
use crate::exec::{self, Program, Running};
use crate::format::roster::DEFAULT_AGENT;
use crate::model::ids::OPERATOR;
use crate::ops::daemon_control::within;
use crate::ops::{programs, swarm};
use crate::store::config::{ROSTER, SETTINGS};
use crate::text;
use crate::views::project::Project;
use crate::views::{mailbox, panes};

const AGENT: &str = "scripted";
/// `$0` is the folder for its notes.
const STUB: &str = r#"trap '' INT; notes="$0/${SWARMFORGE_WORKER:-operator}"; tty > "$notes.tty"
[ -n "$SWARMFORGE_ROLE" ] && printf '> '
while read -r line; do printf '\033]2;Working\007'; : > "$notes.awake"; done"#;
const PATIENCE: Duration = Duration::from_secs(60);
/// The pause before each command, while somebody watches.
const BEAT: Duration = Duration::from_millis(1200);

pub(super) struct Theatre {
    project: Project,
    notes: PathBuf,
    /// The tmux client, until the user detaches.
    audience: RefCell<Option<Running>>,
    interrupted: Arc<AtomicBool>,
}

impl Theatre {
    /// Gives every role of the scratch repository the stub for its agent.
    pub(super) fn cast(root: &Path) -> Result<()> {
        let edit = |name: &str, change: &dyn Fn(String) -> String| {
            let file = root.join(name);
            fs::read_to_string(&file).and_then(|found| fs::write(&file, change(found))).on("write", &file)
        };
        let command = toml::Value::from(vec!["/bin/sh", "-c", STUB, "{root}/.."]);
        edit(ROSTER, &|roster| roster.replace(DEFAULT_AGENT, AGENT))?;
        edit(SETTINGS, &|settings| {
            // A fresh agent would clear the pane that the user is reading.
            let settings = settings.replace("session = \"task\"", "session = \"keep\"");
            format!("notify = \"true\"\n{settings}\n[agent.{AGENT}]\ncommand = {command}\nbusy = \"^Working$\"\n")
        })
    }

    /// `up` starts the swarm. From here on, dropping the theatre stops it.
    pub(super) fn open(root: &Path, up: impl FnOnce() -> Result<String>) -> Result<Self> {
        let theatre = Self {
            project: Project::open(root)?,
            notes: root.with_file_name(""),
            audience: RefCell::default(),
            interrupted: Arc::default(),
        };
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            tolerate(signal_hook::flag::register(signal, theatre.interrupted.clone()), "listen for a signal");
        }
        exec::leave_signals_to_caller(&[SIGINT, SIGTERM, SIGHUP]);
        panes::tmux(&theatre.project.store).check_version()?;
        up()?;
        let tmux = panes::tmux(&theatre.project.store);
        let script = theatre.notes.join("operator.sh");
        fs::write(&script, format!("exec /bin/sh -c {}", text::quote_all([STUB, &theatre.notes.to_string_lossy()])))
            .on("write", &script)?;
        tmux.start(root, OPERATOR, "you", &script)?;
        tmux.tile()?;
        theatre.wait("the operator's pane", || theatre.terminal(OPERATOR).is_some())?;
        if out::is_terminal() && std::io::stdin().is_terminal() {
            let program = programs::path("swarmctl");
            let client = Program::new(&program).arg("attach").current_dir(root).stdin(Stdio::inherit()).spawn();
            theatre.audience.replace(Some(client.on("run", &program)?));
        }
        Ok(theatre)
    }

    pub(super) fn is_watched(&self) -> bool {
        self.audience.borrow_mut().as_mut().is_some_and(|client| !client.has_ended())
    }

    fn terminal(&self, who: &str) -> Option<File> {
        let name = fs::read_to_string(self.notes.join(format!("{who}.tty"))).ok()?;
        File::options().write(true).custom_flags(rustix::fs::OFlags::NOCTTY.bits().cast_signed()).open(name.trim()).ok()
    }

    fn draw(&self, who: &str, bytes: &str) {
        if let Some(mut terminal) = self.terminal(who) {
            tolerate(terminal.write_all(bytes.as_bytes()), "draw in a pane");
        }
    }

    pub(super) fn show(&self, who: &str, style: Style, line: &str) {
        self.draw(who, &format!("{style}{}{style:#}\n", text::inert(line)));
    }

    fn wait(&self, what: &str, condition: impl Fn() -> bool) -> Result<()> {
        let interrupted = || self.interrupted.load(Ordering::Relaxed);
        match within(PATIENCE, || interrupted() || condition()) {
            _ if interrupted() => {
                Err(Error::failed("the demo was interrupted").hint("Run `swarmctl demo --tmux` to see it again."))
            }
            true => Ok(()),
            false => Err(Error::failed(format!("the demo waited in vain for {what}"))
                .hint("Run it again, and leave the panes alone while it plays.")),
        }
    }

    /// Lets `who` run one line. Before it, a role with mail has to be woken; after it, one with no work goes idle.
    pub(super) fn turn<T>(&self, who: &str, line: &str, act: impl FnOnce() -> Result<T>) -> Result<T> {
        self.wait("its turn", || true)?;
        if self.is_watched() {
            std::thread::sleep(BEAT);
        }
        let Ok(worker) = self.project.worker(who) else { return act() };
        let awake = self.notes.join(format!("{who}.awake"));
        if !awake.exists() && mailbox::mail_waits(&self.project, &self.project.mailroom(), worker)? {
            self.wait(&format!("the daemon to wake {who}"), || awake.exists())?;
        }
        let was_awake = awake.exists();
        if !was_awake {
            self.draw(who, "\x1b]2;Working\x07\r\x1b[K");
            fs::write(&awake, "").on("write", &awake)?;
        }
        let outcome = act()?;
        if (line.contains(".sh") && !line.starts_with("git") || !was_awake)
            && self.project.mailroom().claim(worker)?.is_empty()
        {
            fs::remove_file(&awake).on("remove", &awake)?;
            self.draw(who, "\x1b]2;Ready\x07\n> ");
        }
        Ok(outcome)
    }

    /// Waits for the user to leave, and returns how many wakes the daemon gave.
    pub(super) fn close(self) -> usize {
        self.show(OPERATOR, out::GOOD, "\nThe end. Press Ctrl-b d to leave.");
        while self.is_watched() && !self.interrupted.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(100));
        }
        fs::read_to_string(self.project.store.daemon_log()).unwrap_or_default().matches(" woke ").count()
    }
}

impl Drop for Theatre {
    fn drop(&mut self) {
        tolerate(swarm::down(&self.project.store, Some(&self.project), &|_| {}), "stop the demo's swarm");
        if let Some(mut client) = self.audience.take() {
            tolerate(client.wait(), "wait for tmux");
        }
    }
}
