//! Reading files within a limit, and listing folders.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result, tolerate};
use crate::on_disk::is_absent;
use crate::text::{self, MIB};

/// `None` if the file does not exist. A file over the limit is refused without being read whole.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let Some(file) = open(path)? else { return Ok(None) };
    let found = file.metadata().on("read", path)?;
    if found.file_type().is_fifo() {
        return Err(Error::refused(format!("{} is a pipe (FIFO), not a file", path.display()))
            .hint("Remove it, write a plain file in its place, and run the command again."));
    }
    read_up_to(file, found.len(), limit, path).map(Some)
}

/// Opens a file without waiting, as a pipe that nobody writes to would have it.
pub(super) fn open(path: &Path) -> Result<Option<File>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::open(path, flags, Mode::empty()).map_err(std::io::Error::from) {
        Err(error) if is_absent(&error) => Ok(None),
        opened => Ok(Some(opened.on("read", path)?.into())),
    }
}

fn read_up_to(file: File, size: u64, limit: u64, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).on("read", path)?;
    }
    if size.max(bytes.len() as u64) > limit {
        let limit = if limit >= MIB { format!("{} MiB", limit / MIB) } else { format!("{limit} bytes") };
        return Err(Error::refused(format!("{} is over the limit of {limit}", path.display()))
            .hint("Shorten it (long material can go into a committed file), then run the command again."));
    }
    Ok(bytes)
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    Ok(read(path, limit)?.map(|bytes| text::decode(&bytes)))
}

/// A file that the user named, which may be a pipe that is being written to. `what` says what it is for.
pub(crate) fn read_input(path: &Path, what: &str, limit: u64, say: &dyn Fn(&str)) -> Result<String> {
    let shown = path.display();
    let file = open(path)?.ok_or_else(|| {
        Error::failed(format!("{what} file not found: {shown}")).hint("Write the file, then run the command again.")
    })?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty()).map_err(std::io::Error::from).on("read", path)?;
    let size = file.metadata().on("read", path)?.len();
    let text = text::decode_input(&read_up_to(file, size, limit, path)?, &shown.to_string(), say);
    if text.trim().is_empty() || text.contains('\0') {
        return Err(Error::failed(format!("{what} file {shown} holds no text"))
            .hint("Write the text into it, then run the command again."));
    }
    Ok(text)
}

pub(super) fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| {
        Error::failed(format!("{} is damaged: {cause}", path.display()))
            .hint("Run `swarmctl doctor --fix`, which sets it aside. No message is stored in it.")
    })
}

/// A note that is worth no more than a wake or a second look. One that cannot be read is as good as none.
pub(super) fn read_note<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = tolerate(read(path, 256 * MIB), "read a note")??;
    tolerate(parse_json(path, &bytes), "read a note")
}

pub(super) fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    // Our types hold only strings, numbers and string-keyed maps, which always serialise.
    let mut json = serde_json::to_vec(value).unwrap_or_default();
    json.push(b'\n');
    json
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    File,
    Folder,
    /// A symlink, a pipe or the like.
    Other,
}

/// A folder's entries, in no order. A folder that does not exist is empty.
pub(crate) fn list(dir: &Path) -> Result<Vec<(PathBuf, EntryKind)>> {
    entries(dir)?.collect()
}

/// The same, one at a time.
pub(super) fn entries(dir: &Path) -> Result<impl Iterator<Item = Result<(PathBuf, EntryKind)>> + use<>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if is_absent(&error) => None,
        entries => Some(entries.on("read", dir)?),
    };
    let dir = dir.to_owned();
    Ok(entries.into_iter().flatten().map(move |entry| {
        let entry = entry.on("read", &dir)?;
        let kind = match entry.file_type().on("read", &dir)? {
            found if found.is_file() => EntryKind::File,
            found if found.is_dir() => EntryKind::Folder,
            _ => EntryKind::Other,
        };
        Ok((entry.path(), kind))
    }))
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Resolves symlinks and `..` as far as the path exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    follow(path, &mut 40)
}

/// `links` is how many dangling ones may still be followed, since they can form a loop.
fn follow(path: &Path, links: &mut u32) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == std::path::Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if let Ok(resolved) = real.canonicalize() {
            real = resolved;
        } else if *links > 0
            && let Ok(target) = fs::read_link(&real)
        {
            // A dangling symlink still decides where a write lands.
            *links -= 1;
            real = follow(&real.with_file_name("").join(target), links);
        }
    }
    real
}
