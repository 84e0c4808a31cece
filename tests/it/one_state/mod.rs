//! A task has one identity and one state, on which the board, the mail, Attention and git all agree.

mod actors;
mod cancelling;
mod claims;
mod landing;
mod leftovers;
mod roster;

use crate::fixture::{OP, Swarm};

/// Takes a task that the first of these roles holds to the end of the pipeline, whose master is a.
#[track_caller]
fn finish_from(swarm: &Swarm, roles: &[&str], task: &str) {
    for pair in roles.windows(2) {
        swarm.pass(pair[0], pair[1], task);
    }
    swarm.pass(roles[roles.len() - 1], "a", task);
    swarm.done("a").ok();
    assert_eq!(swarm.lane(task), "done");
}

/// Makes a card, and takes it through a, b and c.
#[track_caller]
fn finish(swarm: &Swarm, task: &str) {
    swarm.start("a", task);
    finish_from(swarm, &["a", "b", "c"], task);
}

/// Makes a card, which a works on and sends to b. b has not looked yet.
#[track_caller]
fn hand_on(swarm: &Swarm, task: &str) {
    swarm.start("a", task);
    swarm.commit("a", &format!("{task}-a.txt"), task).ok();
    swarm.send("a", "b", task).ok();
}

/// The files that [`Swarm::pass`] and [`hand_on`] make, as far as they are in this checkout. Sorted.
fn work_in(swarm: &Swarm, who: &str) -> Vec<String> {
    let entries = std::fs::read_dir(swarm.dir(who)).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut work: Vec<_> = names.filter(|name| name.ends_with(".txt")).collect();
    work.sort();
    work
}

#[track_caller]
fn assert_landed_work(swarm: &Swarm, files: &[&str]) {
    assert_eq!(work_in(swarm, OP), files);
    assert_eq!(swarm.git(OP, "status --porcelain --untracked-files=no"), "", "all of it is committed");
}

#[track_caller]
fn assert_no_attention(swarm: &Swarm) {
    let items = swarm.attention();
    assert!(items.is_empty(), "{items:#?}");
}

/// The role is given no work. It may be told why.
#[track_caller]
fn assert_gets_no_task(swarm: &Swarm, role: &str) {
    swarm.next(role).ok().prints("NO_TASK").lacks("PAYLOAD:");
}
