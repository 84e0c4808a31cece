//! Reading token counts from the clients' own records. These are private formats, so whatever is not as expected becomes
//! a [`Fault`] and never an error. No word of a conversation is kept.

mod claude;
mod codex;
mod copilot;
mod file;
mod gemini;
mod grok;
mod line;
mod opencode;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub(crate) use file::Fault;
use file::Tail;
use line::Line;

use crate::model::profile::Hooks;
use crate::model::transcript::{ContextSize, Cursor, Request, RequestKind, Transcript};
use crate::text::MIB;

/// The most that the end of a turn waits to have read. More is left to the daemon, the next hook or the next command.
const MAX_AT_TURN_END: u64 = 4 * MIB;

/// When a transcript is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    /// A file may not exist yet, and its last line may be half written.
    Any,
    /// The file must exist.
    TurnEnd,
    /// A later conversation has taken its place, so half a line will stay so.
    Afterwards,
}

/// What a transcript has gained.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) requests: Vec<Request>,
    /// The first thing that could not be read.
    pub(crate) fault: Option<Fault>,
    /// There was too much for this moment.
    pub(crate) is_put_off: bool,
}

/// Where a client keeps the transcript of this session, if it does not tell every hook.
pub(crate) fn usual_place(client: Hooks, session: &str) -> Option<PathBuf> {
    if client == Hooks::Copilot { copilot::transcript(session) } else { None }
}

/// The sizes of context that a client's models have, if it does not record its own. Smallest first.
pub(crate) fn usual_windows(client: Hooks) -> impl Iterator<Item = NonZeroU64> {
    let sizes: &[u64] = match client {
        Hooks::Claude => &[200_000, 1_000_000],
        Hooks::Gemini => &[1_048_576],
        _ => &[],
    };
    sizes.iter().copied().filter_map(NonZeroU64::new)
}

/// Reads on from where the last reading stopped.
pub(crate) fn read_on(transcript: &mut Transcript, moment: Moment, now: Timestamp) -> Reading {
    let mut reader = Reader { client: transcript.client, moment, now, reading: Reading::default() };
    let outcome = if transcript.client == Hooks::Grok {
        grok::read(&transcript.path, &mut transcript.context).map(|requests| reader.reading.requests = requests)
    } else {
        reader.read(&transcript.path, &mut transcript.cursor, Some(&mut transcript.context))
    };
    // A file may be late, hidden from a helper by its sandbox, or cleared away long after its last turn.
    let was_killed = moment == Moment::Afterwards && transcript.is_in_turn;
    match outcome {
        Err(fault) if moment == Moment::TurnEnd || was_killed => reader.reading.fault = Some(fault),
        Err(Fault::Missing) if has_vanished_in_turn(transcript) => reader.reading.fault = Some(Fault::Missing),
        Ok(()) if was_killed && transcript.client == Hooks::Grok => reader.reading.fault = Some(Fault::LacksLastTurn),
        _ => {}
    }
    for path in side_files(transcript) {
        transcript.side_files.entry(path).or_default();
    }
    transcript.side_files.retain(|path, cursor| reader.read(path, cursor, None).is_ok() || cursor.offset > 0);
    reader.reading
}

/// Whether a missing transcript has gone from its folder while it was still growing, and that is news.
fn has_vanished_in_turn(transcript: &Transcript) -> bool {
    let Transcript { is_in_turn, has_counts, trouble, path, .. } = transcript;
    *is_in_turn && *has_counts && trouble.is_none() && path.parent().is_some_and(Path::is_dir)
}

fn side_files(transcript: &Transcript) -> Vec<PathBuf> {
    let folder = match (transcript.client, &transcript.session) {
        (Hooks::Claude, _) => claude::side_folder(&transcript.path),
        (Hooks::Gemini, Some(session)) => gemini::side_folder(&transcript.path, session),
        _ => return Vec::new(),
    };
    if !folder.is_dir() {
        return Vec::new();
    }
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(4)).build().flatten();
    let is_record =
        |path: &PathBuf| [".jsonl", ".jsonl.record"].iter().any(|end| path.to_string_lossy().ends_with(end));
    entries.map(ignore::DirEntry::into_path).filter(is_record).collect()
}

struct Reader {
    client: Hooks,
    moment: Moment,
    now: Timestamp,
    reading: Reading,
}

impl Reader {
    /// Reads a file of JSON lines. `context` is `None` for a side file. It fails only if the file cannot be read at all.
    fn read(&mut self, path: &Path, cursor: &mut Cursor, mut context: Option<&mut ContextSize>) -> Result<(), Fault> {
        let mut tail = Tail::open(path, cursor)?;
        if self.moment == Moment::TurnEnd && tail.unread() > MAX_AT_TURN_END {
            self.reading.is_put_off = true;
            self.reading.fault = self.reading.fault.take().or(tail.fault);
            return Ok(());
        }
        while let Some(bytes) = tail.next_line() {
            let line = Line { bytes: &bytes, path, end: tail.offset(), cursor, context: context.as_deref_mut() };
            match self.parse(line) {
                Ok(Some(request)) if context.is_none() => {
                    self.reading.requests.push(Request { kind: RequestKind::Aside, ..request });
                }
                Ok(request) => self.reading.requests.extend(request),
                Err(_) => tail.note(Fault::UnknownForm),
            }
        }
        if self.moment == Moment::Afterwards {
            tail.give_up_the_rest();
        }
        let fault = tail.stop(cursor, self.now);
        self.reading.fault = self.reading.fault.take().or(fault);
        Ok(())
    }

    fn parse(&self, line: Line) -> serde_json::Result<Option<Request>> {
        match self.client {
            Hooks::Claude => claude::read(line),
            Hooks::Codex => codex::read(line),
            Hooks::Gemini => gemini::read(line),
            Hooks::Copilot => copilot::read(line),
            Hooks::Opencode => opencode::read(line),
            Hooks::Grok | Hooks::None => Ok(None),
        }
    }
}
