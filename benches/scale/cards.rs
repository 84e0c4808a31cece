//! Many open cards.

use crate::common::{IDLE_AGENT, peak_megabytes};
use crate::fixture::{OP, Swarm, eventually};
use crate::measure::{self, Dashboard, Running, figure, in_both, medians, row, run};

const MESSAGES: usize = 20;
const STATUS: &str = "swarmctl status";

/// So many cards wait for `first`, which is a pool unless the team has three workers. `last` gets the notes.
fn project(workers: usize, cards: usize) -> Swarm {
    let swarm = Swarm::repo();
    swarm.write(OP, "roles.tsv", format!("role\tworkers\nfirst\t{}\nmiddle\t1\nlast\t1\n", workers - 2));
    swarm.settings(&format!("branches = 'task'\nnotify = 'true'\n{IDLE_AGENT}"));
    swarm.sh(OP, "swarmctl init && git add -A && git commit -qm Swarm").ok();
    for number in 0..cards {
        run(&swarm, OP, &format!("swarmctl task new card-{number}"), "");
    }
    swarm.deliver();
    swarm
}

/// The daemon's processor time for each note, with all that it then does: the overview, wakes, and the tmux and git for both.
fn for_each_message(swarms: &[Running; 2]) -> [f64; 2] {
    let mut totals = [0.0; 2];
    for _ in 0..MESSAGES {
        for (running, total) in swarms.iter().zip(&mut totals) {
            let swarm = running.0;
            let (waiting, before) = (swarm.mail("last", "inbox/new").len(), running.time_at_rest());
            swarm.note("middle", "last", &format!("Note {waiting}")).ok();
            eventually("it is delivered", || swarm.mail("last", "inbox/new").len() > waiting);
            *total += running.time_at_rest() - before;
        }
    }
    totals.map(|total| total / MESSAGES as f64)
}

pub fn ten_times() {
    let swarms = [2000, 200].map(|cards| project(3, cards));
    row("2,000 open cards: `status`", "200", in_both(&swarms, OP, STATUS, "tasks under way"));
    row("2,000 open cards: `doctor`", "200", in_both(&swarms, OP, "swarmctl doctor", "every message is in its place"));
    let times = for_each_message(&swarms.each_ref().map(Running::daemon_alone));
    row("2,000 open cards: the daemon, for each message", "200", times);
}

pub fn board() {
    let swarms = [1000, 100].map(|cards| project(3, cards));
    let dashboards = swarms.each_ref().map(Dashboard::start);
    row(
        "1,000 open cards: the board's page",
        "100",
        medians(|_| dashboards.each_ref().map(|one| one.cost("/?", "card-0"))),
    );
    figure("1,000 open cards: the size of that page", &format!("{} kB", dashboards[0].page("/?").len() / 1000));
}

pub fn thirty_workers() {
    let swarms = [2000, 0].map(|cards| project(30, cards));
    let (work, beside) = ("2,000 open cards, 30 workers", "no cards");
    row(&format!("{work}: `status`"), beside, in_both(&swarms, OP, STATUS, "first_28"));
    let times = for_each_message(&swarms.each_ref().map(Running::daemon_alone));
    row(&format!("{work}: the daemon, for each message"), beside, times);

    let running = swarms.each_ref().map(Running::with_panes);
    row(&format!("{work}, in panes: the daemon, for each message"), beside, for_each_message(&running));
    row(&format!("{work}, in panes: `status`"), beside, in_both(&swarms, OP, STATUS, "first_28"));
    drop(running);

    let peak = |line| peak_megabytes(&mut measure::command(&swarms[0], "first", line));
    let claim = peak("ready_for_next");
    swarms[0].commit("first", "work.txt", "work").ok();
    figure(&format!("{work}: a helper's peak memory"), &format!("{:.1} MB", claim.max(peak("swarm_handoff --next"))));
}
