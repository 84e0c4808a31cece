//! Git's paths, which are bytes, as text and back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use bstr::ByteVec;

use crate::text;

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
