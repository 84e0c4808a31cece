//! Tasks that pass only some roles.

use crate::fixture::{OP, Swarm};

const ROUTES: &str = "[routes]\nfull = ['a', 'b', 'c', 'd']\nquick = ['b', 'd']\nshort = ['a', 'b']\nsolo = ['c']\n";

#[test]
fn first_next_last_and_rework_count_along_the_route() {
    let swarm = Swarm::team(&["a", "b", "c", "d"], &format!("approve = ['a']\n{ROUTES}"));
    swarm.ctl("task new fix --route QUICK").ok().prints("Created fix for b.");
    swarm.is_idle("a");
    swarm.claims("b", "fix").prints("CARD_TYPE: quick\nTHIS_CARD: next d\nNEXT_ROLE: d");
    swarm.sh("b", "swarm_handoff --to c").blocked("chain").warns("--to d");
    swarm.sh("b", "swarm_handoff --to a --status fail --reason no").blocked("chain").warns("No role before you");
    swarm.works("b", "fix", "fix");
    let last = swarm.claims("d", "fix").prints("THIS_CARD: last; terminal to: a,b,c").prints("You are the last role");
    swarm.sh("d", &last.command_after("SEND_BACK")).ok();
    swarm.passes("b", "fix").prints("REASON: why");
    swarm.passes("d", "fix");
    assert_eq!([&swarm.card("fix")["state"], &swarm.card("fix")["route"]], ["finished", "quick"]);
    swarm.ctl("task show fix").ok().prints("route: b > d (quick)");
    assert!(swarm.read(OP, ".swarmforge/board/tasks.tsv").ends_with("\tquick\n"));

    swarm.refuses(OP, "swarmctl task reopen fix --comment More --to c", "not on the route");
    swarm.ctl("task new alone --route solo").ok();
    swarm.works("c", "alone", "alone");
    swarm.ctl("land").ok().prints("Landed fix").prints("Landed alone");
}

#[test]
fn a_fixer_that_is_off_the_route_gives_way_to_its_first_role_that_needs_no_approval() {
    let swarm = Swarm::team(&["a", "b", "c", "d"], &format!("approve = ['a']\n[land]\nfixer = 'c'\n{ROUTES}"));
    swarm.ctl("task new one --route short --approved").ok();
    swarm.works("a", "one", "README.md");
    swarm.passes("b", "one");
    swarm.commit(OP, "README.md", "the operator's").ok();
    swarm.ctl("land").exits(1).prints("one goes back to b");
}

#[test]
fn the_default_route_stays_with_a_card_and_one_that_has_gone_is_every_role() {
    let swarm = Swarm::team(&["a", "b", "c", "d"], &format!("default_route = 'quick'\n{ROUTES}"));
    swarm.ctl("task new one").ok().prints("for b");
    swarm.settings(&format!("branches = 'task'\ndefault_route = 'full'\n{ROUTES}"));
    swarm.claims("b", "one").prints("NEXT_ROLE: d");
    swarm.settings("branches = 'task'\n");
    swarm.passes("b", "one").prints("NEXT_ROLE: c");
}

#[test]
fn with_role_branches_copies_follow_the_route_the_master_gets_the_commit_and_a_batch_has_one_route() {
    let swarm = Swarm::with(&["a", "b", "c task back-one", "d batch back-all"], ROUTES);
    for (task, route) in [("one", "quick"), ("two", "full"), ("three", "quick")] {
        swarm.ctl(&format!("task new {task} --route {route}")).ok();
    }
    assert!(swarm.has("b", "tasks/one.md") && !swarm.has("a", "tasks/one.md"));
    for task in ["one", "three"] {
        swarm.claims("b", task);
        swarm.commit("b", task, "x").ok();
        swarm.send("b", "d", task).ok();
        if task == "one" {
            swarm.passes("a", "two");
            swarm.ctl("task set two --priority 10").ok();
            swarm.passes("b", "two");
            swarm.ctl("task set two --priority 50").ok();
            swarm.passes("c", "two");
            swarm.sh("b", "ready_for_next && done_with_current").ok().prints("MERGE_ONLY").lacks("THIS_CARD");
        }
    }
    swarm
        .next("d")
        .ok()
        .prints("COUNT: 2\nTASK_NAME: one\nPRIORITY: 50\nCARD_TYPE: quick\nTHIS_CARD: last")
        .lacks("TASK_NAME: two");
    assert!(swarm.read("d", swarm.mail("d", "inbox/in_process")[0].to_str().unwrap()).contains("\ncard_type: quick\n"));
    swarm.hand_on("d").ok();
    swarm.deliver();
    assert_eq!(["one", "two", "three"].map(|task| swarm.lane(task)), ["done", "d", "done"]);
    assert_eq!(swarm.mail("c", "inbox/new").len(), 0);
    swarm.next("a").ok().prints("MERGE_ONLY");
    assert!(swarm.has("a", "three"));
}

#[test]
fn the_last_role_of_a_route_hands_to_nobody_after_it() {
    let swarm = Swarm::with(&["a", "b", "c", "d"], ROUTES);
    swarm.ctl("task new one --route short").ok();
    swarm.passes("a", "one");
    swarm.claims("b", "one");
    swarm.send("b", "c", "one").blocked("chain").warns("Write `to: a`");
}

#[test]
fn a_wrong_route_is_named_with_its_line_and_changes_nothing() {
    let swarm = Swarm::with(&["a", "b", "c", "d"], ROUTES);
    swarm.refuses(OP, "swarmctl task new one --route quik", "Unknown route 'quik' (nearest: 'quick')");
    Swarm::abc("").refuses(OP, "swarmctl task new one --route quick", "under [routes]");
    for (settings, words) in [
        ("[routes]\nx = ['b', 'a']", "line 2: the route 'x' must name each role once, in the roster's order"),
        ("[routes]\nx = ['a', 'a']", "must name each role once"),
        ("[routes]\nx = []", "has no roles"),
        ("[routes]\nx = ['e']", "unknown role 'e'"),
        ("[routes]\nx = ['a']\nX = ['b']", "two routes are named"),
        ("[routes]\n'x\ty' = ['a']", "cannot be a route name"),
        ("default_route = 'y'\n[routes]\nx = ['a']", "line 1: unknown route 'y'"),
        ("flow = 'hierarchy'\n[routes]\nx = ['a']", "routes are for a pipeline"),
    ] {
        swarm.settings(settings);
        swarm.refuses(OP, "swarmctl init", words);
    }
}
