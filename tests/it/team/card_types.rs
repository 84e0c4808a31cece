//! A project in SwarmForge's newer layout, with card types and a waiting card.

use crate::fixture::{HANDOFFS, OP, Swarm};

const ROLES: [&str; 4] = ["specifier", "coder", "cleaner", "architect"];
const CARDS: &str =
    "card component specifier coder cleaner architect\ncard utility coder cleaner\ncard review cleaner architect\n";

/// `tool` is with the cleaner, `part` and the finish of `tidy` are in outboxes, and `later` waits.
fn project() -> Swarm {
    let swarm = Swarm::repo();
    swarm.write(OP, ".git/info/exclude", "/.swarmforge/\n/.worktrees/\n/tmp/\n");
    let place = |role| if role == "specifier" { "master" } else { role };
    let windows = ROLES.map(|role| format!("window {role} codex {}\n", place(role))).concat();
    swarm.commit(OP, "swarmforge/swarmforge.conf", &format!("{CARDS}{windows}")).ok();
    for role in &ROLES[1..] {
        swarm.git(OP, &format!("worktree add -q -b swarmforge-{role} .worktrees/{role}"));
    }
    let row = |role| {
        format!("{role}\t{}\t{}\tswarmforge-{role}\t{role}\tcodex\ttask\n", place(role), swarm.dir(role).display())
    };
    swarm.write(OP, ".swarmforge/roles.tsv", ROLES.map(row).concat());
    swarm.write(
        OP,
        ".swarmforge/routes.tsv",
        "component\tspecifier,coder,cleaner,architect\nutility\tcoder,cleaner\nreview\tcleaner,architect\n",
    );
    let cards = [
        ("tidy", "cleaner", "utility"),
        ("tool", "cleaner", "utility"),
        ("part", "coder", ""),
        ("later", "waiting", "review"),
    ];
    let card = |(name, lane, kind)| {
        format!("{name}\t{lane}\t2026-08-26T22:45:36Z\t2026-08-26T22:45:36Z\tid-{name}\t0\t{kind}\n")
    };
    swarm.write(OP, ".swarmforge/board/tasks.tsv", cards.map(card).concat());
    swarm.write(OP, "tasks/later.md", "# later\n\nType: review\n\nLook it all over.\n");
    for (task, from, to, holder, folder, extra) in [
        ("tidy", "cleaner", "specifier,coder", "cleaner", "outbox", "card_type: utility\nnon-forwarding: true\n"),
        (
            "tool",
            "coder",
            "cleaner",
            "cleaner",
            "inbox/in_process",
            "card_type: utility\nrecipient: cleaner\ndequeued_at: 2026-08-26T22:50:00Z\n",
        ),
        ("part", "coder", "cleaner", "coder", "outbox", ""),
    ] {
        swarm.commit(from, task, task).ok();
        let commit = swarm.git(from, "rev-parse --short=10 HEAD");
        let message = format!(
            "id: 20260826T224536Z_{task}_from_{from}\nfrom: {from}\nto: {to}\npriority: 50\ntype: git_handoff\nrole: {from}\n\
             task_id: id-{task}\ntask: {task}\ncommit: {commit}\nartifacts: {task}\n{extra}created_at: 2026-08-26T22:45:36Z\n\n\
             merge_and_process.sh {from} {commit}\n"
        );
        swarm.write(holder, &format!("{HANDOFFS}/{folder}/50_{task}_from_{from}.handoff"), message);
    }
    swarm
}

/// An agent of SwarmForge's, which takes its recipients from `THIS_CARD`. Returns the task that it has handed on.
fn turn(swarm: &Swarm, role: &str) -> Option<String> {
    let claim = swarm.next(role).ok();
    let task = claim.value("TASK_NAME")?;
    let Some(place) = claim.value("THIS_CARD") else {
        swarm.done(role).ok();
        return turn(swarm, role);
    };
    swarm.commit(role, &format!("{task}-{role}"), "x").ok();
    swarm.send(role, place.rsplit(' ').next().unwrap(), task).ok();
    Some(format!("{task} {}: {role}", claim.value("CARD_TYPE").unwrap()))
}

fn carries_on(swarm: &Swarm) {
    swarm.deliver();
    assert_eq!(
        ["tidy", "tool", "part", "later"].map(|task| swarm.lane(task)),
        ["done", "cleaner", "cleaner", "waiting"]
    );
    assert_eq!(swarm.card("part")["route"], "component");
    assert!(swarm.attention().iter().all(|item| item["kind"] != "stranded"));
    let start = swarm.ctl("status").ok().prints("later is parked").command_after("task start");
    swarm.sh(OP, &start).ok().prints("Started later for cleaner.");
    let mut turns: Vec<_> = (0..4).flat_map(|_| ROLES).filter_map(|role| turn(swarm, role)).collect();
    turns.sort();
    assert_eq!(
        turns,
        [
            "later review: architect",
            "later review: cleaner",
            "part component: architect",
            "part component: cleaner",
            "tool utility: cleaner"
        ]
    );
    for task in ["tidy", "tool", "part", "later"] {
        assert_eq!(swarm.lane(task), "done");
    }
    assert!(["tidy", "tool-cleaner", "part-architect", "later-architect"].iter().all(|file| swarm.has(OP, file)));
}

#[test]
fn it_carries_on_along_its_routes_as_it_is() {
    carries_on(&project());
}

#[test]
fn init_converts_its_card_types_and_says_what_it_leaves_behind() {
    let swarm = project();
    let ran = swarm.ctl("init").ok().prints("the card types as routes (component, utility, review)");
    ran.prints("the lieutenant is not carried over").prints("the bans that SwarmForge ties to the names of card types");
    let settings = swarm.read(OP, ".swarmforge/config.toml");
    assert!(
        settings.contains("default_route = \"component\"") && settings.contains("utility = [\"coder\", \"cleaner\"]"),
        "{settings}"
    );
    assert!(!swarm.has(OP, ".swarmforge/routes.tsv"));
    swarm.settings(&settings.replace("self_audit = true", ""));
    swarm.sh(OP, "git add -A && git commit -qm Convert && swarmctl init").ok().lacks("card types");
    carries_on(&swarm);
}

#[test]
fn a_wrong_card_line_is_named_and_nothing_is_written() {
    let swarm = project();
    swarm.write(OP, "swarmforge/swarmforge.conf", "window a codex a\nwindow b codex b\ncard x b a\n");
    swarm.refuses(OP, "swarmctl init", "line 3: the route 'x' must name each role once");
    assert!(!swarm.has(OP, "roles.tsv"));
}
