//! Tasks, words and counts on their way between a hub and its hosts.

use serde_json::{Value, json};

use super::server::Server;
use super::{Machine, Pair};
use crate::fixture::{OP, eventually};
use crate::usage::counts;

const CHECK: &str = "[land]\nauto = true\n[[check]]\nname = 'tests'\nrun = 'pwd >> ~/checked; ! test -e bad'\n";

fn ask(host: &Machine, who: &str, question: &str) -> String {
    host.write(who, "tmp/question", question);
    host.sh(who, "pack_dashboard_request clarify tmp/question").ok().out.trim().to_owned()
}

#[test]
fn a_hub_and_two_hosts_land_tasks_with_a_question_a_rework_and_a_cancel() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0", "b 0"], CHECK);
    let (one, two) = (hub.host("one", "a=2"), hub.host("two", "b=1"));
    // Neither clone has this commit.
    hub.commit(OP, "later.txt", "later").ok();
    hub.makes("login");
    hub.makes("doomed");
    one.receives("a", "login").prints("Do login").prints("NEXT_ROLE: b");
    one.receives("a_2", "doomed");
    assert!(one.has("a", "later.txt"));

    let id = ask(&one, "a", "Which colour?");
    let question = hub.shows("question");
    assert_eq!([&question["id"], &question["role"], &question["task"]], [&json!(id), &json!("a@one"), &json!("login")]);
    hub.ctl(&format!("answer {id} Blue")).ok();
    one.hears("a", "ANSWER: Blue");

    one.commit("a_2", "doomed.txt", "x").ok();
    hub.ctl("task cancel doomed").ok().prints("What a_2@one has done stays on one");
    eventually("the claim is taken away", || one.mail("a_2", "inbox/in_process").is_empty());
    one.hand_on("a_2").exits(2).warns("CANCELLED: doomed");
    one.next("a_2").ok().prints("CANCELLED: doomed").prints("NO_TASK");

    one.commit("a", "login.txt", "blue").ok();
    one.sh("a", "swarm_handoff --next --title 'Add a login'").ok().prints("HANDOFF QUEUED");
    two.receives("b", "login").prints("tests: pass");
    assert_eq!(two.read("b", "login.txt"), "blue");
    two.sh("b", "swarm_handoff --to a --status fail --reason 'too blue'").ok();
    one.receives("a", "login").prints("REASON: too blue").prints("ATTEMPT: 2").lacks("ANSWER:");
    one.commit("a", "login.txt", "azure").ok();
    one.hand_on("a").ok();
    two.does("b", "login", "review.txt");

    hub.reaches("login", "landed");
    assert_eq!(hub.subjects("HEAD~..HEAD"), ["Add a login"]);
    assert_eq!(hub.git(OP, "show --format= --name-only"), "login.txt\nreview.txt");
    assert_eq!(hub.read(OP, "login.txt"), "azure");
    assert!(one.read(OP, "../home/checked").contains("/clone/.worktrees/a\n"));
    assert_eq!([hub.count("sent", "login"), hub.count("finished", "login")], [4, 1]);
    hub.ctl("task show login").ok().prints("Change login.txt").prints("Change review.txt").prints("tests: pass");

    hub.makes("next");
    one.receives("a", "next");
    assert_eq!(one.head("a"), hub.head(OP));

    for machine in [&hub, &one, &two] {
        machine.ctl("attention").ok().prints("Nothing needs you.");
        machine.ctl("doctor").ok();
        assert!(!machine.log().contains("error"), "{}", machine.log());
    }
}

/// The more workers the hub has to go through, the likelier a task arrives while it does.
#[test]
fn a_task_goes_to_the_first_free_worker_whenever_it_arrives() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0"], "");
    let _host = hub.host("one", "a=12");
    for number in 1..=10 {
        let task = format!("t{number}");
        hub.makes(&task);
        let mut holder = None;
        eventually("a worker has it", || {
            holder = hub.events("claimed").into_iter().find(|event| event["tasks"][0]["name"] == task);
            holder.is_some()
        });
        let first_free = if number == 1 { "a@one".to_owned() } else { format!("a_{number}@one") };
        assert_eq!(holder.unwrap()["worker"], first_free);
    }
}

#[test]
fn a_roles_tasks_are_spread_over_the_hosts_whatever_else_those_run() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0", "b 0"], "");
    let (one, two) = (hub.host("one", "a=2,b=1"), hub.host("two", "b=2"));
    for (task, reviewers_host) in [("t1", &one), ("t2", &two)] {
        hub.makes(task);
        one.does("a", task, task);
        reviewers_host.receives("b", task);
    }
}

#[test]
fn the_hub_shows_a_remote_worker_with_its_progress_and_its_tokens() {
    let Some(Pair { hub, host, server: _server }) = &Pair::start("[budget]\ntask_tokens = 100\n") else { return };
    hub.makes("t");
    host.receives("a", "t");
    host.commit("a", "t.txt", "t").ok();
    host.write("a", "src/lib.rs", "edited");
    let is_whole = |progress: &Value| progress["edits"] == json!(["src/lib.rs"]) && progress["commits"][0].is_string();
    eventually("its progress shows", || is_whole(&hub.worker("a@one")["progress"]));
    let worker = hub.worker("a@one");
    assert_eq!([&worker["state"], &worker["task"], &worker["host"]], ["working", "t", "one"]);
    assert!(worker["reported_at"].is_string() && worker["progress"]["commits"][0].to_string().contains("Change t.txt"));
    assert_eq!(hub.status()["hosts"][0]["workers"], json!(["a@one"]));
    hub.ctl("status").ok().prints("a@one").prints("1 commit, 1 edit").prints("connected");
    hub.ctl("doctor").ok().prints("the host one (release");
    host.ctl("status").ok().prints("This is the host one.").lacks("\nb ");

    let talk = host.converse("a", "1");
    talk.spend([70, 5, 10]);
    talk.tool();
    eventually("its tokens are counted", || counts(&hub.usage("")["hosts"][0]) == json!([70, 5, 10]));
    // No hook has seen these, and they must still hold the handoff.
    talk.spend([30, 0, 0]);
    host.commit("a", "t.txt", "more").ok();
    host.hand_on("a").ok();
    hub.reaches("t", "held");
    hub.waiting("budget");
    assert_eq!(hub.spent("t"), json!([100, 5, 10]));
    hub.ctl("usage").ok().prints("HOST").prints("one ");
}

#[test]
fn notes_chat_anchors_and_new_texts_cross_once() {
    let Some(Pair { hub, host, server: _server }) = &Pair::start("") else { return };
    host.note("a", "b", "mind the cache").ok();
    hub.hears("b", "mind the cache");
    hub.done("b").ok();
    hub.note("b", "a", "will do").ok();
    host.hears("a", "will do");
    host.done("a").ok();
    eventually("the note is completed", || hub.worker("a@one")["state"] == "idle");

    let id = hub.ctl("say --to a How goes it").ok().out;
    let id = id.split_whitespace().find(|word| word.contains("req-")).unwrap().trim_matches(['(', ')', '.', ':']);
    host.hears("a", "CHAT: How goes it");
    host.write("a", "tmp/reply", "Well");
    host.sh("a", &format!("pack_dashboard_request answer {id} tmp/reply")).ok();
    eventually("the reply is in", || hub.events("replied").len() == 1);
    host.next("a").ok().lacks("CHAT:");

    hub.ctl("anchor add --priority high 'Times are UTC'").ok();
    hub.makes("t");
    host.receives("a", "t");
    host.sh("a", "swarmctl context").ok().prints("Times are UTC");
    hub.sh(
        OP,
        "git switch -qc side && touch side.txt && git add side.txt && git commit -qm Side && git switch -q main",
    )
    .ok();
    let advice = hub.ctl("sync side").ok().out;
    hub.sh(OP, &advice[advice.find("swarmctl retry").unwrap()..]).ok();
    let told = host.hears("a", "Run: merge_and_process.sh");
    host.sh("a", told.value("FEEDBACK").unwrap().split("Run: ").nth(1).unwrap()).ok();
    assert!(host.has("a", "side.txt"));
    let long = "A long text. ".repeat(200_000);
    hub.write(OP, "tmp/text", &long);
    hub.ctl("task set t --file tmp/text").ok();
    let told = host.hears("a", "A long text.");
    assert_eq!(std::fs::read_to_string(told.value("TASK_FILE").unwrap()).unwrap().trim(), long.trim());
    host.hand_on("a").ok();
    hub.hears("b", "TASK_NAME: t");
    assert!(hub.events("result_refused").is_empty());
}

#[test]
fn a_host_follows_the_hubs_settings_prompts_and_pauses() {
    let Some(Pair { hub, host, server: _server }) = &Pair::start("") else { return };
    hub.write(OP, "swarmforge/roles/a.prompt", "Write only haiku. Use swarm_handoff.");
    hub.settings(&format!("{}[role.a]\nwrites = ['docs/']\n", hub.read(OP, ".swarmforge/config.toml")));
    host.settings("branches = 'role'");
    eventually("the prompt arrives", || host.sh("a", "swarmctl prompt").ok().out.contains("only haiku"));
    hub.ctl("pause a").ok();
    hub.makes("t");
    let two = hub.host("two", "a=1");
    assert_eq!([&hub.worker("a@one")["state"], &hub.worker("a@two")["state"]], ["paused", "paused"]);
    hub.ctl("resume a@two").ok();
    two.receives("a", "t");
    two.commit("a", "src/lib.rs", "x").blocked("writes");
    eventually("the hub's journal has the block", || {
        hub.events("blocked").iter().any(|event| event["worker"] == "a@two")
    });
    host.is_idle("a");
}

#[test]
fn a_hierarchy_delegates_subtasks_to_a_host_and_answers_its_questions() {
    let Some(server) = Server::open() else { return };
    let settings = "flow = 'hierarchy'\n[role.lead]\norchestrator = true\n[role.a]\nquestions = 'delegator'\n";
    let hub = Machine::hub(&server, &["lead 1", "a 0"], settings);
    let host = hub.host("one", "a=2");
    hub.start("lead", "whole");
    hub.splits("lead", "whole", &["left", "right"]);
    hub.hand_on("lead").ok();
    host.receives("a", "left").prints("PARENT: whole");
    host.sh("a", "swarmctl task new part --parent left").exits(2).warns("works only at the hub");

    let id = ask(&host, "a", "How wide?");
    hub.hears("lead", "How wide?");
    hub.write("lead", "tmp/answer", "Narrow");
    hub.sh("lead", &format!("pack_dashboard_request answer {id} tmp/answer")).ok();
    host.hears("a", "ANSWER: Narrow");
    host.commit("a", "left.txt", "left").ok();
    host.hand_on("a").ok();
    host.does("a_2", "right", "right.txt");
    for _ in ["left", "right", "whole"] {
        hub.hears("lead", "TASK_NAME:");
        hub.done("lead").ok();
    }
    hub.ctl("land").ok();
    assert!(hub.has(OP, "left.txt") && hub.has(OP, "right.txt"));
}

#[test]
fn a_task_that_conflicts_with_the_trunk_is_mended_on_a_host() {
    let Some(Pair { hub, host, server: _server }) = &Pair::start("") else { return };
    hub.makes("t");
    host.does("a", "t", "src/lib.rs");
    hub.hears("b", "TASK_NAME: t");
    hub.hand_on("b").ok();
    hub.commit(OP, "src/lib.rs", "the operator's\n").ok();
    hub.ctl("land").exits(1);
    host.hears("a", "REASON:").exits(1).warns("MERGE_CONFLICT");
    eventually("the hub shows the conflict", || hub.worker("a@one")["state"] == "conflict");
    host.commit("a", "src/lib.rs", "both\n").ok();
    host.hand_on("a").ok();
    hub.hears("b", "TASK_NAME: t");
    hub.hand_on("b").ok();
    hub.ctl("land").ok();
    assert_eq!(hub.read(OP, "src/lib.rs"), "both\n");
}

/// Bytes that do not compress.
fn noise(machine: &Machine, who: &str, path: &str, kilobytes: usize) {
    machine
        .sh(who, &format!("head -c {kilobytes}000 /dev/urandom > {path} && git add -A && git commit -qm Noise"))
        .ok();
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn only_what_the_other_side_lacks_is_sent() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0", "b 0"], "");
    noise(&hub, OP, "old.bin", 4000);
    let host = hub.host("one", "a=1,b=1");
    let mut tap = server.tap(">");
    let mut sent = |task: &str, kilobytes| {
        tap.drain();
        hub.makes(task);
        host.receives("a", task);
        noise(&host, "a", &format!("{task}.bin"), kilobytes);
        host.hand_on("a").ok();
        host.does("b", task, &format!("{task}.txt"));
        hub.reaches(task, "finished");
        let is_payload =
            |subject: &str| subject.starts_with("$O.") || subject.contains(".post.") || subject.contains(".orders.");
        tap.drain()
            .iter()
            .filter(|(subject, _)| is_payload(subject) && !subject.starts_with("$JS"))
            .map(|(_, bytes)| bytes.len())
            .sum()
    };
    let (small, large): (usize, usize) = (sent("small", 1), sent("large", 1500));
    assert!(small < 100_000, "{small}");
    // On a slow machine it may go twice.
    assert!((1_500_000..4_000_000).contains(&large), "{large}");
    hub.ctl("land").ok();
    assert_eq!(std::fs::metadata(hub.root.join("large.bin")).unwrap().len(), 1_500_000);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn bundles_do_not_pile_up_as_packs_at_a_hub_where_nobody_commits() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0"], "");
    for setting in ["maintenance.auto true", "gc.auto 6700", "gc.autoPackLimit 2", "gc.autoDetach false"] {
        hub.git(OP, &format!("config {setting}"));
    }
    let host = hub.host("one", "a=1");
    for task in ["t1", "t2", "t3", "t4", "t5", "t6"] {
        hub.makes(task);
        host.receives("a", task);
        host.commit("a", task, task).ok();
        host.done("a").ok();
        hub.reaches(task, "finished");
    }
    let packs = hub.sh(OP, "ls .git/objects/pack/*.pack").ok().out;
    assert!(packs.lines().count() <= 4, "{packs}");
    hub.ctl("land").ok();
    assert!(hub.has(OP, "t1") && hub.has(OP, "t6"));
}
