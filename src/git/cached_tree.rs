//! The tree that an index stands for, read without decoding its entries, which in a large one is most of a hook's time.
//!
//! `git commit` writes that tree, and notes it in the index, before it runs any hook. See gitformat-index(5).

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use gix::ObjectId;
use gix::hash::Kind;

/// An entry's times, ids, mode and size, which come before its object id and flags.
const STAT_BYTES: usize = 40;
const NAME_LENGTH: u16 = 0x0fff;
const EXTENDED: u16 = 0x4000;

pub(super) struct CachedTree {
    pub(super) id: ObjectId,
    /// The index remembers conflicts that were resolved.
    pub(super) had_conflicts: bool,
}

fn number(bytes: &[u8]) -> Option<usize> {
    u32::from_be_bytes(bytes.try_into().ok()?).try_into().ok()
}

/// `None` if no tree is noted for the whole index, and for the forms of index that this does not read.
pub(super) fn read(index: &Path, hash: Kind) -> Option<CachedTree> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(index).ok()?);
    let mut header = [0; 12];
    file.read_exact(&mut header).ok()?;
    if !header.starts_with(b"DIRC") || !matches!(number(&header[4..8])?, 2 | 3) {
        return None;
    }
    let (count, mut fixed) = (number(&header[8..])?, vec![0; STAT_BYTES + hash.len_in_bytes() + 2]);
    for _ in 0..count {
        file.read_exact(&mut fixed).ok()?;
        let flags = u16::from_be_bytes(*fixed.last_chunk()?);
        let name = Some(flags & NAME_LENGTH).filter(|length| *length < NAME_LENGTH)?;
        let size = fixed.len() + if flags & EXTENDED == 0 { 0 } else { 2 } + usize::from(name);
        // One to eight NULs bring an entry to a multiple of eight bytes.
        file.seek_relative(((size / 8 + 1) * 8 - fixed.len()).try_into().ok()?).ok()?;
    }

    let mut rest = Vec::new();
    file.read_to_end(&mut rest).ok()?;
    let (mut rest, mut id, mut had_conflicts) = (&rest[..rest.len().checked_sub(hash.len_in_bytes())?], None, false);
    while let Some((head, tail)) = rest.split_at_checked(8) {
        let data;
        (data, rest) = tail.split_at_checked(number(&head[4..])?)?;
        match &head[..4] {
            b"TREE" => {
                // The root comes first. Its count is -1 once anything below it has changed.
                let root = data.strip_prefix(format!("\0{count} ").as_bytes())?;
                let start = root.iter().position(|byte| *byte == b'\n')? + 1;
                id = ObjectId::try_from(root.get(start..start + hash.len_in_bytes())?).ok();
            }
            b"REUC" => had_conflicts = true,
            b"link" => return None,
            _ => {}
        }
    }
    Some(CachedTree { id: id?, had_conflicts })
}
