//! The soak with task branches: pools, subtasks, dependencies and the landing queue, under random kills.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::chaos::{Chaos, PATIENCE};
use super::dice::Dice;
use super::number_from;
use crate::fixture::{OP, Swarm};

const POOLS: [(&str, usize); 3] = [("plan", 2), ("code", 8), ("review", 3)];
const TASKS_AT_ONCE: usize = 12;

/// Every third task is split in three, of which the last comes after the first.
fn parts(task: usize) -> Vec<String> {
    if task.is_multiple_of(3) { ["a", "b", "c"].map(|part| format!("t{task}.{part}")).into() } else { Vec::new() }
}

/// Every fourth task comes after an earlier one.
fn earlier(task: usize) -> Option<usize> {
    task.checked_sub(5).filter(|_| task.is_multiple_of(4))
}

/// Each card with each role that must work on it once.
fn steps(tasks: usize) -> Vec<(String, &'static str)> {
    let mut steps = Vec::new();
    for task in 0..tasks {
        let whole = format!("t{task}");
        let coded = if parts(task).is_empty() { vec![whole.clone()] } else { parts(task) };
        steps.extend([(whole.clone(), "plan"), (whole, "review")]);
        steps.extend(coded.into_iter().map(|name| (name, "code")));
        steps.extend(parts(task).into_iter().map(|name| (name, "review")));
    }
    steps
}

fn agent(chaos: &Chaos, role: &str, who: &str, seed: u64) -> Option<()> {
    let (swarm, dice) = (&chaos.swarm, &mut Dice(seed));
    loop {
        // Mostly the daemon delivers. Now and then an agent asks with nothing in its inbox, and races it.
        while swarm.mail(OP, &format!("pools/{role}")).is_empty() && !chaos.is_over.load(Relaxed) && !dice.one_in(200) {
            sleep(Duration::from_millis(40));
        }
        let claim = chaos.helper(dice, who, "ready_for_next", None)?;
        let Some(task) = claim.value("TASK_NAME") else { continue };
        if role == "plan" {
            let number = task[1..].parse().unwrap();
            assert!(
                earlier(number).is_none_or(|earlier| swarm.has(who, &format!("work/t{earlier}/review"))),
                "{task} began early"
            );
            for part in parts(number) {
                let after = if part.ends_with('c') { format!(" --after {task}.a") } else { String::new() };
                chaos.helper(
                    dice,
                    who,
                    &format!("swarmctl task new {part} --parent {task}{after}"),
                    Some("Duplicate"),
                )?;
            }
        }
        swarm
            .sh(
                who,
                &format!(
                    "mkdir -p work/{task} && echo {who} >> work/{task}/{role} && git add -A && git commit -qm {task}"
                ),
            )
            .ok();
        chaos.helper(dice, who, "swarm_handoff --next", None)?;
        chaos.handoffs.fetch_add(1, Relaxed);
    }
}

/// How often each task is on the trunk, by the trailers there.
fn landings(swarm: &Swarm) -> Vec<String> {
    swarm.git(OP, "log --format='%(trailers:key=Task,valueonly)' main").split_whitespace().map(String::from).collect()
}

/// Feeds the tasks in, and returns when all have landed or nothing moves.
fn operator(chaos: &Chaos, tasks: usize) {
    let (dice, mut made, mut moved) = (&mut Dice(u64::MAX - 1), 0, (0, Instant::now()));
    while moved.1.elapsed() < PATIENCE {
        let landed = landings(&chaos.swarm).len();
        if landed >= tasks {
            return;
        }
        if made < tasks && made - landed < TASKS_AT_ONCE {
            let after = earlier(made).map(|earlier| format!(" --after t{earlier}")).unwrap_or_default();
            chaos.helper(dice, OP, &format!("swarmctl task new t{made}{after}"), Some("Duplicate"));
            made += 1;
        }
        let progress = chaos.handoffs.load(Relaxed) + landed as u64;
        if progress > moved.0 {
            moved = (progress, Instant::now());
        }
        sleep(Duration::from_millis(200));
    }
}

/// Lost and duplicated, by three witnesses: the files on the trunk, its trailers, and the journal.
fn count(swarm: &Swarm, tasks: usize) -> (usize, usize) {
    let mut seen: BTreeMap<(&str, String, String), usize> = BTreeMap::new();
    let mut see = |witness, task: &str, role: &str| *seen.entry((witness, task.into(), role.into())).or_default() += 1;
    for line in swarm.git(OP, "grep '' main -- work").lines() {
        let place: Vec<_> = line.split(['/', ':']).collect();
        see("file", place[2], place[3]);
    }
    for stage in ["delivered", "claimed", "completed", "sent"] {
        for event in swarm.events(stage) {
            see(stage, event["tasks"][0]["name"].as_str().unwrap(), event["role"].as_str().unwrap());
        }
    }
    for task in landings(swarm) {
        see("trailer", &task, "");
    }
    let witnesses = ["file", "delivered", "claimed", "completed", "sent"];
    let worked = steps(tasks)
        .into_iter()
        .flat_map(|(task, role)| witnesses.map(|witness| (witness, task.clone(), role.to_owned())));
    let (mut lost, mut duplicated) = (0, 0);
    for key in worked.chain((0..tasks).map(|task| ("trailer", format!("t{task}"), String::new()))) {
        let times = seen.remove(&key).unwrap_or(0);
        lost += usize::from(times == 0);
        duplicated += times.saturating_sub(1);
    }
    (lost, duplicated + seen.values().sum::<usize>())
}

fn soak(tasks: usize) {
    let rows = POOLS.map(|(role, workers)| format!("{role} {workers}"));
    let settings = "notify = 'true'\n[land]\nauto = true\n[[check]]\nname = 'tests'\nrun = 'test -d work'\n";
    let chaos = &Chaos::new(Swarm::team(&rows.each_ref().map(String::as_str), settings));
    let swarm = &chaos.swarm;
    let started = Instant::now();
    std::thread::scope(|scope| {
        let workers = POOLS.iter().flat_map(|(role, count)| (1..=*count).map(move |number| (*role, number)));
        for ((role, number), seed) in workers.zip(0..) {
            let who = if number == 1 { role.to_owned() } else { format!("{role}_{number}") };
            scope.spawn(move || agent(chaos, role, &who, seed));
        }
        scope.spawn(|| chaos.daemon(8000));
        let fed = scope.spawn(|| operator(chaos, tasks)).join();
        chaos.is_over.store(true, Relaxed);
        fed.unwrap();
    });
    swarm.deliver();
    let (lost, duplicated) = count(swarm, tasks);
    let cards = swarm.ctl("task list --json").ok().json();
    let stuck = cards.as_array().unwrap().iter().filter(|card| card["state"] != "landed").count();
    let Chaos { handoffs, helper_kills, daemon_kills, .. } = chaos;
    println!(
        "{tasks} tasks, {} cards, {handoffs:?} handoffs, {helper_kills:?} helpers and {daemon_kills:?} daemons killed, {} s\n\
         lost {lost}, duplicated {duplicated}, stuck {stuck}",
        cards.as_array().unwrap().len(),
        started.elapsed().as_secs()
    );
    assert_eq!((lost, duplicated, stuck), (0, 0, 0), "{}", swarm.ctl("status").all());
    assert!(helper_kills.load(Relaxed) > 0 && daemon_kills.load(Relaxed) > 0);
    // The last daemon was killed too, which `doctor` would report.
    swarm.ctl("down").ok();
    swarm.ctl("doctor").ok();
    assert!(swarm.attention().is_empty());
    assert_eq!(swarm.git(OP, "branch --list swarm/*"), "");
}

#[test]
#[ignore = "takes minutes; see docs/reliability.md"]
fn nothing_is_lost_duplicated_or_stuck() {
    soak(number_from("SWARMFORGE_TEST_TASKS", 300) as usize);
}
