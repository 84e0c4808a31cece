//! A branch for each task, the landing queue, and the commands that review a task with either kind of branches.

pub mod auto;
mod claiming;
mod day;
mod obstacles;
mod queue;
mod review;
mod sending;
mod settings;
mod setup;
mod trunk;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixture::{OP, Ran, Swarm};

pub const TASK_BRANCHES: &str = "branches = 'task'\n";

/// Only the landing queue runs it. It fails on a file named `bad`, and on `left` together with `right`. It notes each
/// commit in `~/runs`, and first runs `~/meanwhile`, once, if that exists.
pub const CHECK: &str = r#"
[[check]]
name = 'tests'
roles = []
run = """
git rev-parse HEAD >> ~/runs
if mv ~/meanwhile ~/now 2>/dev/null; then sh ~/now; fi
if test -e bad; then echo 'bad is here'; exit 1; fi
if test -e left && test -e right; then echo 'left meets right'; exit 1; fi
"""
"#;

impl Swarm {
    /// The chain a, b with task branches and [`CHECK`]. The prompts are committed, so the main checkout is clean.
    pub fn with_queue(settings: &str) -> Self {
        let swarm = Self::with(&["a", "b"], &format!("{TASK_BRANCHES}{settings}{CHECK}"));
        swarm.sh(OP, "git add -A && git commit -qm Prompts").ok();
        swarm
    }

    pub fn hand_on(&self, who: &str) -> Ran {
        self.sh(who, "swarm_handoff --next")
    }

    #[track_caller]
    pub fn claims(&self, who: &str, task: &str) -> Ran {
        self.next(who).ok().prints(&format!("TASK_NAME: {task}\n"))
    }

    /// Makes a task, in which a writes one file, and takes it through the chain a, b.
    #[track_caller]
    pub fn finish(&self, task: &str, path: &str, contents: &str) {
        self.start("a", task);
        self.commit("a", path, contents).ok();
        self.pass_through(task);
    }

    /// a hands on the task that it holds, and b finishes it.
    #[track_caller]
    pub fn pass_through(&self, task: &str) {
        self.hand_on("a").ok();
        self.claims("b", task);
        self.hand_on("b").ok();
    }

    #[track_caller]
    pub fn state(&self, task: &str) -> String {
        self.card(task)["state"].as_str().unwrap().to_owned()
    }

    pub fn subjects(&self, range: &str) -> Vec<String> {
        self.git(OP, &format!("log --reverse --format=%s {range}")).lines().map(String::from).collect()
    }

    /// The commits on which [`CHECK`] has run.
    pub fn check_runs(&self) -> Vec<String> {
        fs::read_to_string(self.home().join("runs")).unwrap_or_default().lines().map(String::from).collect()
    }

    /// Has the next run of [`CHECK`] run this in the main checkout.
    pub fn during_the_check(&self, line: &str) {
        fs::write(self.home().join("meanwhile"), format!("cd '{}' && {line}\n", self.root.display())).unwrap();
    }

    /// Gives the user a git hook of their own, beside ours.
    pub fn hook(&self, name: &str, body: &str) {
        self.write(OP, &format!(".git/hooks/{name}"), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(".git/hooks").join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

impl Ran {
    /// The first ref of ours that it names.
    #[track_caller]
    pub fn saved_ref(&self) -> String {
        let all = self.all();
        all.split_whitespace().find(|word| word.starts_with("refs/swarmforge/")).expect(&all).to_owned()
    }
}
