//! The demo's scratch repository, and running a command in it as a role or as the operator.

use std::path::{Path, PathBuf};

use super::tmux::Theatre;
use crate::cli::out;
use crate::error::{Error, IoContext, Result};
use crate::exec::Program;
use crate::model::ids::OPERATOR;
use crate::model::remedy;
use crate::ops::programs;
use crate::store::config;
use crate::text;

pub(super) type Script = fn(&mut Stage) -> Result<()>;

/// What becomes of the demo's project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Afterwards {
    Keep,
    Remove,
}

pub(super) struct Stage {
    /// First, so that its swarm is stopped before the folder goes.
    theatre: Option<Theatre>,
    _folder: tempfile::TempDir,
    root: PathBuf,
    scenes: usize,
}

impl Stage {
    pub(super) fn new(afterwards: Afterwards) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("swarm-demo-")
            .disable_cleanup(afterwards == Afterwards::Keep)
            .tempdir()
            .on("write in", &std::env::temp_dir())?;
        let root = folder.path().canonicalize().on("read", folder.path())?.join("greeter");
        std::fs::create_dir(&root).on("create", &root)?;
        let stage = Self { theatre: None, _folder: folder, root, scenes: 0 };
        stage.quietly(
            OPERATOR,
            "git init -q -b main && git config user.name Demo && git config user.email demo@example.invalid",
        )?;
        Ok(stage)
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    fn dir(&self, who: &str) -> PathBuf {
        if who == OPERATOR { self.root.clone() } else { self.root.join(".worktrees").join(who) }
    }

    pub(super) fn scene(&mut self, title: &str, story: &str) {
        self.scenes += 1;
        self.show(OPERATOR, out::BOLD, 0, 0, &format!("\n{}. {title}", self.scenes));
        self.show(OPERATOR, out::PLAIN, 3, 3, story);
    }

    /// Starts the swarm, so that the rest of the script plays in its panes.
    pub(super) fn go_live(&mut self) -> Result<()> {
        Theatre::cast(&self.root)?;
        self.quietly(OPERATOR, "git commit -qam 'Use scripted agents'")?;
        self.theatre = Some(Theatre::open(&self.root, || self.run(OPERATOR, "swarmctl up --detach", &["The daemon"]))?);
        Ok(())
    }

    pub(super) fn curtain(&mut self) {
        if let Some(wakes) = self.theatre.take().map(Theatre::close) {
            out::say(&format!("\nThe daemon woke an agent in its tmux pane {}.", text::count(wakes, "time")));
        }
    }

    /// A line in the pane of `who`, and on stdout unless tmux has the terminal.
    fn show(&self, who: &str, style: anstyle::Style, indent: usize, hang: usize, line: &str) {
        if let Some(theatre) = &self.theatre {
            theatre.show(who, style, line);
        }
        if self.theatre.as_ref().is_some_and(Theatre::is_watched) {
            return;
        }
        if hang == 0 || indent + line.chars().count() <= out::width() {
            out::styled(style, &format!("{:indent$}{line}", ""));
        } else {
            out::wrapped(style, indent + line.len() - line.trim_start().len(), hang, line);
        }
    }

    fn in_turn<T>(&self, who: &str, line: &str, act: impl FnOnce() -> Result<T>) -> Result<T> {
        match &self.theatre {
            Some(theatre) => theatre.turn(who, line, act),
            None => act(),
        }
    }

    pub(super) fn write(&self, who: &str, path: &str, contents: &str) -> Result<()> {
        let file = self.dir(who).join(path);
        std::fs::create_dir_all(file.parent().unwrap_or(&file))
            .and_then(|()| std::fs::write(&file, contents))
            .on("write", &file)
    }

    /// Adds lines to the settings, straight after the line `after`.
    pub(super) fn configure(&self, after: &str, lines: &str) -> Result<()> {
        let file = self.root.join(config::SETTINGS);
        let settings = std::fs::read_to_string(&file).on("read", &file)?;
        std::fs::write(&file, settings.replacen(&format!("\n{after}\n"), &format!("\n{after}\n{lines}\n"), 1))
            .on("write", &file)
    }

    /// Runs a shell line, and returns its output. The demo stops if the exit code is not the one in the script.
    fn execute(&self, who: &str, line: &str, code: i32) -> Result<String> {
        let ours = [self.root.join(".swarmforge/bin"), programs::path("swarmctl").with_file_name("")];
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited))).unwrap_or(inherited);
        let mut command = Program::shell(&format!("exec 2>&1; {line}"));
        // Nothing of the user's git set-up applies: no identity is needed, and no hook or signing key is used.
        command.current_dir(self.dir(who)).env_clear();
        command
            .env("PATH", path)
            .env("HOME", &self.root)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("COLUMNS", "75")
            .env("SWARMFORGE_ROLE", who);
        if let Some(folder) = std::env::var_os("TMUX_TMPDIR") {
            command.env("TMUX_TMPDIR", folder);
        }
        let output = command.output().on("run", Path::new("/bin/sh"))?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.code() != Some(code) {
            return Err(Error::failed(format!("the demo stopped at `{line}` ({}):\n{printed}", output.status))
                .hint("Check that `git --version` says 2.39 or later. `swarmctl demo --keep` leaves the repository to look at."));
        }
        Ok(printed)
    }

    pub(super) fn quietly(&self, who: &str, line: &str) -> Result<String> {
        self.in_turn(who, line, || self.execute(who, line, 0))
    }

    /// Runs a line in view. Of its output it shows the lines that start with one of `shown`, or all for none.
    pub(super) fn expect(&self, who: &str, line: &str, code: i32, shown: &[&str]) -> Result<String> {
        self.in_turn(who, line, || self.perform(who, line, code, shown))
    }

    fn perform(&self, who: &str, line: &str, code: i32, shown: &[&str]) -> Result<String> {
        let shorten = |text: &str| text.replace(&text::git_in(self.dir(who)), "git");
        self.show(who, out::COMMAND, 3, 0, &format!("{who}$ {}", shorten(line)));
        let printed = self.execute(who, line, code)?;
        let wanted = |line: &&str| {
            !line.trim().is_empty() && (shown.is_empty() || shown.iter().any(|start| line.starts_with(start)))
        };
        for line in shorten(&printed).lines().filter(wanted) {
            // A message's path says little more than its folder does.
            let line = match line
                .split_once(&*self.root.to_string_lossy())
                .and_then(|(start, path)| Some((start, path.split_once("/handoffs/")?.1)))
            {
                Some((start, path)) => format!("{start}…/{}", remedy::short_id(path)),
                None => line.to_owned(),
            };
            let hang = 7 + line.len() - line.trim_start().len();
            self.show(who, if code == 0 { out::DIM } else { out::WARN }, 5, hang, &line);
        }
        Ok(printed)
    }

    pub(super) fn run(&self, who: &str, line: &str, shown: &[&str]) -> Result<String> {
        self.expect(who, line, 0, shown)
    }

    pub(super) fn commit(&self, who: &str, subject: &str) -> Result<()> {
        self.run(who, &format!("git add -A && git commit -qm {}", text::quote(subject)), &[]).map(drop)
    }

    pub(super) fn claim(&self, who: &str) -> Result<()> {
        self.run(who, "ready_for_next.sh", &["FROM", "TASK_NAME", "NEXT_ROLE", "MERGE_ONLY", "DEPTH", "COUNT"])
            .map(drop)
    }

    pub(super) fn hand_on(&self, who: &str, to: &str, task: &str, options: &str) -> Result<()> {
        self.write(who, "tmp/handoff.txt", &format!("type: git_handoff\nto: {to}\npriority: 50\ntask: {task}\n"))?;
        self.run(
            who,
            format!("swarm_handoff.sh ./tmp/handoff.txt {options}").trim_end(),
            &["HANDOFF", "HELD", "Running"],
        )
        .map(drop)
    }

    /// The first line of some output that is a command starting so.
    pub(super) fn printed_command<'o>(output: &'o str, start: &str) -> Result<&'o str> {
        let found = output.lines().map(str::trim).find(|line| line.starts_with(start));
        found.ok_or_else(|| {
            Error::failed(format!("the demo expected a `{start}` command in:\n{output}"))
                .hint("Run `swarmctl demo --keep`, and look around.")
        })
    }
}
