//! Scratch projects, and running a program in one.

use std::cell::Cell;
use std::fmt::Write;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The first role, which works in the main checkout.
pub const LEAD: &str = "lead";
/// The role whose commands are timed.
pub const CODER: &str = "coder";
pub const NO_HOOKS: &str = "git -c core.hooksPath=/dev/null";

const SETTINGS: &str = "[role.coder]\nwrites = [\"src/\"]\ndeny_commands = [\"git push\"]\n";
const PREK: &str = "repos:\n- repo: local\n  hooks:\n  - {id: no-op, name: no-op, entry: 'true', language: system}\n";
const LEFTHOOK: &str = "pre-commit:\n  commands:\n    no-op:\n      run: 'true'\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// 100 files and four roles.
    Fresh,
    /// The same with the programs of another build, in the folder that `SWARMFORGE_BENCH_BESIDE` names.
    OtherBuild,
    /// The same after 100,000 messages.
    Aged,
    /// 50,000 files and two roles.
    Large,
    /// Like `Fresh`, and the coder has a task and a transcript of 10 kB.
    ShortTranscript,
    /// One of 100 MB, which has been read up to the present turn.
    LongTranscript,
    /// One of 100 MB that nothing has read yet.
    UnreadTranscript,
    /// 100 files and no swarm, with one hook that does nothing.
    Prek,
    Lefthook,
}

impl Kind {
    /// The hook manager, its configuration file, and what that holds.
    fn manager(self) -> Option<(&'static str, &'static str, &'static str)> {
        match self {
            Self::Prek => Some(("prek", ".pre-commit-config.yaml", PREK)),
            Self::Lefthook => Some(("lefthook", "lefthook.yml", LEFTHOOK)),
            _ => None,
        }
    }

    pub fn transcript_bytes(self) -> Option<usize> {
        match self {
            Self::ShortTranscript => Some(10_000),
            Self::LongTranscript | Self::UnreadTranscript => Some(100_000_000),
            _ => None,
        }
    }

    pub fn has_swarm(self) -> bool {
        self.manager().is_none()
    }

    pub fn missing_program(self) -> Option<&'static str> {
        self.manager().map(|(program, ..)| program).filter(|program| find(self, program).is_none())
    }

    fn programs(self) -> PathBuf {
        match other_build() {
            Some(folder) if self == Self::OtherBuild => folder,
            _ => Path::new(env!("CARGO_BIN_EXE_swarmctl")).with_file_name(""),
        }
    }

    pub fn roles(self) -> &'static [&'static str] {
        if self == Self::Large { &[LEAD, CODER] } else { &[LEAD, CODER, "reviewer", "tester"] }
    }
}

pub fn other_build() -> Option<PathBuf> {
    std::env::var_os("SWARMFORGE_BENCH_BESIDE").map(PathBuf::from)
}

/// Ours, or else one on PATH.
fn find(kind: Kind, program: &str) -> Option<PathBuf> {
    let ours = kind.programs().join(program);
    let path = std::env::var_os("PATH")?;
    [ours].into_iter().chain(std::env::split_paths(&path).map(|dir| dir.join(program))).find(|file| file.is_file())
}

pub struct Project {
    pub kind: Kind,
    home: tempfile::TempDir,
    counter: Cell<usize>,
}

impl Project {
    pub fn new(kind: Kind) -> Self {
        let project = Self { kind, home: tempfile::tempdir().unwrap(), counter: Cell::new(0) };
        let identity = "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n";
        fs::write(project.home.path().join(".gitconfig"), identity).unwrap();
        fs::create_dir(project.idle_hooks()).unwrap();
        for hook in ["pre-commit", "prepare-commit-msg", "post-commit"] {
            fs::write(project.idle_hooks().join(hook), "#!/bin/sh\n").unwrap();
            fs::set_permissions(project.idle_hooks().join(hook), Permissions::from_mode(0o755)).unwrap();
        }
        fs::create_dir(project.dir(LEAD)).unwrap();
        project.run(LEAD, "git init -q -b main");

        let sources = (0..if kind == Kind::Large { 50_000 } else { 100 })
            .map(|n| (format!("src/{}/{}/{n}.txt", n / 1000, n / 20), format!("file {n}\n")));
        let others: String = kind.roles()[1..].iter().map(|role| format!("{role}\t{role}\n")).collect();
        let roster = format!("role\tworktree\n{LEAD}\tmaster\n{others}");
        let set_up = match kind.manager() {
            Some((_, file, contents)) => vec![(file.into(), contents.into())],
            None => vec![("roles.tsv".into(), roster), (".swarmforge/config.toml".into(), SETTINGS.into())],
        };
        let commits = if kind == Kind::Aged { crate::history::COMMITS } else { 1 };
        project.import(sources.chain(set_up), commits);
        match kind.manager() {
            Some((program, ..)) => {
                project.run(LEAD, &format!("{program} install"));
                project.run(LEAD, &format!("git worktree add -q .worktrees/{CODER}"))
            }
            None => project.run(LEAD, "swarmctl init"),
        };
        // Git reads again every file that is as new as its index, to the second.
        if kind == Kind::Large {
            std::thread::sleep(Duration::from_secs(1));
            for role in kind.roles().iter() {
                _ = project.run(role, "git status");
            }
        }
        project
    }

    /// Checks out a branch of so many commits, a minute apart, of which the first adds the files.
    fn import(&self, mut files: impl Iterator<Item = (String, String)>, commits: usize) {
        let mut script = String::new();
        for time in (0..commits).map(|n| 1_700_000_000 + n * 60) {
            writeln!(script, "commit refs/heads/main\ncommitter B <b@example.invalid> {time} +0000\ndata 0").unwrap();
            for (path, contents) in files.by_ref() {
                writeln!(script, "M 644 inline {path}\ndata {}\n{contents}", contents.len()).unwrap();
            }
        }
        time(self.command(LEAD, "git fast-import --quiet").stdin(self.input(&script)), "");
        self.run(LEAD, "git reset -q --hard");
    }

    pub fn dir(&self, role: &str) -> PathBuf {
        let root = self.home.path().join("project");
        if role == LEAD { root } else { root.join(".worktrees").join(role) }
    }

    pub fn idle_hooks(&self) -> PathBuf {
        self.home.path().join("idle-hooks")
    }

    /// A number that this project has not had yet.
    pub fn serial(&self) -> usize {
        self.counter.replace(self.counter.get() + 1)
    }

    pub fn write(&self, role: &str, path: &str, contents: &str) {
        let file = self.dir(role).join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, contents).unwrap();
    }

    pub fn input(&self, text: &str) -> File {
        let file = self.home.path().join("input");
        fs::write(&file, text).and_then(|()| File::open(file)).unwrap()
    }

    /// A line of plain words as the role would run it, with no shell between.
    pub fn command(&self, role: &str, line: &str) -> Command {
        let mut words = line.split(' ');
        let program = words.next().unwrap();
        let mut command = Command::new(find(self.kind, program).unwrap_or_else(|| panic!("{program} is not on PATH")));
        command.args(words).current_dir(self.dir(role)).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        command.env("SWARMFORGE_ROLE", role).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn run(&self, role: &str, line: &str) -> Duration {
        time(&mut self.command(role, line), "")
    }
}

/// From start to exit. The command must succeed and print `expected`, so that no refusal is timed by mistake.
pub fn time(command: &mut Command, expected: &str) -> Duration {
    let start = Instant::now();
    let output = command.output().unwrap();
    let elapsed = start.elapsed();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(expected), "{command:?} should print {expected:?}:\n{said}");
    elapsed
}
