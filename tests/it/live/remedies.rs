//! The commands of the Attention items that come of panes and the daemon, run as printed.

use super::{BRISK, Live};
use crate::fixture::{OP, eventually};

impl Live {
    /// Waits for an item of this kind, and returns its commands.
    fn offers(&self, kind: &str) -> Vec<String> {
        eventually(kind, || !self.items(kind).is_empty());
        self.item(kind).commands
    }

    fn clears(&self, kind: &str) {
        eventually(&format!("{kind} is gone"), || self.items(kind).is_empty());
    }

    /// Runs a command in a terminal of the operator's. Returns the start of a tmux command for that terminal.
    pub(super) fn in_terminal(&self, command: &str) -> String {
        let outer = format!("tmux -u -f /dev/null -S {}/outer", self.sockets.path().display());
        self.sh(OP, &format!("{outer} new-session -d -x 120 -y 30 'unset TMUX; {command}'")).ok();
        eventually("the operator is attached", || !self.tmux("list-clients").is_empty());
        outer
    }
}

#[test]
fn what_has_died_is_started_again_and_nothing_else() {
    let Some(live) = Live::start("") else { return };
    let bystander = live.agent("a").pid();
    live.sh(OP, &format!("kill -KILL {}", live.agent("b").pid())).ok();
    live.run_steps(&live.offers("dead"));
    live.clears("dead");
    live.kill_daemon();
    live.run_steps(&live.offers("dead_daemon"));
    live.clears("dead_daemon");
    assert_eq!(live.agent("a").pid(), bystander);
}

#[test]
fn attaching_as_printed_reaches_the_pane_that_needs_the_operator() {
    for kind in ["dialog", "limited", "missed_wake"] {
        let Some(live) = Live::start(if kind == "missed_wake" { BRISK } else { "" }) else { return };
        match kind {
            "dialog" => live.agent("b").mind().dialog = true,
            "limited" => live.agent("b").mind().transcript.push("You've hit your usage limit.".into()),
            _ => {
                live.agent("b").mind().discards = usize::MAX;
                live.note("a", "b", "hello").ok();
            }
        }
        let terminal = live.in_terminal(&live.offers(kind)[0]);
        live.agent("b").mind().discards = 0;
        live.sh(OP, &format!("{terminal} send-keys go; sleep 0.5; {terminal} send-keys Enter")).ok();
        live.clears(kind);
        assert!(live.agent("a").mind().bytes.is_empty(), "{kind}");
    }
}

#[test]
fn a_restart_as_printed_gets_waiting_mail_claimed() {
    let Some(live) = Live::start(BRISK) else { return };
    live.agent("b").mind().discards = usize::MAX;
    live.note("a", "b", "hello").ok();
    live.sh(OP, &live.offers("missed_wake")[1]).ok();
    eventually("b has started again", || live.agent("b").mind().starts == 2);
    // Its first prompt tells it to.
    assert!(live.agent("b").shell("ready_for_next.sh").status.success());
    live.clears("missed_wake");
}

#[test]
fn a_restart_as_printed_replaces_an_agent_that_a_draft_has_kept() {
    let Some(live) = Live::start(&format!("[role.a]\nsession = 'task'\n{BRISK}stalled_after = '1s'")) else { return };
    live.agent("a").mind().draft = "half a thought".into();
    live.shows("a", "half a thought");
    live.start("a", "t");
    live.hand_on("a").ok();
    live.sh(OP, &live.offers("missed_restart")[1]).ok();
    live.clears("missed_restart");
    eventually("a has started again", || live.agent("a").mind().starts == 2);
}

#[test]
fn somebody_who_only_watches_sees_notices_and_keeps_no_agent_from_waking() {
    let Some(live) = Live::start("") else { return };
    live.settings(&live.read(OP, ".swarmforge/config.toml").replace("notify =", "# notify ="));
    let terminal = live.in_terminal("tmux -S \"$(cat .swarmforge/tmux-socket)\" attach -r");
    live.note("a", "b", "hello").ok();
    live.claims("b");
    live.sh("b", "echo 'Which database?' > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    eventually("the notice shows", || {
        live.sh(OP, &format!("{terminal} capture-pane -p")).out.contains("Which database?")
    });
}

/// This stands in for tmux 3.7, which refuses that command while somebody is attached with `-r`.
#[test]
fn a_wake_needs_no_send_keys() {
    let Some(live) = Live::start("") else { return };
    live.tmux("set-option -s 'command-alias[99]' 'send-keys=no-such-command'");
    live.note("a", "b", "hello").ok();
    live.claims("b");
}
