//! Git's paths, which are bytes, as text and back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use bstr::ByteVec;

/// The first character of the last private-use block. A byte that is not UTF-8 is kept as a character of that block.
const RAW_BYTES: u32 = 0x10_ff00;

/// A path as text, from which `path_bytes` recovers every byte.
pub(super) fn path_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(RAW_BYTES + u32::from(*byte))));
    }
    text
}

/// The path that `path_text` made this text from.
pub(super) fn path_bytes(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(RAW_BYTES).map(u8::try_from) {
            Some(Ok(byte)) => bytes.push(byte),
            _ => bytes.push_char(c),
        }
    }
    OsString::from_vec(bytes)
}

/// The fields of output that git separated with NULs.
pub(super) fn split_fields(bytes: &[u8]) -> Vec<String> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(path_text).collect()
}
