//! What task branches add to git's own work: a claim that switches tasks, and a landing.

use std::thread;
use std::time::Duration;

use crate::fixture::{OP, Swarm};
use crate::measure::{self, medians, row, run};

const CODER: &str = "coder";
const BATCH: usize = 8;

/// One role, and so many files. The worktree `bare` is nobody's, and has no hooks.
fn project(files: usize) -> Swarm {
    let swarm = Swarm::repo();
    measure::import(&swarm, OP, [measure::files(files)]);
    let swarm = swarm.init(&[CODER], "branches = 'task'\n");
    swarm.git(OP, "worktree add -q --detach .worktrees/bare");
    swarm.git("bare", "config --worktree core.hooksPath /dev/null");
    // Git reads again every file that is as new as its index, to the second.
    thread::sleep(Duration::from_secs(1));
    for who in [OP, CODER, "bare"] {
        swarm.git(who, "status");
    }
    swarm
}

/// Changes one file of the claimed task, and finishes the task.
fn finish(swarm: &Swarm, task: &str) {
    swarm.commit(CODER, &format!("files/0/0/{task}.txt"), task).ok();
    swarm.done(CODER).ok();
    swarm.deliver();
}

/// Each switch goes from the last task's commit to the trunk.
pub fn switch() {
    let swarm = project(50_000);
    let times = medians(|round| {
        let task = format!("task-{round}");
        swarm.git("bare", &format!("switch -q --detach {}", swarm.head(CODER)));
        swarm.ctl(&format!("task new {task}")).ok();
        swarm.deliver();
        let claim = run(&swarm, CODER, "ready_for_next", &task);
        let bare = run(&swarm, "bare", "git switch -q -C bare main", "");
        finish(&swarm, &task);
        [claim.elapsed, bare.elapsed]
    });
    row("a claim that switches tasks, at 50,000 files", "`git switch`", times);
}

pub fn landing() {
    for (files, name) in [(100, "100"), (10_000, "10,000")] {
        let swarm = project(files);
        let times = medians(|round| land_a_batch(&swarm, round));
        row(
            &format!("landing {BATCH} tasks with no check, at {name} files"),
            "`git merge --squash` and a commit for each",
            times,
        );
    }
}

fn land_a_batch(swarm: &Swarm, round: usize) -> [f64; 2] {
    let tasks: Vec<_> = (0..BATCH).map(|number| format!("task-{round}-{number}")).collect();
    for task in &tasks {
        swarm.start(CODER, task);
        finish(swarm, task);
    }
    swarm.git("bare", "switch -q -C bare main");
    let mut bare = 0.0;
    for task in &tasks {
        bare += run(swarm, "bare", &format!("git merge --squash -q swarm/{task}"), "").elapsed;
        bare += run(swarm, "bare", "git commit -q -m Squash", "").elapsed;
    }
    let landing = run(swarm, OP, "swarmctl land", "").elapsed;
    assert_eq!(swarm.git(OP, "rev-parse main^{tree}"), swarm.git(OP, "rev-parse bare^{tree}"));
    [landing, bare]
}
