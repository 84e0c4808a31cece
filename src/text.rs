//! Text from people and agents: decoding it, and keeping it inert wherever it is shown.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use sha2::{Digest, Sha256};

pub(crate) const MIB: u64 = 1 << 20;

/// The first character of the last private-use block. A byte that is not UTF-8 is kept as a character of that block.
const RAW_BYTES: u32 = 0x10_ff00;

/// Decodes a file however an editor or spreadsheet saved it. Every line end becomes `\n`.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let text = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, bom)), _) => encoding.decode_without_bom_handling(&bytes[bom..]).0,
        (None, [1..=127, 0, _, 0, ..]) => UTF_16LE.decode_without_bom_handling(bytes).0,
        (None, [0, 1..=127, 0, _, ..]) => UTF_16BE.decode_without_bom_handling(bytes).0,
        (None, _) => {
            let guess = |stray| WINDOWS_1252.decode_without_bom_handling(stray).0;
            let parts = bytes.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), guess(chunk.invalid())]);
            parts.collect::<String>().into()
        }
    };
    // A second BOM comes of saving a file twice; Ctrl-Z ends a DOS text file.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if !text.contains('\r') {
        return text.to_owned();
    }
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}

/// Like `decode`, for a file that somebody has just handed in. They are told if its encoding is a guess.
pub(crate) fn decode_input(bytes: &[u8], source: &str, say: &dyn Fn(&str)) -> String {
    if let Err(error) = std::str::from_utf8(bytes)
        && !bytes.contains(&0)
    {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        say(&format!(
            "NOTICE: {source} has bytes that are not UTF-8, first in line {line}. They are read as Windows-1252."
        ));
    }
    decode(bytes)
}

/// Whether a terminal would act on this character, or reorder the line around it.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let escaped = |c| raw_byte(c).is_some() || (is_active(c) && !keep(c));
    if !text.contains(escaped) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => out.extend(byte.escape_ascii().map(char::from)),
            None if escaped(c) => out.extend(c.escape_default()),
            None => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Spells out every control character but newline and tab.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    escape(text, |c| c == '\n' || c == '\t')
}

/// Spells out every control character, so that the text fits a header, a cell or a line.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// The text on one line of at most `limit` characters.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(limit).collect();
    let line = one_line(&words.join(" ")).into_owned();
    match line.char_indices().nth(limit) {
        Some(_) => line.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => line,
    }
}

/// Indents every line but the first, so that none can pass for a token.
pub(crate) fn hang(text: &str) -> String {
    text.trim_end().replace('\n', "\n  ")
}

/// The text as one word of a shell command.
pub(crate) fn quote(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./:@+,".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

pub(crate) fn quote_all<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    join(words.into_iter().map(|word| quote(word.as_ref())), " ")
}

pub(crate) fn join<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// `1 file`, `2 files`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `1,234,567`
pub(crate) fn grouped(number: u64) -> String {
    let digits = number.to_string();
    join(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy), ",")
}

/// The candidate closest to a mistyped name.
pub(crate) fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let score = |candidate: &str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
    candidates.into_iter().map(|c| (score(c), c)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, c)| c)
}

/// ` (nearest: 'x')`, or nothing when there is no candidate.
pub(crate) fn suggest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map(|name| format!(" (nearest: '{name}')")).unwrap_or_default()
}

/// The letters of a name, as they are compared.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase)
}

pub(crate) fn same_name(a: &str, b: &str) -> bool {
    folded(a).eq(folded(b))
}

/// SHA-256, in hex.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    faster_hex::hex_string(&Sha256::digest(bytes))
}

/// Whether a character cannot stand in a printed command.
pub(crate) fn is_unprintable(c: char) -> bool {
    is_active(c) || raw_byte(c).is_some()
}

/// The start of a git command for somebody to run in this folder, wherever they stand.
pub(crate) fn git_in(dir: impl AsRef<Path>) -> String {
    format!("git -C {}", quote(&dir.as_ref().to_string_lossy()))
}

/// A path as git on a command line takes it, even if it looks like a pattern or cannot be printed.
pub(crate) fn pathspec(path: &str) -> String {
    let is_pattern = path.contains(['*', '?', '[', '\\']) || path.starts_with(':');
    let word = if is_pattern { format!(":(literal){path}") } else { path.into() };
    if !word.contains(is_unprintable) {
        return quote(&word);
    }
    let bytes = word.chars().flat_map(|c| raw_byte(c).map_or_else(|| c.to_string().into_bytes(), |byte| vec![byte]));
    let spelled = bytes.map(|byte| match byte {
        b'/' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"$(printf '{}')\"", join(spelled, ""))
}

/// What a program printed, without its colours and other terminal codes.
pub(crate) fn plain(output: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(output)).to_string().replace("\r\n", "\n").replace('\r', "\n")
}

/// The character that stands for a byte of a path that is not UTF-8.
pub(crate) fn char_for_raw_byte(byte: u8) -> Option<char> {
    char::from_u32(RAW_BYTES + u32::from(byte))
}

/// The byte that this character stands for, if it is one of those.
pub(crate) fn raw_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(RAW_BYTES)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_decodes_alike() {
        let utf16 = |order: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
        for bytes in [
            "to: rené\n".as_bytes().to_vec(),
            "\u{feff}to: rené\r\n".as_bytes().to_vec(),
            "to: rené\r".as_bytes().to_vec(),
            b"to: ren\xe9\n\x1a".to_vec(),
            utf16(u16::to_le_bytes, "\u{feff}to: rené\r\n"),
            utf16(u16::to_be_bytes, "\u{feff}to: rené\n"),
            utf16(u16::to_le_bytes, "to: rené\n"),
        ] {
            assert_eq!(decode(&bytes), "to: rené\n");
        }
    }

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(inert("a\x1b[2J\tb\n\u{9b}\u{202e}"), "a\\u{1b}[2J\tb\n\\u{9b}\\u{202e}");
        assert_eq!(one_line("a\tb\n"), "a\\tb\\n");
        assert_eq!(excerpt("one\ntwo  three", 8), "one two…");
    }

    #[test]
    fn quoted_words_survive_a_shell() {
        for word in ["plain", "", "two words", "it's", "$(x) `y` \"z\"", "*"] {
            assert_eq!(shlex::split(&quote(word)).unwrap(), [word]);
        }
    }
}
