//! A scripted terminal agent, with the faults of the real ones.
//!
//! The pane runs a stub that notes its terminal and sleeps. A thread of the test plays the agent on that terminal, so
//! a test can set its mood and read every byte that it was sent, and no program has to be built or installed.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rustix::termios::{self, OptionalActions, SpecialCodeIndex};

/// Its first argument is the folder for its notes.
pub const STUB: &str = r#"notes="$1/$SWARMFORGE_WORKER"; shift
export -p > "$notes.env"; printf '%s\0' "$@" > "$notes.args"; echo "$$ $(tty)" > "$notes.new"; mv "$notes.new" "$notes.tty"
exec sleep 900
"#;
const PASTE: (&str, &str) = ("\x1b[200~", "\x1b[201~");

#[derive(Default)]
pub struct Mind {
    /// What stands above the input box.
    pub transcript: Vec<String>,
    pub draft: String,
    /// A dim suggestion in the empty box.
    pub suggestion: String,
    pub busy: bool,
    /// Whether the busy marker spins. One that a failed turn left behind does not.
    pub spinning: bool,
    /// Any typed key answers it. A paste does not.
    pub dialog: bool,
    /// It neither reads nor draws.
    pub frozen: bool,
    /// It freezes for this long when the next paste arrives, before it shows it.
    pub freezes_on_paste: Duration,
    /// A dialog opens as soon as a paste shows.
    pub asks_on_paste: bool,
    /// How many prompts it takes in and does nothing about.
    pub discards: usize,
    /// How many presses of Enter it loses.
    pub loses_enters: usize,
    /// What it runs for a prompt.
    pub reaction: String,

    pub bytes: Vec<u8>,
    pub prompts: Vec<String>,
    pub outputs: Vec<String>,
    pub dialogs_answered: usize,
    pub starts: usize,
    unread: String,
    last_text: Option<Instant>,
}

pub struct Agent {
    mind: Arc<Mutex<Mind>>,
    notes: PathBuf,
}

impl Agent {
    pub fn new(folder: &Path, role: &str) -> Self {
        let mind = Arc::new(Mutex::new(Mind { reaction: "ready_for_next.sh".into(), ..Mind::default() }));
        let (weak, notes) = (Arc::downgrade(&mind), folder.join(role));
        let agent = Self { mind, notes: notes.clone() };
        thread::spawn(move || live(&weak, &notes));
        agent
    }

    pub fn mind(&self) -> MutexGuard<'_, Mind> {
        self.mind.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn prompts(&self) -> Vec<String> {
        self.mind().prompts.clone()
    }

    pub fn pastes(&self) -> usize {
        String::from_utf8_lossy(&self.mind().bytes).matches(PASTE.0).count()
    }

    pub fn pid(&self) -> String {
        fs::read_to_string(self.notes.with_extension("tty")).unwrap().split(' ').next().unwrap().to_owned()
    }

    pub fn args(&self) -> Vec<String> {
        fs::read_to_string(self.notes.with_extension("args"))
            .unwrap()
            .split_terminator('\0')
            .map(String::from)
            .collect()
    }

    /// Runs a line as the agent would: in its folder, with the environment that it was started with.
    pub fn shell(&self, line: &str) -> Output {
        shell(&self.notes, line)
    }
}

fn shell(notes: &Path, line: &str) -> Output {
    let script = format!(". \"$0\"; cd \"$PWD\" && {line}");
    Command::new("/bin/sh").env_clear().args(["-c", &script]).arg(notes.with_extension("env")).output().unwrap()
}

fn open(stub: &str) -> Option<File> {
    let no_control = rustix::fs::OFlags::NOCTTY.bits() as i32;
    let mut tty =
        File::options().read(true).write(true).custom_flags(no_control).open(stub.split_whitespace().nth(1)?).ok()?;
    let mut mode = termios::tcgetattr(&tty).ok()?;
    mode.make_raw();
    mode.special_codes[SpecialCodeIndex::VMIN] = 0;
    mode.special_codes[SpecialCodeIndex::VTIME] = 0;
    termios::tcsetattr(&tty, OptionalActions::Now, &mode).ok()?;
    tty.write_all(b"\x1b[?2004h").ok().map(|()| tty)
}

fn live(mind: &Weak<Mutex<Mind>>, notes: &Path) {
    let (mut stub, mut tty, mut drawn) = (String::new(), None, String::new());
    for tick in 0_usize.. {
        thread::sleep(Duration::from_millis(20));
        let Some(shared) = mind.upgrade() else { return };
        let mind = || shared.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let noted = fs::read_to_string(notes.with_extension("tty")).unwrap_or_default();
        if noted != stub {
            (tty, stub, drawn) = (open(&noted), noted, String::new());
            mind().starts += 1;
        }
        let Some(tty) = tty.as_mut().filter(|_| !mind().frozen) else { continue };
        let mut bytes = Vec::new();
        let _ = tty.read_to_end(&mut bytes);
        if !bytes.is_empty() {
            let freeze = std::mem::take(&mut mind().freezes_on_paste);
            thread::sleep(freeze);
            let _ = tty.read_to_end(&mut bytes);
        }
        let reaction = mind().hear(&bytes);
        let picture = mind().picture(tick, reaction.is_some());
        if picture != drawn && tty.write_all(picture.as_bytes()).is_ok() {
            drawn = picture;
        }
        if let Some(line) = reaction {
            let output = shell(notes, &line);
            mind().outputs.push(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned());
        }
    }
}

impl Mind {
    /// Takes in one read, and returns what to run if a prompt was submitted.
    fn hear(&mut self, bytes: &[u8]) -> Option<String> {
        self.bytes.extend(bytes);
        self.unread += &String::from_utf8_lossy(bytes);
        let mut reaction = None;
        while let Some(key) = self.unread.chars().next() {
            if let Some(rest) = self.unread.strip_prefix(PASTE.0) {
                let Some((text, rest)) = rest.split_once(PASTE.1) else { break };
                if !self.dialog {
                    self.draft += text;
                    self.last_text = Some(Instant::now());
                }
                self.dialog |= std::mem::take(&mut self.asks_on_paste);
                self.unread = rest.to_owned();
                continue;
            }
            self.unread.remove(0);
            match key {
                _ if self.dialog => (self.dialog, self.dialogs_answered) = (false, self.dialogs_answered + 1),
                // As in Codex and Claude Code, an Enter on the heels of text is taken for a part of it.
                '\r' if self.last_text.is_some_and(|at| at.elapsed() < Duration::from_millis(150)) => {
                    self.draft.push('\n');
                }
                '\r' if self.loses_enters > 0 => self.loses_enters -= 1,
                '\r' if self.draft.is_empty() => {}
                '\r' => {
                    let prompt = std::mem::take(&mut self.draft);
                    self.transcript.extend([format!("> {prompt}"), "ok".into()]);
                    self.prompts.push(prompt);
                    reaction = (self.discards == 0).then(|| self.reaction.clone());
                    self.discards = self.discards.saturating_sub(1);
                }
                _ => {
                    self.draft.push(key);
                    self.last_text = Some(Instant::now());
                }
            }
        }
        reaction
    }

    /// The empty box stays on screen during a turn and under a dialog, so that it proves nothing.
    fn picture(&self, tick: usize, reacting: bool) -> String {
        let title = match () {
            () if self.dialog => "Action Required".into(),
            () if self.spinning => format!("Working {}", tick / 5),
            () if self.busy || reacting => "Working".into(),
            () => String::from("Ready"),
        };
        let above = self.transcript[self.transcript.len().saturating_sub(4)..].join("\n");
        let question = if self.dialog { "Allow `rm -r build`?\n" } else { "" };
        let hint =
            if self.draft.is_empty() { format!("\x1b7\x1b[2m{}\x1b[0m\x1b8", self.suggestion) } else { String::new() };
        format!("\x1b]2;{title}\x07\x1b[H\x1b[J{above}\n{question}\n> {}{hint}", self.draft).replace('\n', "\r\n")
    }
}
