//! Printing. All text passes through here, so nothing that an agent wrote reaches a terminal as an escape.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::error::{Error, tolerate};
use crate::{text, time};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARN: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const COMMAND: Style = AnsiColor::Cyan.on_default();

static CLOSED: AtomicBool = AtomicBool::new(false);
static FAILED: AtomicBool = AtomicBool::new(false);

/// For text that we generated ourselves. A failure stops the printing, never the work that is under way.
pub(super) fn raw(bytes: impl AsRef<[u8]>) {
    let mut stdout = std::io::stdout().lock();
    if let Err(error) = stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush())
        && !CLOSED.swap(true, Ordering::Relaxed)
        && error.kind() != ErrorKind::BrokenPipe
    {
        FAILED.store(true, Ordering::Relaxed);
        note(&format!(
            "error: could not write the output: {error}\nNext: run the command again with its output elsewhere."
        ));
    }
}

/// Whether the reader has gone.
pub(super) fn is_closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}

pub(super) fn has_failed() -> bool {
    FAILED.load(Ordering::Relaxed)
}

/// A line, or several, on stdout.
pub(super) fn say(text: &str) {
    raw(format!("{}\n", text::inert(text)));
}

/// The same in a style, which shows only on a terminal and without `NO_COLOR`.
pub(super) fn styled(style: Style, text: &str) {
    if style == PLAIN || anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
        return say(text);
    }
    raw(format!("{style}{}{style:#}\n", text::inert(text)));
}

/// Some text under a heading.
pub(super) fn section(title: &str, body: &str) {
    styled(BOLD, &format!("\n{title}"));
    say(body.trim_end());
}

/// A unified diff, in colour on a terminal.
pub(super) fn diff(diff: &str) {
    let styles = [("diff ", BOLD), ("+", GOOD), ("-", BAD), ("@@", COMMAND)];
    for line in diff.lines() {
        styled(styles.iter().find(|(start, _)| line.starts_with(start)).map_or(PLAIN, |(_, style)| *style), line);
    }
}

/// A line, or several, on stderr.
pub(super) fn note(text: &str) {
    // There is nowhere left to report a failure of this.
    let _unreported = std::io::stderr().write_all(format!("{}\n", text::inert(text)).as_bytes());
}

fn print_json(json: serde_json::Result<String>) {
    // JSON escapes only the first 32 control characters.
    let escape = |c: char| if text::is_active(c) && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    match json {
        Ok(json) if json.is_ascii() && !json.contains('\x7f') => raw(json + "\n"),
        Ok(json) => raw(json.chars().map(escape).collect::<String>() + "\n"),
        Err(error) => {
            FAILED.store(true, Ordering::Relaxed);
            note(&format!("error: this cannot be shown as JSON: {error}\nNext: run the command without --json."));
        }
    }
}

pub(super) fn json(value: &impl serde::Serialize) {
    print_json(serde_json::to_string_pretty(value));
}

pub(super) fn json_line(value: &impl serde::Serialize) {
    print_json(serde_json::to_string(value));
}

/// Prints an error, and returns its exit code.
pub(super) fn report(error: &Error) -> u8 {
    let label = if error.cause.has_token() { "" } else { "error: " };
    note(&format!("{label}{error}"));
    error.exit_code()
}

/// Prints the help, the version or a usage error. Returns 0, or `code` for an error.
pub(super) fn usage(error: &clap::Error, code: u8) -> u8 {
    if error.use_stderr() {
        note(error.render().to_string().trim_end());
        return code;
    }
    tolerate(error.print(), "print the help");
    0
}

pub(super) fn is_terminal() -> bool {
    std::io::stdout().is_terminal()
}

/// The terminal's columns, or 80.
pub(super) fn width() -> usize {
    let terminal = rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| usize::from(size.ws_col));
    terminal.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).filter(|columns| *columns >= 20).unwrap_or(80)
}

/// Prose, broken to fit. Lines after the first are indented by `hang`.
pub(super) fn wrapped(style: Style, indent: usize, hang: usize, prose: &str) {
    let width = width();
    let mut lines = Vec::new();
    let mut line = " ".repeat(indent);
    for (index, word) in text::inert(prose).split_whitespace().enumerate() {
        if index > 0 && line.width() + 1 + word.width() > width {
            lines.push(std::mem::replace(&mut line, " ".repeat(hang)));
        } else if index > 0 {
            line.push(' ');
        }
        for c in word.chars() {
            if line.width() + c.width().unwrap_or(0) > width {
                lines.push(std::mem::replace(&mut line, " ".repeat(hang)));
            }
            line.push(c);
        }
    }
    lines.push(line);
    styled(style, &lines.join("\n"));
}

/// How long ago, or nothing.
pub(super) fn age(since: Option<Timestamp>, now: Timestamp) -> String {
    since.map(|since| time::age(time::since(since, now))).unwrap_or_default()
}

/// For a command that waits in silence, and so would not learn from a write that its reader has gone.
pub(super) fn has_no_reader() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdout = std::io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    is_closed()
        || (poll(&mut watched, Some(&Timespec::default())).is_ok()
            && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP))
}
