//! Git's paths, which are bytes, as text and back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use bstr::ByteVec;

use super::Repo;
use crate::atomic;
use crate::error::tolerate;
use crate::text;

/// The most paths that a printed command names one by one.
const MAX_PRINTED: usize = 50;

/// A path as text, from which `path_bytes` recovers every byte.
pub(super) fn path_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| text::char_for_raw_byte(*byte)));
    }
    text
}

/// The path that `path_text` made this text from.
pub(super) fn path_bytes(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match text::raw_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.push_char(c),
        }
    }
    OsString::from_vec(bytes)
}

/// The fields of output that git separated with NULs.
pub(super) fn split_fields(bytes: &[u8]) -> Vec<String> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(path_text).collect()
}

impl Repo {
    /// The end of a git command for somebody to run here, which names these paths. Many go into a file in `tmp/`.
    pub(crate) fn path_arguments(&self, paths: &[&str]) -> String {
        // A shell drops the line end from the end of a word that it has to spell out.
        if paths.len() > MAX_PRINTED || paths.iter().any(|path| path.ends_with('\n')) {
            let listed: String = paths.iter().flat_map(|path| [":(literal)", path, "\0"]).collect();
            let file = self.dir().join(format!("tmp/paths-{}", &text::digest(&listed)[..12]));
            if tolerate(atomic::write(&file, path_bytes(&listed).into_vec()), "write a list of paths").is_some() {
                return format!("--pathspec-file-nul --pathspec-from-file={}", text::quote(&file.to_string_lossy()));
            }
        }
        format!("-- {}", text::join(paths.iter().map(|path| text::pathspec(path)), " "))
    }
}
