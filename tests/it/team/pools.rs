//! Several workers in one role.

use std::collections::BTreeSet;
use std::sync::Barrier;

use crate::fixture::{OP, Swarm};

fn queue(swarm: &Swarm, tasks: &[&str]) {
    for task in tasks {
        swarm.ctl(&format!("task new {task}")).ok();
    }
    swarm.deliver();
}

#[test]
fn each_worker_takes_one_task_and_mail_and_bylines_name_the_role() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    queue(&swarm, &["one", "two", "three"]);
    swarm.claims("a_2", "one");
    swarm.claims("a", "two");
    swarm.claims("a_2", "one");
    let role = swarm.role("a");
    assert_eq!(
        (&role["state"], &role["queued"], &role["tasks"]),
        (&"working".into(), &1.into(), &serde_json::json!(["two", "one"]))
    );
    let second = swarm.worker("a_2");
    assert_eq!([&second["role"], &second["state"], &second["task"]], ["a", "working", "one"]);
    assert_eq!(swarm.status()["roles"].as_array().unwrap().len(), 2);

    swarm.commit("a_2", "one", "x").ok();
    assert!(swarm.git("a_2", "log -1 --format=%B").ends_with("By a."));
    swarm.hand_on("a_2").ok().prints("MAIL_WAITING");
    swarm.claims("b", "one").prints("FROM: a\n");
    swarm.sh("b", "swarm_handoff --to a --status fail --reason again").ok();
    swarm.hand_on("a").ok();
    swarm.claims("a", "one").prints("REASON: again");
    assert!(swarm.has("a", "one"));
    let claim = &swarm.events("claimed")[0];
    assert_eq!([&claim["role"], &claim["worker"]], ["a", "a_2"]);
    swarm.ctl("log --role a_2").ok().prints("a_2: claimed one").lacks("claimed two");
    swarm.ctl("log --role a").ok().prints("a_2: claimed one").prints("a: claimed two");
    swarm.ctl("doctor").ok();
    assert!(swarm.attention().is_empty());
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn eight_workers_that_claim_at_once_get_each_task_exactly_once_also_when_killed() {
    let swarm = Swarm::team(&["a 8", "b"], "");
    let workers: Vec<_> =
        (1..=8).map(|number| if number == 1 { "a".to_owned() } else { format!("a_{number}") }).collect();
    let mut all = Vec::new();
    // Too few tasks, enough, and too many. From the second round on, each first try is killed at a write of its own.
    for (round, count) in [5, 8, 3, 8, 8, 11].into_iter().enumerate() {
        let tasks: Vec<_> = (0..count).map(|task| format!("t{round}-{task}")).collect();
        for task in &tasks {
            swarm.ctl(&format!("task new {task}")).ok();
        }
        if round % 2 == 1 {
            swarm.deliver();
        }
        let start = Barrier::new(workers.len());
        let claim = |index: usize| {
            start.wait();
            let write = if round == 0 { 0 } else { 1 + (3 * index + 5 * round) % 24 };
            let first = swarm.sh(&workers[index], &format!("SWARMFORGE_TEST_CRASH_AT={write} exec ready_for_next"));
            (first.code.is_none(), swarm.next(&workers[index]).ok().value("TASK_NAME").map(String::from))
        };
        let results: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..workers.len()).map(|index| scope.spawn(move || claim(index))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(
            results.iter().any(|(was_killed, _)| *was_killed),
            round > 0 && cfg!(debug_assertions),
            "round {round}"
        );
        let mut got = Vec::new();
        for (worker, (_, first)) in workers.iter().zip(results) {
            // A worker that passed over a task which a killed one was about to claim gets it when it is woken.
            let held = swarm.next(worker).ok().value("TASK_NAME").map(String::from);
            assert!(first.is_none() || first == held, "{worker}");
            got.extend(held.map(|task| (task, worker)));
        }
        assert_eq!(got.iter().map(|(task, _)| task).collect::<BTreeSet<_>>().len(), got.len(), "{got:?}");
        assert_eq!(got.len(), count.min(8), "{got:?}");
        for (_, worker) in got {
            swarm.hand_on(worker).ok();
        }
        all.extend(tasks);
    }
    let mut claimed: Vec<_> =
        swarm.events("claimed").iter().map(|event| event["tasks"][0]["name"].as_str().unwrap().to_owned()).collect();
    claimed.sort();
    all.truncate(all.len() - 3);
    assert_eq!(claimed, all);
    assert_eq!(swarm.role("a")["queued"], 3);
    assert!(swarm.attention().is_empty());
}

#[test]
fn the_worker_is_the_variable_or_else_the_worktree_or_else_the_first() {
    let swarm = Swarm::team(&["a 3", "b"], "");
    queue(&swarm, &["one", "two", "three"]);
    swarm.sh("a_2", "SWARMFORGE_ROLE=a SWARMFORGE_WORKER=a_3 ready_for_next").ok();
    swarm.sh("a_2", "SWARMFORGE_ROLE=a ready_for_next").ok();
    swarm.sh(OP, "SWARMFORGE_ROLE=a ready_for_next").ok();
    assert_eq!(["a_3", "a_2", "a"].map(|name| swarm.worker(name)["task"].clone()), ["one", "two", "three"]);
    // An agent has both variables, and may name another role for one command.
    swarm.sh("a_2", "SWARMFORGE_ROLE=b SWARMFORGE_WORKER=a_2 swarmctl context").ok().prints("Role: b");
    swarm.refuses("a", "SWARMFORGE_ROLE=a SWARMFORGE_WORKER=a_9 ready_for_next", "unset SWARMFORGE_WORKER");
    swarm.refuses(OP, "SWARMFORGE_WORKER=a_2 swarmctl land", "is for the operator");
}

#[test]
fn gates_answers_and_checkpoints_are_each_workers_own() {
    let swarm = Swarm::team(&["a 2", "b"], "[role.a]\nwrites = ['src/']\n");
    queue(&swarm, &["one", "two"]);
    swarm.claims("a", "one");
    swarm.claims("a_2", "two");
    swarm.sh("a_2", "swarmctl check README.md").blocked("writes");
    swarm.sh("a_2", "SWARMFORGE_ROLE=a swarmctl check ../a/src/x").blocked("foreign-worktree");
    swarm.sh("a", "swarmctl check ../a_2/src/x").blocked("foreign-worktree").warns("the worktree of a_2");

    swarm.sh("a_2", "echo Which? > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    assert_eq!([&swarm.worker("a")["state"], &swarm.worker("a_2")["state"]], ["working", "waiting"]);
    swarm.ctl("answer two This").ok().prints("a_2 reads it next");
    swarm.claims("a", "one").lacks("ANSWER");
    swarm.claims("a_2", "two").prints("ANSWER: This");

    swarm.write("a_2", "src/new", "unsaved");
    let saved = swarm.ctl("checkpoint create a_2").ok().saved_ref();
    assert_eq!(swarm.git(OP, &format!("show {saved}:src/new")), "unsaved");
    swarm.ctl("checkpoint list a").ok().prints(&saved);
    swarm.ctl("queue a").ok().prints("one").prints("two");
    swarm.ctl("queue a_2").ok().prints("a_2");
}

#[test]
fn a_role_is_paused_whole_and_a_further_worker_alone() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    queue(&swarm, &["one"]);
    let resume = swarm.ctl("pause a").ok().prints("Paused a, a_2.").command_after("To go on");
    swarm.roster(&["a 3", "b"]);
    swarm.ctl("init").ok();
    for worker in ["a", "a_2", "a_3"] {
        swarm.is_idle(worker);
    }
    swarm.sh(OP, &format!("{resume} && swarmctl pause a_2")).ok();
    swarm.is_idle("a_2");
    assert_eq!(swarm.role("a")["state"], "idle");
    swarm.claims("a_3", "one");
}

#[test]
fn set_ups_and_checks_get_the_worker_the_roles_variables_and_ports_that_stay() {
    let note = r#"echo "$SWARMFORGE_ROLE $SWARMFORGE_WORKER ${DB:-none} $SWARMFORGE_PORT" >> ~/seen"#;
    let settings = format!(
        "[role.a]\nenv = {{ DB = 'own' }}\n[worktree]\nsetup = '{note}'\n[[check]]\nname = 't'\nrun = '{note}'\n"
    );
    let swarm = Swarm::team(&["a 2", "b"], &settings);
    swarm.roster(&["a 3", "b"]);
    swarm.sh(OP, "swarmctl init && git commit -qam Grow && swarmctl task new one").ok();
    swarm.works("a_2", "one", "one");
    swarm.passes("b", "one");
    swarm.ctl("land").ok();
    let seen = std::fs::read_to_string(swarm.home().join("seen")).unwrap();
    let distinct: BTreeSet<_> = seen.lines().map(|line| line.rsplit_once(' ').unwrap()).collect();
    let whose: Vec<_> = distinct.iter().map(|(who, _)| *who).collect();
    assert_eq!(whose, ["a a own", "a a_2 own", "a a_3 own", "b b none", "operator operator none"], "{seen}");
    assert!(seen.matches("a a_2 own").count() >= 2, "{seen}");
    let mut ports: Vec<u16> = distinct.iter().map(|(_, port)| port.parse().unwrap()).collect();
    ports.sort_unstable();
    assert!(ports.windows(2).all(|pair| pair[1] - pair[0] >= 10), "{ports:?}");
}

#[test]
fn a_stalled_workers_task_goes_to_another_with_its_work_saved_and_what_it_was_told() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    queue(&swarm, &["one"]);
    swarm.claims("a", "one");
    swarm.commit("a", "committed", "x").ok();
    swarm.write("a", "edited", "x");
    swarm.sh("a", "echo Which? > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    swarm.ctl("answer one 'The blue one'").ok();
    swarm.let_hours_pass(1);
    let offered = swarm.item("stalled").commands.into_iter().find(|command| command.contains("--reassign")).unwrap();
    let saved = swarm.sh(OP, &offered).ok().saved_ref();
    assert_eq!(swarm.git(OP, &format!("diff --name-only main {saved}")), "committed\nedited");

    swarm.hand_on("a").exits(2).warns("CANCELLED: one");
    swarm.next("a").ok().prints("CANCELLED: one").prints("NO_TASK");
    swarm.claims("a_2", "one").prints("taken from a").prints(&saved).prints("The blue one");
    assert!(!swarm.has("a_2", "committed"));
    swarm.hand_on("a_2").ok();
    swarm.claims("b", "one").lacks("taken from");
    swarm.is_idle("a");
    assert!(swarm.attention().is_empty());
}

#[test]
fn a_reassigned_task_returns_to_its_worker_if_no_other_is_free() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    queue(&swarm, &["one", "two"]);
    swarm.claims("a", "one");
    swarm.claims("a_2", "two");
    swarm.refuses(OP, "swarmctl retry b --reassign", "b holds no task");
    swarm.ctl("retry a_2 --reassign --comment 'Try again'").ok();
    swarm.claims("a_2", "two").prints("Try again").lacks("CANCELLED");
    Swarm::abc("").refuses(OP, "swarmctl retry x --reassign", "needs task branches");
}

#[test]
fn a_pool_that_grows_shares_the_mail_that_waited_and_a_surplus_worker_finishes_and_stops() {
    let swarm = Swarm::team(&["a", "b"], "approve = ['a']\n");
    queue(&swarm, &["one", "two", "three", "four"]);
    swarm.roster(&["a 3", "b"]);
    swarm.ctl("init").ok().prints("Created the worktree .worktrees/a_3").prints("a has 3 workers");
    swarm.claims("a_3", "one");
    swarm.claims("a_2", "two");
    swarm.hand_on("a_2").ok().prints("HELD");

    swarm.roster(&["a", "b"]);
    swarm.ctl("status").ok().prints("a_3: its pool has shrunk").lacks("a_2");
    swarm.is_idle("a_2");
    swarm.commit("a_3", "one", "x").ok();
    swarm.hand_on("a_3").ok().prints("NO_TASK");
    swarm.is_idle("a_3");
    assert_eq!(swarm.role("a")["workers"].as_array().unwrap().len(), 1);
    swarm.ctl("retry two --comment More").ok();
    swarm.ctl("approve one").ok();
    swarm.claims("b", "one");
    swarm.passes("a", "two").prints("REASON: the operator sent it back: More");
    swarm.passes("a", "three");
    swarm.ctl("doctor").ok();

    swarm.roster(&["a 2", "b"]);
    swarm.claims("a_2", "four");
}

#[test]
fn a_claim_that_the_stash_carries_to_a_colleague_is_not_served_twice() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    queue(&swarm, &["one"]);
    swarm.claims("a", "one");
    swarm.sh("a", "git stash --all -q -- .swarmforge/handoffs").ok();
    swarm.sh("a_2", "git stash pop -q").ok();
    swarm.is_idle("a_2");
    swarm.passes("a", "one");
    assert_eq!(swarm.events("sent").len(), 1);
}

#[test]
fn a_pool_that_cannot_be_gets_a_clear_error_and_changes_nothing() {
    for (roster, settings, words) in [
        ("role workers\na 2\nb 1", "", "several workers need task branches"),
        (
            "role worktree workers\na a 2\nb A_2 1",
            "branches = 'task'",
            "line 2: the worker a_2 needs the worktree 'a_2'",
        ),
        ("role workers\na -1", "branches = 'task'", "line 2: `workers` is '-1'"),
        ("role workers\na two", "branches = 'task'", "give a whole number"),
        ("role workers\na 600\nb 600", "branches = 'task'", "limit of 1,000 workers"),
    ] {
        let swarm = Swarm::repo();
        swarm.write(OP, "roles.tsv", roster.replace(' ', "\t"));
        swarm.settings(settings);
        swarm.refuses(OP, "swarmctl init", words);
        assert!(!swarm.has(OP, ".worktrees"));
    }
    let swarm = Swarm::abc("");
    swarm.roster(&["a 2", "b", "c"]);
    assert!(swarm.item("settings").summary.contains("several workers need task branches"));
    swarm.start("a", "one");
}

#[test]
fn the_number_of_workers_may_be_empty_or_have_a_point() {
    let swarm = Swarm::team(&["a ", "b 2.0"], "");
    assert_eq!(["a", "b"].map(|role| swarm.role(role)["workers"].as_array().unwrap().len()), [1, 2]);
}
