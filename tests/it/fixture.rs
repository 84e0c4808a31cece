//! A scratch project with its own home, and ways to act in it as a role or as the operator.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Acts in ROOT. Any other name acts in that role's worktree.
pub const OP: &str = "operator";
pub const HANDOFFS: &str = ".swarmforge/handoffs";
/// Far longer than any command needs, even on a loaded machine.
pub const TIMEOUT: Duration = Duration::from_secs(300);

/// What a command did. The checks return it, so that they chain.
#[derive(Debug, Clone)]
pub struct Ran {
    pub line: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(line: &str, output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { line: line.into(), code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Runs a command to its end, with empty input. One that hangs is killed, and fails the test.
    pub fn run(line: &str, command: Command) -> Self {
        let started = Instant::now();
        let output = assert_cmd::Command::from_std(command).timeout(TIMEOUT).output().unwrap();
        let ran = Self::of(line, output);
        // The exit code cannot show this, because many tests have a command killed on purpose.
        assert!(started.elapsed() < TIMEOUT, "timed out: {ran:#?}");
        ran
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.out, self.err)
    }

    #[track_caller]
    fn check(self, holds: bool, what: &str) -> Self {
        assert!(
            holds,
            "`{}` should {what}\nexit: {:?}\n--- stdout\n{}--- stderr\n{}",
            self.line, self.code, self.out, self.err
        );
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.code == Some(code);
        self.check(holds, &format!("exit {code}"))
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// On stdout.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.out.contains(text);
        self.check(holds, &format!("print {text:?}"))
    }

    /// On stderr.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        let holds = self.err.contains(text);
        self.check(holds, &format!("warn {text:?}"))
    }

    /// On neither stream.
    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        let holds = !self.all().contains(text);
        self.check(holds, &format!("not say {text:?}"))
    }

    #[track_caller]
    pub fn blocked(self, rule: &str) -> Self {
        let holds = self.code != Some(0);
        self.check(holds, "fail").warns(&format!("BLOCKED {rule}:"))
    }

    /// What follows `TOKEN: ` on the first line of stdout that starts so.
    pub fn value(&self, token: &str) -> Option<&str> {
        self.out.lines().find_map(|line| line.strip_prefix(token)?.strip_prefix(": "))
    }

    /// The printed lines that are commands starting so.
    pub fn commands(&self, start: &str) -> Vec<String> {
        self.all().lines().map(str::trim).filter(|line| line.starts_with(start)).map(String::from).collect()
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

pub struct Swarm {
    folder: tempfile::TempDir,
    pub root: PathBuf,
    /// How far ahead the clock of its programs runs.
    hours_ahead: AtomicU32,
}

/// Where the programs under test are.
pub fn programs() -> &'static Path {
    assert_cmd::cargo::cargo_bin!("swarmctl").parent().unwrap()
}

/// Whether a test that needs this program can run. Under CI a missing one fails the test.
pub fn available(program: &str) -> bool {
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|dir| dir.join(program).is_file());
    assert!(found || std::env::var_os("CI").is_none(), "{program} is missing; .ci/run installs it");
    if !found {
        eprintln!("skipped: {program} is not on PATH");
    }
    found
}

/// Waits for a condition, for long enough that a loaded machine does not matter.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

impl Swarm {
    /// An empty folder named so, beside an empty home.
    pub fn folder(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        fs::create_dir(folder.path().join("home")).unwrap();
        fs::write(folder.path().join("home/.gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n").unwrap();
        Self { folder, root, hours_ahead: AtomicU32::new(0) }
    }

    /// A repository with one commit: `README.md`, `src/lib.rs` and `docs/guide.md`.
    pub fn repo() -> Self {
        Self::folder("project").seeded("git init -q")
    }

    pub fn seeded(self, git_init: &str) -> Self {
        self.sh(OP, git_init).ok();
        self.write(OP, "README.md", "readme\n");
        self.write(OP, "docs/guide.md", "guide\n");
        self.commit(OP, "src/lib.rs", "one\ntwo\nthree\n").ok();
        self
    }

    /// After `swarmctl init --pack`, with its files committed.
    pub fn pack(name: &str) -> Self {
        let swarm = Self::repo();
        swarm.sh(OP, &format!("swarmctl init --pack {name} && git add -A && git commit -qm Swarm")).ok();
        swarm
    }

    /// After `swarmctl init` on a committed roster and settings. Rows are `role [receive [propagation [worktree]]]`.
    pub fn with(rows: &[&str], settings: &str) -> Self {
        Self::repo().init(rows, settings)
    }

    pub fn init(self, rows: &[&str], settings: &str) -> Self {
        let rows: String = rows.iter().map(|row| row.replace(' ', "\t") + "\n").collect();
        self.write(OP, "roles.tsv", format!("role\treceive\tpropagation\tworktree\n{rows}"));
        self.commit(OP, ".swarmforge/config.toml", settings).ok();
        self.sh(OP, "swarmctl init").ok();
        self
    }

    /// The chain a, b, c.
    pub fn abc(settings: &str) -> Self {
        Self::with(&["a", "b", "c"], settings)
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("home")
    }

    /// A role with no worktree of its own name works in ROOT.
    pub fn dir(&self, who: &str) -> PathBuf {
        Some(self.root.join(".worktrees").join(who)).filter(|dir| dir.exists()).unwrap_or(self.root.clone())
    }

    /// A program as `who` would run it, with nothing of the user's environment but PATH.
    /// Spawn it if it is to run beside the test, and otherwise give it to [`Ran::run`].
    pub fn command(&self, who: &str, program: &str) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let ours = [programs().to_owned(), self.root.join(".swarmforge/bin"), self.home().join("tools")];
        let mut command = Command::new(program);
        command.current_dir(self.dir(who)).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited))).unwrap());
        command.env("HOME", self.home()).env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "UTC").env("LANG", "C.UTF-8");
        command.env("SWARMFORGE_TEST_CLOCK_AHEAD", format!("{}h", self.hours_ahead.load(Ordering::Relaxed)));
        if who != OP && self.dir(who) == self.root {
            command.env("SWARMFORGE_ROLE", who);
        }
        command
    }

    /// Puts the clock forward for every program that starts from now on.
    pub fn let_hours_pass(&self, hours: u32) {
        self.hours_ahead.fetch_add(hours, Ordering::Relaxed);
    }

    pub fn sh(&self, who: &str, line: &str) -> Ran {
        let mut shell = self.command(who, "/bin/sh");
        shell.args(["-c", line]);
        Ran::run(&format!("{who}$ {line}"), shell)
    }

    /// `swarmctl` as the operator.
    pub fn ctl(&self, args: &str) -> Ran {
        self.sh(OP, &format!("swarmctl {args}"))
    }

    /// The trimmed output of a git command that must succeed.
    #[track_caller]
    pub fn git(&self, who: &str, args: &str) -> String {
        self.sh(who, &format!("git {args}")).ok().out.trim().to_owned()
    }

    /// Whether the git on PATH is at least 2.`minor`. Under CI it must be, but for the run with the oldest git.
    pub fn has_git(&self, minor: u32) -> bool {
        let version = self.git(OP, "version");
        let is_new = version.split('.').nth(1).unwrap().parse::<u32>().unwrap() >= minor;
        let may_be_old = std::env::var_os("CI").is_none() || std::env::var_os("SWARMFORGE_TEST_OLD_GIT").is_some();
        assert!(is_new || may_be_old, "{version} is older than 2.{minor}");
        if !is_new {
            eprintln!("skipped: {version} is older than 2.{minor}");
        }
        is_new
    }

    pub fn head(&self, who: &str) -> String {
        self.git(who, "rev-parse HEAD")
    }

    pub fn write(&self, who: &str, path: &str, contents: impl AsRef<[u8]>) {
        let file = self.dir(who).join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, who: &str, path: &str) -> String {
        fs::read_to_string(self.dir(who).join(path)).unwrap_or_else(|error| panic!("{who}: {path}: {error}"))
    }

    pub fn has(&self, who: &str, path: &str) -> bool {
        self.dir(who).join(path).exists()
    }

    pub fn settings(&self, settings: &str) {
        self.write(OP, ".swarmforge/config.toml", settings);
    }

    /// Writes a file, and commits all that has changed.
    pub fn commit(&self, who: &str, path: &str, contents: &str) -> Ran {
        self.write(who, path, contents);
        self.sh(who, &format!("git add -A && git commit -qm 'Change {path}'"))
    }

    /// The same with every hook switched off.
    #[track_caller]
    pub fn sneak(&self, who: &str, path: &str, contents: &str) {
        self.write(who, path, contents);
        self.sh(who, &format!("git add -A && git -c core.hooksPath=/dev/null commit -qm 'Sneak {path}'")).ok();
    }

    pub fn send_draft(&self, who: &str, draft: impl AsRef<[u8]>, options: &str) -> Ran {
        self.write(who, "tmp/draft", draft);
        self.sh(who, &format!("swarm_handoff ./tmp/draft {options}"))
    }

    pub fn send_with(&self, who: &str, to: &str, task: &str, options: &str) -> Ran {
        self.send_draft(who, format!("type: git_handoff\nto: {to}\npriority: 50\ntask: {task}\n"), options)
    }

    pub fn send(&self, who: &str, to: &str, task: &str) -> Ran {
        self.send_with(who, to, task, "")
    }

    pub fn note(&self, who: &str, to: &str, message: &str) -> Ran {
        self.send_draft(who, format!("type: note\nto: {to}\npriority: 50\nmessage: {message}\n"), "")
    }

    pub fn next(&self, who: &str) -> Ran {
        self.sh(who, "ready_for_next")
    }

    pub fn done(&self, who: &str) -> Ran {
        self.sh(who, "done_with_current")
    }

    #[track_caller]
    pub fn deliver(&self) {
        self.sh(OP, "handoffd --once").ok();
    }

    /// Makes a card, and has the master claim it.
    #[track_caller]
    pub fn start(&self, master: &str, task: &str) -> Ran {
        self.ctl(&format!("task new {task} --text 'Do {task}'")).ok();
        self.next(master).ok().prints(&format!("TASK_NAME: {task}"))
    }

    /// Commits a file named after the role and the task, hands on, and has the recipient claim it.
    #[track_caller]
    pub fn pass(&self, who: &str, to: &str, task: &str) -> Ran {
        self.commit(who, &format!("{task}-{who}.txt"), &self.head(who)).ok();
        self.send(who, to, task).ok();
        self.next(to).ok()
    }

    /// The message files under a folder such as `inbox/new`, those of batches included, sorted.
    pub fn mail(&self, who: &str, folder: &str) -> Vec<PathBuf> {
        fn walk(dir: &Path) -> Vec<PathBuf> {
            let entries = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
            entries.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
        }
        let mut files = walk(&self.dir(who).join(HANDOFFS).join(folder));
        files.retain(|file| file.extension().is_some_and(|extension| extension == "handoff"));
        files.sort();
        files
    }

    /// The text of the only message in a folder.
    #[track_caller]
    pub fn only(&self, who: &str, folder: &str) -> String {
        let files = self.mail(who, folder);
        assert_eq!(files.len(), 1, "{who}: {folder}: {files:?}");
        fs::read_to_string(&files[0]).unwrap()
    }

    /// The id by which the operator names the role's first claimed message.
    #[track_caller]
    pub fn claimed_id(&self, who: &str) -> String {
        self.mail(who, "inbox/in_process")[0].file_stem().unwrap().display().to_string()
    }

    pub fn status(&self) -> Value {
        self.ctl("status --json").ok().json()
    }

    /// The role's entry in `status --json`.
    pub fn role(&self, role: &str) -> Value {
        self.status()["roles"].as_array().unwrap().iter().find(|entry| entry["role"] == role).unwrap().clone()
    }

    pub fn attention(&self) -> Vec<Value> {
        self.ctl("attention --json").ok().json().as_array().unwrap().clone()
    }

    /// The id of the only Attention item, which must be of this kind.
    #[track_caller]
    pub fn waiting(&self, kind: &str) -> String {
        let items = self.attention();
        assert!(items.len() == 1 && items[0]["kind"] == kind, "expected one {kind}: {items:#?}");
        items[0]["id"].as_str().unwrap().to_owned()
    }

    /// The task's entry in `task list --json`.
    #[track_caller]
    pub fn card(&self, task: &str) -> Value {
        let cards = self.ctl("task list --json").ok().json();
        cards.as_array().unwrap().iter().find(|card| card["name"] == task).expect(task).clone()
    }

    #[track_caller]
    pub fn lane(&self, task: &str) -> String {
        self.card(task)["lane"].as_str().unwrap().to_owned()
    }

    /// The journal's events of one name.
    pub fn events(&self, name: &str) -> Vec<Value> {
        let log = self.ctl("log --json").ok().out;
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["event"] == name)
            .collect()
    }

    /// Runs the git commands that a block printed as its remedy.
    #[track_caller]
    pub fn follow(&self, who: &str, block: &Ran) {
        let commands = block.commands("git ");
        assert!(!commands.is_empty(), "no remedy in {block:?}");
        for command in commands.iter() {
            self.sh(who, command).ok();
        }
    }

    /// Output with this project's path, times and ids made the same on every run.
    pub fn steady(&self, text: &str) -> String {
        let mut text = text.replace(self.root.to_str().unwrap(), "ROOT");
        for (pattern, name) in [
            (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "ISO"),
            (r"\d{8}T\d{12}Z", "FINE"),
            (r"\d{8}T\d{6}Z", "STAMP"),
            (r"\b[0-9a-f]{40}\b", "FULL_SHA"),
            (r"\b[0-9a-f]{10}\b", "SHA"),
            (r"\b[0-9a-f]{12}\.log\b", "DIGEST.log"),
            (r"\bd-[0-9a-f]{8}\b", "DELEGATION"),
            (r"\b\d+\.\ds\b", "N.Ns"),
        ] {
            text = regex::Regex::new(pattern).unwrap().replace_all(&text, name).into_owned();
        }
        text
    }
}
