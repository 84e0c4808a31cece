//! Whatever is killed or wiped, at whichever step, each task takes effect once.

use super::{Machine, Pair};
use crate::fixture::{OP, eventually};

/// The steps of one exchange. `wait` returns once a condition holds, and `between` runs before each step.
fn exchange(
    pair: &mut Pair,
    task: &str,
    mut between: impl FnMut(&mut Pair, usize),
    mut waiting: impl FnMut(&mut Pair),
) {
    let mut wait = |pair: &mut Pair, what: &str, holds: &dyn Fn(&Pair) -> bool| {
        eventually(&format!("{task}: {what}"), || {
            waiting(pair);
            holds(pair)
        });
    };
    between(pair, 0);
    pair.hub.makes(task);
    between(pair, 1);
    wait(pair, "it is given out", &|pair| !pair.host.mail("a", "inbox/new").is_empty());
    pair.host.claims("a", task);
    pair.host.write("a", "tmp/question", task);
    let id = pair.host.sh("a", "pack_dashboard_request clarify tmp/question").ok().out.trim().to_owned();
    between(pair, 2);
    wait(pair, "it has asked", &|pair| {
        pair.hub.has(OP, &format!(".swarmforge/dashboard/clarifications/pending/{id}.request"))
    });
    pair.hub.ctl(&format!("answer {id} Yes")).ok();
    between(pair, 3);
    wait(pair, "it is answered", &|pair| pair.host.next("a").out.matches("ANSWER: Yes").count() == 1);
    pair.host.commit("a", task, task).ok();
    pair.host.hand_on("a").ok();
    between(pair, 4);
    wait(pair, "it has its receipt", &|pair| pair.host.waiting_letters() == 0);
    between(pair, 5);
    pair.hub.passes("b", task);
}

/// Lands all, and holds each task to one of every step.
fn each_took_effect_once(pair: &Pair, tasks: &[String]) {
    let Pair { hub, host, .. } = pair;
    hub.ctl("land").ok();
    for (event, wanted) in [("claimed", 2), ("asked", 1), ("sent", 2), ("finished", 1), ("landed", 1)] {
        let events = hub.events(event);
        for task in tasks {
            assert_eq!(
                events.iter().filter(|event| event["tasks"][0]["name"] == **task).count(),
                wanted,
                "{event} {task}"
            );
        }
    }
    assert_eq!(host.events("claimed").len(), tasks.len());
    assert_eq!(
        hub.subjects(&format!("HEAD~{}..", tasks.len())),
        Vec::from_iter(tasks.iter().map(|task| format!("Change {task}")))
    );
    assert!(hub.events("late_result").is_empty() && hub.events("result_refused").is_empty());
    host.is_idle("a");
    eventually("nothing needs the operator", || hub.attention().is_empty());
}

fn at_each_step(blow: fn(&mut Pair)) {
    let Some(mut pair) = Pair::start("") else { return };
    let tasks: Vec<_> = (0..6).map(|step| format!("t{step}")).collect();
    for (wanted, task) in tasks.iter().enumerate() {
        let between = |pair: &mut Pair, step| {
            if step == wanted {
                blow(pair);
            }
        };
        exchange(&mut pair, task, between, |_| {});
    }
    each_took_effect_once(&pair, &tasks);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_server_is_killed_at_each_step() {
    at_each_step(|pair| {
        pair.server.kill();
        pair.server.start();
    });
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_servers_store_is_wiped_at_each_step() {
    at_each_step(|pair| pair.server.wipe());
}

/// Has one daemon kill itself at its first write of an exchange, then at its second, and so on until it gets through.
fn at_each_write(victim: fn(&mut Pair) -> &mut Machine) {
    let Some(mut pair) = Pair::start("") else { return };
    let mut tasks = Vec::new();
    let mut kills = 0;
    while kills == tasks.len() {
        tasks.push(format!("t{kills}"));
        victim(&mut pair).run_with(&[("SWARMFORGE_TEST_CRASH_AT", &tasks.len().to_string())]);
        let mut revive = |pair: &mut Pair| {
            if victim(pair).has_died() {
                kills += 1;
                victim(pair).run();
            }
        };
        exchange(&mut pair, tasks.last().unwrap(), |_, _| {}, &mut revive);
        revive(&mut pair);
    }
    victim(&mut pair).run();
    assert!(kills > 20, "{kills}");
    each_took_effect_once(&pair, &tasks);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_hubs_daemon_is_killed_at_each_write() {
    at_each_write(|pair| &mut pair.hub);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_hosts_daemon_is_killed_at_each_write() {
    at_each_write(|pair| &mut pair.host);
}

#[test]
fn a_result_that_only_the_server_had_is_sent_again_once_the_hub_is_back() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, server } = &mut pair;
    hub.makes("t");
    host.receives("a", "t");
    hub.kill();
    let mut tap = server.tap("swarm.*.post.*");
    host.commit("a", "t.txt", "t").ok();
    host.hand_on("a").ok();
    tap.next_letter();
    server.wipe();
    host.ctl("status").ok().prints("Not yet with the hub: 1 letter");
    host.hand_on("a").ok().prints("ALREADY_QUEUED");
    hub.run();
    hub.hears("b", "TASK_NAME: t");
    host.settles();
    assert_eq!(hub.count("sent", "t"), 1);
}

#[test]
fn mail_that_git_cleans_out_of_a_hosts_worktree_comes_back() {
    let Some(Pair { hub, host, server: _server }) = &Pair::start("") else { return };
    hub.makes("t");
    eventually("it is given out", || !host.mail("a", "inbox/new").is_empty());
    host.sh("a", "git clean -fdxq || git clean -fdxq").ok();
    host.does("a", "t", "t.txt");
    hub.hears("b", "TASK_NAME: t");
}
