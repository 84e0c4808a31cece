//! Putting one fixed line into an idle agent's input box and submitting it, or leaving the pane alone.
//!
//! The line is pasted and never typed, because a typed space answers a dialog. Enter follows only once the line has
//! been seen in the box, because clients take an Enter that arrives with the text for a part of it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::client::{Client, Look, Sight};
use super::tmux::Tmux;
use crate::error::Result;

const POLL: Duration = Duration::from_millis(50);
const ECHO_LIMIT: Duration = Duration::from_secs(5);
/// The pause before each Enter. The later ones are for a client that swallowed the first.
const PAUSES: [Duration; 3] = [Duration::from_millis(300), Duration::from_secs(1), Duration::from_secs(2)];
const SUBMIT_LIMIT: Duration = Duration::from_secs(2);
/// How long the screen must stand still when the profile cannot tell a running turn.
const STILL: Duration = Duration::from_secs(2);
/// How long a client may look idle between a turn and the one that continues it.
const BETWEEN_TURNS: Duration = Duration::from_millis(400);

/// Why an agent is woken. No line holds a sender's words, and none holds a character that opens a client's menu.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Mail,
    /// An answer, feedback or chat. Agents ignore the mail line while they hold a task.
    News,
    Reminder,
}

impl Call {
    const ALL: [Self; 3] = [Self::Mail, Self::News, Self::Reminder];

    pub(crate) fn line(self) -> &'static str {
        match self {
            Self::Mail => "You have new handoff mail. If idle, run ready_for_next.sh.",
            Self::News => "A message for you is waiting. Run ready_for_next.sh now, even with a task.",
            Self::Reminder => "You still hold a task. Run ready_for_next.sh, then finish it and hand it on.",
        }
    }
}

/// How an attempt to wake an agent ended.
#[derive(Debug)]
pub(crate) enum WakeResult {
    /// The line left the box. Only a claim shows that the agent acted on it.
    Submitted,
    /// The pane was not fit for it.
    Deferred(Sight),
    /// The paste never showed. It may yet, so there must be no other until the screen differs from this fingerprint.
    NoEcho(String),
    /// The line stays in the box, whatever is pressed.
    Stuck,
}

impl Look {
    /// Whether the box is empty, or holds nothing but an earlier wake line.
    pub(crate) fn can_wake(&self) -> bool {
        self.sight == Sight::Ready || self.waiting_line().is_some()
    }

    fn waiting_line(&self) -> Option<&'static str> {
        Call::ALL.map(Call::line).into_iter().find(|line| self.sight == Sight::Draft && self.holds(line))
    }

    /// Takes a busy marker for one that a failed turn left behind.
    pub(crate) fn without_marker(mut self) -> Self {
        if self.sight == Sight::Busy {
            self.sight = if self.typed.as_deref() == Some("") { Sight::Ready } else { Sight::Draft };
        }
        self
    }
}

/// How a wait for the screen ended.
enum Waited {
    Seen,
    /// The time ran out, and this was the last look.
    InVain(Look),
}

/// Wakes the agent in one pane.
pub(crate) struct Waker<'a> {
    pub(crate) tmux: &'a Tmux,
    pub(crate) pane: &'a str,
    pub(crate) client: &'a Client,
    /// The busy marker has stood on a still screen for so long that it no longer counts.
    pub(crate) marker_expired: bool,
}

impl Waker<'_> {
    pub(crate) fn wake(&self, call: Call) -> Result<WakeResult> {
        let mut look = self.look()?;
        if look.sight == Sight::Ready && !self.client.shows_turns() {
            if let Waited::Seen = self.wait(STILL, |later| later.fingerprint != look.fingerprint)? {
                return Ok(WakeResult::Deferred(Sight::Busy));
            }
            look = self.look()?;
        }
        if look.sight == Sight::Ready && self.client.pauses_between_turns {
            sleep(BETWEEN_TURNS);
            look = self.look()?;
        }
        if let Some(line) = look.waiting_line() {
            return self.submit(line);
        }
        if look.sight != Sight::Ready {
            return Ok(WakeResult::Deferred(look.sight));
        }
        let line = call.line();
        let buffer = format!("wake{}", self.pane);
        self.guarded(&format!(
            "set-buffer -b '{buffer}' '{line}' ; paste-buffer -p -d -b '{buffer}' -t '{}'",
            self.pane
        ))?;
        match self.wait(ECHO_LIMIT, |look| look.holds(line))? {
            Waited::Seen => self.submit(line),
            Waited::InVain(last) if last.sight == Sight::Ready => Ok(WakeResult::NoEcho(last.fingerprint)),
            Waited::InVain(last) => Ok(WakeResult::Deferred(last.sight)),
        }
    }

    fn submit(&self, line: &str) -> Result<WakeResult> {
        // A plain paste turns this line end into the byte of the Enter key. From 3.7 on, tmux refuses `send-keys` while
        // somebody watches with `attach -r`.
        let enter = format!("set-buffer -b 'enter{0}' \"\\n\" ; paste-buffer -d -b 'enter{0}' -t '{0}'", self.pane);
        for (presses, pause) in PAUSES.into_iter().enumerate() {
            sleep(pause);
            let look = self.look()?;
            if look.waiting_line() != Some(line) {
                let late = presses > 0 && !look.holds(line);
                return Ok(if late { WakeResult::Submitted } else { WakeResult::Deferred(look.sight) });
            }
            self.guarded(&enter)?;
            if let Waited::Seen = self.wait(SUBMIT_LIMIT, |look| !look.holds(line))? {
                return Ok(WakeResult::Submitted);
            }
        }
        Ok(WakeResult::Stuck)
    }

    /// Runs a command unless the pane is barred. The server checks that, so nothing comes between check and keys.
    fn guarded(&self, command: &str) -> Result<()> {
        let open = "#{==:#{pane_in_mode}#{pane_synchronized}#{pane_dead},000}";
        self.tmux.run(&[&["if-shell", "-F", "-t", self.pane, open, command]])?;
        Ok(())
    }

    fn look(&self) -> Result<Look> {
        let look = self.client.look(self.tmux, self.pane)?;
        Ok(if self.marker_expired { look.without_marker() } else { look })
    }

    /// Looks until `wanted` holds, or the time is up.
    fn wait(&self, limit: Duration, wanted: impl Fn(&Look) -> bool) -> Result<Waited> {
        let deadline = Instant::now() + limit;
        loop {
            sleep(POLL);
            let look = self.look()?;
            if wanted(&look) {
                return Ok(Waited::Seen);
            }
            if Instant::now() >= deadline {
                return Ok(Waited::InVain(look));
            }
        }
    }
}
