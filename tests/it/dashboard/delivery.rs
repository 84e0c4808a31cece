//! The files that a review lists are exactly those that approving or landing then delivers, whatever came before.

use std::collections::BTreeMap;

use super::{Dashboard, Reply, add_by_hand};
use crate::fixture::{OP, Swarm};
use crate::proof::dice::Dice;
use crate::proof::number_from;

const ROLES: [&str; 3] = ["a", "b", "c"];
const STEPS: usize = 70;
const ODD_NAMES: [&str; 4] = ["plain.txt", "with space.txt", "\"quoted\".txt", "ünï & <b>.txt"];

/// A team and an operator that act at random. Every role's handoff is held.
struct Walk {
    swarm: Swarm,
    dashboard: Dashboard,
    dice: Dice,
    has_task_branches: bool,
    made: usize,
    /// How often each kind of delivery was compared, and each thing happened that bears on one.
    seen: BTreeMap<&'static str, usize>,
}

impl Walk {
    fn new(seed: u64, branches: &str) -> Self {
        let swarm = Swarm::abc(&format!("branches = '{branches}'\napprove = ['a', 'b', 'c']\n"));
        swarm.sh(OP, "git add -A && git commit -qm Prompts").ok();
        let dashboard = Dashboard::start(&swarm);
        Self {
            swarm,
            dashboard,
            dice: Dice(seed),
            has_task_branches: branches == "task",
            made: 0,
            seen: BTreeMap::new(),
        }
    }

    fn note(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    fn fresh(&mut self) -> usize {
        self.made += 1;
        self.made
    }

    fn changed(&self, old: &str, new: &str) -> Vec<String> {
        let listed = self.swarm.sh(OP, &format!("git diff --name-only --no-renames -z {old} {new}")).ok().out;
        let mut files: Vec<_> = listed.split_terminator('\0').map(String::from).collect();
        files.sort();
        files
    }

    /// The page as it is once "All" is chosen.
    fn review(&self, path: &str, id: &str) -> Reply {
        self.dashboard.fetch(&format!("{path}?token={}&id={id}&whole=true", self.dashboard.token)).is(200)
    }

    /// Adds a file, and may change, move, remove or replace one that came with the work. Only a task's own files are
    /// changed, and only in its turn, so nothing conflicts.
    fn edit(&mut self, role: &str, task: &str) {
        let number = self.fresh();
        let name = self.dice.pick(&ODD_NAMES);
        let earlier = self.swarm.sh(role, &format!("git ls-files -z {task}/")).ok().out;
        let earlier: Vec<_> = earlier.split_terminator('\0').collect();
        if !earlier.is_empty() {
            let change = self.dice.pick(&[
                "rm \"$f\"",
                "mv \"$f\" \"$f.moved\"",
                "ln -sf elsewhere \"$f\"",
                "test -L \"$f\" || chmod +x \"$f\"",
                "true",
            ]);
            self.swarm.sh(role, &format!("f='{}'; {change}", self.dice.pick(&earlier))).ok();
        }
        self.swarm.write(role, &format!("{task}/{number}-{name}"), format!("{number}\n"));
        self.swarm.sh(role, "git add -A && git commit -qm Work").ok();
    }

    /// Merges the copies that wait, and returns the task that the role then has.
    fn claim(&self, role: &str) -> Option<String> {
        loop {
            let claim = self.swarm.next(role);
            if claim.value("MERGE_ONLY").is_none() {
                return claim.value("TASK_NAME").map(String::from);
            }
            self.swarm.done(role).ok();
        }
    }

    fn work(&mut self, role: &str) {
        let Some(task) = self.claim(role) else { return };
        self.edit(role, &task);
        let is_rework = role != "a" && self.dice.one_in(5);
        self.swarm
            .sh(
                role,
                if is_rework { "swarm_handoff --to a --status fail --reason Again" } else { "swarm_handoff --next" },
            )
            .ok();
        self.note(if is_rework { "rework" } else { "handoff" });
    }

    /// Whether the next thing that the role merges would be the one under review.
    fn is_free(&self, role: &str) -> bool {
        self.claim(role).is_none()
            && !self.swarm.attention().iter().any(|item| item["role"] == role && item["kind"] != "leftover")
    }

    fn decide(&mut self) {
        let held: Vec<_> = self
            .swarm
            .attention()
            .into_iter()
            .filter(|item| item["kind"] == "approval" || item["kind"] == "loop")
            .collect();
        if held.is_empty() {
            return;
        }
        let item = self.dice.pick(&held);
        let (id, task) = (item["id"].as_str().unwrap(), item["task"].as_str().unwrap());
        match self.dice.below(10) {
            0 | 1 => {
                self.swarm.ctl(&format!("retry {id} --comment Again")).ok();
                self.note("sent back");
            }
            2 => {
                self.swarm.ctl(&format!("task cancel {task}")).ok();
                self.note("cancelled");
            }
            3 if self.has_task_branches => {
                let number = self.fresh();
                add_by_hand(&self.swarm, task, &format!("by-hand-{number}.txt"));
                self.approve(id, task);
            }
            _ => self.approve(id, task),
        }
    }

    fn approve(&mut self, id: &str, task: &str) {
        let shown = self.swarm.ctl(&format!("show {id} --json")).ok().json();
        let to = shown["to"][0].as_str().unwrap();
        let is_last = shown["headers"]["purpose"] == "terminal" || shown["merge_only"] == true;
        let is_next_for_it = !is_last && self.is_free(to);
        let before = self.swarm.head(to);
        let review = self.review("/message", id);
        self.dashboard.send(&self.dashboard.form(&review, "approve"), &[]).is(200);
        if is_last {
            self.swarm.deliver();
            if self.dice.one_in(2) {
                self.land(task, &review);
            }
        } else if is_next_for_it && self.claim(to).as_deref() == Some(task) {
            // With task branches a claim sets the worktree to the task, which the recipient gets as a change to the trunk.
            let head = self.swarm.head(to);
            let before =
                if self.has_task_branches { self.swarm.git(OP, &format!("merge-base main {head}")) } else { before };
            assert_eq!(review.files(), self.changed(&before, &head), "approving {task}");
            self.note("approval compared");
        }
    }

    /// `review` has shown what the task would deliver.
    fn land(&mut self, task: &str, review: &Reply) {
        let page = self.review("/task", task);
        let before = self.swarm.head(OP);
        let reply = self.dashboard.send(&self.dashboard.form(&page, "land"), &[]);
        self.dashboard.after_runs();
        if reply.status != 200 {
            reply.says("cancelled");
            assert_eq!(self.swarm.head(OP), before);
            self.swarm.ctl(&format!("land {task} --force")).ok();
        }
        let delivered = self.changed(&before, "main");
        assert_eq!([review.files(), page.files()], [delivered.clone(), delivered], "landing {task}");
        self.note("landing compared");
    }

    fn deal_with_a_finished_task(&mut self) {
        let cards = self.swarm.ctl("task list --state finished --json").ok().json();
        let names: Vec<_> = cards.as_array().unwrap().iter().map(|card| card["name"].as_str().unwrap()).collect();
        if names.is_empty() {
            return;
        }
        let task = self.dice.pick(&names);
        if self.dice.one_in(4) {
            self.swarm.ctl(&format!("task reopen {task} --comment More --to c")).ok();
            self.note("reopened");
        } else {
            self.land(task, &self.review("/task", task));
        }
    }

    fn step(&mut self) {
        match self.dice.below(12) {
            0 => {
                let number = self.fresh();
                self.swarm.commit(OP, &format!("main-{number}.txt"), "the operator's\n").ok();
                if self.dice.one_in(2) {
                    self.swarm.ctl("sync").ok();
                }
            }
            1 | 2 => self.deal_with_a_finished_task(),
            _ => {
                let cards = self.swarm.ctl("task list --json").ok().json();
                if cards.as_array().unwrap().iter().filter(|card| card["lane"] != "done").count() < 2 {
                    let number = self.fresh();
                    self.swarm.ctl(&format!("task new t{number}")).ok();
                }
                for role in ROLES {
                    if self.dice.one_in(2) {
                        self.work(role);
                    }
                }
                self.decide();
            }
        }
    }
}

fn reviews_list_what_is_delivered(branches: &str) {
    let mut seen = BTreeMap::new();
    for seed in number_from("SWARMFORGE_TEST_FIRST_SEED", 0)..=number_from("SWARMFORGE_TEST_LAST_SEED", 1) {
        eprintln!("seed {seed}");
        let mut walk = Walk::new(seed, branches);
        walk.seen = seen;
        for _ in 0..STEPS {
            walk.step();
        }
        seen = walk.seen;
    }
    eprintln!("{seen:?}");
    for what in ["approval compared", "landing compared", "rework", "sent back", "cancelled"] {
        assert!(seen.contains_key(what), "no walk came to {what}: {seen:?}");
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_role_branches() {
    reviews_list_what_is_delivered("role");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_task_branches() {
    reviews_list_what_is_delivered("task");
}

#[test]
fn a_failed_task_lists_what_its_top_role_has_added_at_the_end() {
    let swarm = Swarm::with(&["top", "below"], "flow = 'hierarchy'\n");
    swarm.start("top", "login");
    swarm.pass("top", "below", "login");
    swarm.commit("below", "half.txt", "x").ok();
    swarm.send_with("below", "top", "login", "--status fail --reason 'No database'").ok();
    swarm.next("top").ok();
    swarm.commit("top", "extra.txt", "x").ok();
    swarm.done("top").ok();
    let dashboard = Dashboard::start(&swarm);
    let review = dashboard.page("/task", "login");
    let before = swarm.head(OP);
    dashboard.send(&dashboard.form(&review, "approve"), &[]).is(200);
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "extra.txt"));
    assert_eq!(review.files().join("\n"), swarm.git(OP, &format!("diff --name-only {before} main")));
}
