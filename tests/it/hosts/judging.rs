//! The hub judges each result again, whatever its host has let through.

use super::Pair;
use crate::fixture::{OP, available, eventually};

/// Lets the host send with rules of its own. The hub's come back with its next orders.
fn with_rules_off(pair: &mut Pair, act: impl FnOnce(&Pair)) {
    pair.host.kill();
    let charter = pair.host.read(OP, ".swarmforge/cluster/charter.json");
    let lax = charter.replace("writes = ['docs/']", "").replace("approve = ['a']", "approve = []");
    assert_ne!(lax, charter);
    pair.host.write(OP, ".swarmforge/cluster/charter.json", lax);
    act(pair);
    pair.host.run();
}

fn breaks_the_rule(pair: &Pair) {
    pair.host.commit("a", "docs/good.md", "good").ok();
    pair.host.commit("a", "src/lib.rs", "not allowed").ok();
    pair.host.hand_on("a").ok();
}

#[test]
fn a_refused_result_returns_to_its_role_and_can_be_mended() {
    let Some(mut pair) = Pair::start("[role.a]\nwrites = ['docs/']\n") else { return };
    pair.hub.makes("t");
    pair.host.receives("a", "t");
    with_rules_off(&mut pair, breaks_the_rule);
    let Pair { hub, host, .. } = &pair;
    let again = host.receives("a", "t").prints("REASON: the hub has refused the last result: BLOCKED writes");
    assert!(hub.mail("b", "inbox/new").is_empty() && !host.has("a", "docs/good.md"));
    assert_eq!(hub.git(OP, "for-each-ref --format='%(subject)' refs/swarmforge/refused/t"), "Change src/lib.rs");

    let way_on = &again.out[again.out.find("git reset --hard").unwrap()..];
    host.sh("a", way_on.lines().next().unwrap()).ok();
    host.hand_on("a").blocked("writes");
    host.sh("a", "git reset -q --hard HEAD~").ok();
    host.hand_on("a").ok();
    hub.hears("b", "TASK_NAME: t").lacks("REASON:");
    assert!(hub.has("b", "docs/good.md"));
    assert_eq!(hub.read("b", "src/lib.rs"), "one\ntwo\nthree\n");
}

#[test]
fn the_third_refusal_in_a_row_goes_to_the_operator() {
    let Some(mut pair) = Pair::start("[role.a]\nwrites = ['docs/']\n") else { return };
    pair.hub.makes("t");
    for _ in 0..3 {
        pair.host.receives("a", "t");
        with_rules_off(&mut pair, breaks_the_rule);
    }
    let item = pair.hub.shows("failed_mail");
    assert!(item["summary"].to_string().contains("the hub refuses what a@one sends"), "{item}");
    pair.hub.sh(OP, item["commands"][0].as_str().unwrap()).ok();
    pair.host.does("a", "t", "docs/good.md");
    pair.hub.hears("b", "TASK_NAME: t");
}

#[test]
fn a_host_cannot_pass_an_approval_or_run_the_operators_commands() {
    let Some(mut pair) = Pair::start("approve = ['a']\n") else { return };
    pair.hub.makes("t");
    pair.host.receives("a", "t");
    with_rules_off(&mut pair, |pair| drop(pair.host.hand_on("a").ok().lacks("HELD")));
    let Pair { hub, host, .. } = &pair;
    hub.shows("approval");
    for command in
        ["approve t", "land", "task new x", "task cancel t", "allow a writes --reason x", "init", "pause", "dashboard"]
    {
        host.ctl(command).exits(2).warns("works only at the hub, and this is the host one");
    }
    for command in ["attach a@one", "checkpoint create a@one"] {
        hub.ctl(command).exits(2).warns("on the host one");
    }
    hub.sh(OP, "SWARMFORGE_WORKER=a@one ready_for_next").exits(2).warns("on the host one");
    assert_eq!(hub.state("t"), "held");
    hub.ctl("retry t --comment 'Once more'").ok();
    host.receives("a", "t").prints("Once more");
    host.hand_on("a").ok().prints("HELD approval");
}

#[test]
fn a_result_that_has_crossed_a_comment_returns_with_it() {
    let Some(mut pair) = Pair::start("") else { return };
    pair.hub.makes("t");
    pair.host.receives("a", "t");
    pair.host.kill();
    pair.hub.ctl("retry t --comment 'Use tabs'").ok();
    pair.host.commit("a", "t.txt", "spaces").ok();
    pair.host.hand_on("a").ok();
    pair.host.run();
    pair.host.receives("a", "t").prints("Use tabs").prints("git reset --hard");
    assert!(pair.hub.mail("b", "inbox/new").is_empty());
}

#[test]
fn a_result_that_needs_new_lfs_or_submodule_objects_is_refused() {
    let Some(Pair { hub, host, server: _server }) = &Pair::start("") else { return };
    if !available("git-lfs") {
        return;
    }
    hub.sh(OP, "echo old | git lfs pointer --file=/dev/stdin > old.bin && git add -A && git commit -qm Old").ok();
    hub.makes("t");
    host.receives("a", "t");
    let tip = host.head("a");
    let lfs = "git lfs install --local --skip-repo && git lfs track new.bin && echo data > new.bin && git add -A";
    let submodule = format!("mkdir vendor && git update-index --add --cacheinfo 160000,{},vendor", "1".repeat(40));
    for (change, path) in [(lfs, "new.bin"), (&submodule, "vendor")] {
        host.sh("a", &format!("{change} && git commit -qm Outside")).ok();
        host.hand_on("a").exits(2).warns(&format!("{path} needs a new LFS or submodule object"));
        host.sh("a", &format!("git reset -q --hard {tip}")).ok();
    }
    host.sh("a", "git mv old.bin moved.bin && git commit -qm Move").ok();
    host.hand_on("a").ok();
    eventually("a pointer that has only moved gets through", || hub.lane("t") == "b");
}

#[test]
fn a_task_that_ends_on_a_host_without_a_handoff_is_finished_with_its_commits() {
    let Some(server) = super::Server::open() else { return };
    let hub = super::Machine::hub(&server, &["a 0"], "self_audit = true\n");
    let host = hub.host("one", "a=1");
    hub.makes("t");
    host.receives("a", "t");
    host.commit("a", "t.txt", "t").ok();
    host.done("a").ok().prints("COMPLETED");
    hub.reaches("t", "finished");
    hub.ctl("land").ok();
    assert_eq!(hub.subjects("HEAD~..HEAD"), ["Change t.txt"]);
}
