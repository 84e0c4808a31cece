//! Message files in their folders.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::tx::Tx;
use super::{STATE_DIR, Store, files, steps};
use crate::error::Result;
use crate::format::message::Message;
use crate::text::{self, MIB};
use crate::time;

const SUFFIX: &str = ".handoff";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Folder {
    Outbox,
    Held,
    New,
    InProcess,
    Completed,
    Sent,
    Failed,
    Withdrawn,
}

impl Folder {
    pub(crate) fn of(self, worktree: &Path) -> PathBuf {
        let name = match self {
            Self::Outbox => "outbox",
            Self::Held => "pending_approval",
            Self::New => "inbox/new",
            Self::InProcess => "inbox/in_process",
            Self::Completed => "inbox/completed",
            Self::Sent => "sent",
            Self::Failed => "failed",
            Self::Withdrawn => "withdrawn",
        };
        worktree.join(STATE_DIR).join("handoffs").join(name)
    }
}

/// A message file, read.
#[derive(Clone, Debug)]
pub(crate) struct Mail {
    pub(crate) path: PathBuf,
    /// Empty if the file is broken.
    pub(crate) message: Message,
    /// Why the file is no message.
    pub(crate) broken: Option<String>,
    sha256: String,
}

impl Mail {
    /// `None` if the file has gone.
    pub(crate) fn read(path: &Path) -> Option<Self> {
        let (parsed, sha256) = match files::read(path, 16 * MIB) {
            Ok(bytes) => bytes.map(|bytes| (Message::parse(&text::decode(&bytes)), text::digest(&bytes)))?,
            Err(error) => (Err(error.message()), String::new()),
        };
        Some(Self {
            path: path.to_owned(),
            broken: parsed.as_ref().err().cloned(),
            message: parsed.unwrap_or_default(),
            sha256,
        })
    }

    pub(crate) fn name(&self) -> String {
        files::name_of(&self.path)
    }

    /// The file's name without its suffix.
    pub(crate) fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The `id` header, or else the file's name.
    pub(crate) fn id(&self) -> String {
        self.message.get("id").map_or_else(|| self.stem(), String::from)
    }

    /// The time in a header, or else that of the file.
    pub(crate) fn time(&self, header: &str) -> Option<Timestamp> {
        self.message.time(header).or_else(|| files::modified(&self.path))
    }

    /// The batch folder that it lies in.
    pub(crate) fn batch(&self) -> Option<&Path> {
        self.path.parent().filter(|dir| is_batch(dir))
    }

    pub(super) fn fingerprint(&self) -> String {
        self.message.fingerprint(&self.name())
    }

    /// SwarmForge leaves the reason in the outbox.
    fn reason_files(&self) -> [PathBuf; 2] {
        let name = format!("{}.error", self.name());
        let handoffs = self.path.ancestors().nth(2).unwrap_or(&self.path);
        [self.path.with_file_name(&name), handoffs.join("outbox").join(name)]
    }

    /// Comments by file that SwarmForge's dashboard stored beside a held handoff.
    pub(crate) fn reviews(&self) -> std::collections::BTreeMap<String, String> {
        files::read_json(&self.path.with_extension("reviews.json")).ok().flatten().unwrap_or_default()
    }

    /// Why a message in `failed/` is there.
    pub(crate) fn failure(&self) -> String {
        let stored = self.reason_files().iter().find_map(|file| files::read_text(file, MIB).ok()?);
        stored
            .or_else(|| self.broken.clone())
            .map_or_else(|| "no reason was recorded".into(), |reason| reason.trim().to_owned())
    }
}

pub(super) fn is_batch(dir: &Path) -> bool {
    files::name_of(dir).starts_with("batch_")
}

pub(crate) fn file_name(stem: &str) -> String {
    // Recipients make the name long, and a reason file and a prefix must still fit in 255 bytes.
    format!("{}{SUFFIX}", &stem[..stem.floor_char_boundary(200)])
}

/// The files of the messages in a folder, sorted by name.
pub(crate) fn paths(dir: &Path) -> Result<Vec<PathBuf>> {
    files::list_files(dir, &SUFFIX[1..])
}

/// The messages in a folder, sorted by name.
pub(crate) fn list(dir: &Path) -> Result<Vec<Mail>> {
    Ok(paths(dir)?.iter().filter_map(|path| Mail::read(path)).collect())
}

pub(crate) fn batches(dir: &Path) -> Result<Vec<PathBuf>> {
    Ok(files::list(dir)?
        .into_iter()
        .filter(|(path, kind)| kind.is_dir() && is_batch(path))
        .map(|(path, _)| path)
        .collect())
}

/// The loose messages of a folder, then those of its batches.
pub(crate) fn list_deep(dir: &Path) -> Result<Vec<Mail>> {
    let mut all = list(dir)?;
    for batch in batches(dir)? {
        all.extend(list(&batch)?);
    }
    Ok(all)
}

pub(crate) fn create_inbox(worktree: &Path) -> Result<()> {
    [Folder::New, Folder::InProcess, Folder::Completed]
        .iter()
        .try_for_each(|folder| steps::ensure_dir(&folder.of(worktree)))
}

impl Store {
    pub(super) fn sequence_path(&self) -> PathBuf {
        self.path("handoffs/sequence")
    }

    /// A lock folder that a killed SwarmForge helper left. It means nothing to us.
    pub(crate) fn stale_sequence_lock(&self) -> Option<PathBuf> {
        Some(self.path("handoffs/sequence.lock")).filter(|dir| dir.is_dir())
    }
}

impl Tx<'_> {
    pub(crate) fn next_sequence(&mut self) -> u64 {
        let stored = || std::fs::read_to_string(self.store.sequence_path()).ok()?.trim().parse().ok();
        let next = self.sequence.or_else(stored).unwrap_or(0u64).wrapping_add(1);
        *self.sequence.insert(next)
    }

    /// A path in the folder that replaces nothing. A clash puts the time in front of the name.
    fn vacancy(&self, dir: &Path, name: &str) -> PathBuf {
        let stem = name.strip_suffix(SUFFIX).unwrap_or(name);
        let prefixed = |n| dir.join(file_name(&format!("{}{}_{stem}", time::iso(self.now), "_".repeat(n))));
        [dir.join(name)].into_iter().chain((0..).map(prefixed)).find(|path| !self.is_taken(path)).unwrap_or_default()
    }

    /// A name for a new batch that no earlier one has.
    pub(crate) fn new_batch(&self, worktree: &Path) -> PathBuf {
        let name = |n: u32| format!("batch_{}_{n:06}", time::stamp(self.now));
        let free = |name: &String| {
            [Folder::InProcess, Folder::Completed].iter().all(|f| !self.is_taken(&f.of(worktree).join(name)))
        };
        Folder::InProcess.of(worktree).join((1..).map(name).find(free).unwrap_or_default())
    }

    pub(crate) fn put(&mut self, dir: &Path, name: &str, message: &Message) -> Mail {
        let (path, contents) = (self.vacancy(dir, name), message.render());
        let sha256 = text::digest(&contents);
        self.write(path.clone(), contents);
        Mail { path, message: message.clone(), broken: None, sha256 }
    }

    /// Moves a message and gives it new headers in the same step.
    pub(crate) fn move_as(&mut self, mail: &Mail, dir: &Path, message: &Message) -> Mail {
        let moved = self.put(dir, &mail.name(), message);
        self.remove(&mail.path, &mail.sha256);
        moved
    }

    /// Moves a file as it is, so it serves for a broken one too.
    pub(crate) fn move_to(&mut self, mail: &Mail, dir: &Path) -> PathBuf {
        let path = self.vacancy(dir, &mail.name());
        self.rename(&mail.path, path.clone());
        path
    }

    /// Removes a batch folder once its messages have left. Other files in it would keep it there, so they move out.
    pub(crate) fn remove_batch(&mut self, worktree: &Path, batch: &Path) {
        let messages = paths(batch).unwrap_or_default();
        for (stray, _) in
            files::list(batch).unwrap_or_default().into_iter().filter(|(path, _)| !messages.contains(path))
        {
            self.rename(
                &stray,
                Folder::Withdrawn.of(worktree).join(format!("{}_{}", files::name_of(batch), files::name_of(&stray))),
            );
        }
        self.remove_dir(batch);
    }

    pub(crate) fn rewrite(&mut self, mail: &Mail, message: &Message) {
        self.write(mail.path.clone(), message.render());
    }

    /// Moves a message to ROOT's `failed/`, with the reason beside it.
    pub(crate) fn fail(&mut self, mail: &Mail, reason: &str) -> PathBuf {
        let dir = Folder::Failed.of(&self.store.root);
        let path = match mail.broken {
            Some(_) => self.move_to(mail, &dir),
            None => self.move_as(mail, &dir, &mail.message).path,
        };
        self.write(path.with_added_extension("error"), format!("{reason}\n"));
        path
    }

    /// Drops what belongs to a message that leaves `failed/` or `pending_approval/`.
    pub(crate) fn clear_sidecars(&mut self, mail: &Mail) {
        for file in mail.reason_files().into_iter().chain([mail.path.with_extension("reviews.json")]) {
            self.remove_current(&file);
        }
    }
}
