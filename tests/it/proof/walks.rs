//! Random commands and crashes over random rosters. After each, the real swarm must be where the model is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::dice::Dice;
use super::model::{Item, Kind, Model, Role, Tasks};
use super::{assert_healthy, header, killed_at, number_from};
use crate::fixture::{OP, Ran, Swarm};

const STEPS: usize = 70;

struct Walk {
    swarm: Swarm,
    model: Model,
    dice: Dice,
    /// The seed and all that was run, for a failure's message.
    story: String,
    cards: usize,
    /// Each file that a role committed, with the tasks that it was for.
    files: Vec<(String, Tasks)>,
}

impl Drop for Walk {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.story);
        }
    }
}

fn name(role: usize) -> String {
    format!("r{role}")
}

impl Walk {
    fn new(seed: u64) -> Self {
        let (mut dice, is_hierarchy) = (Dice(seed), seed % 2 == 1);
        let role = |_| Role {
            takes_batches: !is_hierarchy && dice.one_in(2),
            reach: if is_hierarchy { 0 } else { dice.pick(&[0, 0, 1, usize::MAX]) },
            needs_approval: dice.one_in(3),
            ..Role::default()
        };
        let roles: Vec<_> = (0..2 + seed as usize / 2 % 3).map(role).collect();
        let row = |(index, role): (usize, &Role)| {
            let receive = if role.takes_batches { "batch" } else { "task" };
            format!("r{index} {receive} {}", ["forward-only", "back-one", "back-all"][role.reach.min(2)])
        };
        let rows: Vec<_> = roles.iter().enumerate().map(row).collect();
        let approve: Vec<_> = (0..roles.len()).filter(|role| roles[*role].needs_approval).map(name).collect();
        let settings =
            format!("flow = '{}'\napprove = {approve:?}\n", if is_hierarchy { "hierarchy" } else { "pipeline" });
        Self {
            swarm: Swarm::with(&rows.iter().map(String::as_str).collect::<Vec<_>>(), &settings),
            model: Model::new(is_hierarchy, roles),
            dice,
            story: format!("seed {seed}: {rows:?}\n{settings}"),
            cards: 0,
            files: Vec::new(),
        }
    }

    /// Runs a command until it is not killed. `late` is how it may refuse if a killed run has done the work.
    fn run(&mut self, who: &str, line: &str, late: Option<&str>) -> Ran {
        let mut was_killed = false;
        loop {
            let write = if self.dice.one_in(3) { 1 + self.dice.below(24) } else { 0 };
            let ran = killed_at(&self.swarm, who, line, write);
            self.story += &format!(
                "{who}$ {line}{}\n",
                if ran.is_none() { format!("  # killed at {write}") } else { String::new() }
            );
            match ran {
                Some(ran) if was_killed && late.is_some_and(|late| ran.all().contains(late)) => {
                    return Ran { code: Some(0), ..ran };
                }
                Some(ran) => return ran,
                None => was_killed = true,
            }
        }
    }

    fn new_task(&mut self) {
        // Cards get priorities of their own: within one second, their names and those of handoffs sort in no set order.
        let (task, priority) = (self.cards, self.dice.pick(&[40, 60]));
        self.cards += 1;
        self.run(OP, &format!("swarmctl task new t{task} --priority {priority}"), Some("Duplicate")).ok();
        self.model.new_task(task, priority);
    }

    fn next(&mut self, role: usize) {
        let ran = self.run(&name(role), "ready_for_next", None);
        self.model.next(role);
        match &self.model.roles[role] {
            Role { held: Some(_), .. } => ran.exits(2).prints("WAITING_FOR_APPROVAL"),
            Role { work, .. } if work.is_empty() => ran.ok().prints("NO_TASK"),
            _ => ran.ok().prints("PAYLOAD:"),
        };
    }

    fn send(&mut self, role: usize, goes_back: bool) {
        let (is_last, who) = (role + 1 == self.model.roles.len(), name(role));
        let (to, kind) = match (self.model.is_hierarchy, goes_back && role > 0) {
            (true, goes_back) if goes_back || is_last => (role - 1, Kind::Return),
            (false, true) => (self.dice.below(role), Kind::Rework),
            (false, false) if is_last => (0, Kind::Terminal),
            _ => (role + 1, Kind::Forward),
        };
        let tasks = self.model.roles[role].tasks();
        if !self.dice.one_in(4) {
            let file = format!("file-{}", self.files.len());
            self.swarm.commit(&who, &file, &file).ok();
            self.files.push((file, tasks.clone()));
        }
        let (priority, task) = (self.dice.pick(&[30, 50, 50, 50]), tasks.first().unwrap());
        self.swarm.write(
            &who,
            "tmp/draft",
            format!("type: git_handoff\nto: r{to}\npriority: {priority}\ntask: t{task}\n"),
        );
        let options = if kind == Kind::Rework { "--status fail --reason no" } else { "" };
        self.story += &format!("# {kind:?} of {tasks:?} to r{to}\n");
        self.run(&who, &format!("swarm_handoff tmp/draft {options}"), None).ok();
        self.model.send(role, to, kind, priority);
    }

    fn finish(&mut self, role: usize) {
        let ran = self.run(&name(role), "done_with_current", Some("NO_CURRENT_"));
        if self.model.may_finish(role) {
            ran.ok();
            self.model.finish(role);
        } else {
            ran.blocked("forward-required");
        }
    }

    fn decide(&mut self, role: usize, approves: bool) {
        let is_own = |file: &PathBuf| header(file, "from") == name(role);
        let file = self.swarm.mail(OP, "pending_approval").into_iter().find(is_own).unwrap();
        let (verb, id) = (if approves { "approve" } else { "retry" }, file.file_stem().unwrap().display());
        self.run(OP, &format!("swarmctl {verb} {id}"), Some("that message is")).ok();
        if approves { self.model.approve(role) } else { self.model.retry(role) }
    }

    /// The role, or the operator for it, does what is due. A `wayward` one may also go back or try what is refused.
    fn advance(&mut self, role: usize, wayward: bool) {
        let (own, strays) = (&self.model.roles[role], wayward && self.dice.one_in(3));
        let is_returning = own.work.iter().any(|item| item.kind == Kind::Return) && !strays;
        match () {
            () if wayward && self.dice.one_in(10) => self.next(role),
            () if own.held.is_some() => self.decide(role, !strays),
            () if own.work.is_empty() => self.next(role),
            () if own.work[0].is_merge_only() || (role == 0 && is_returning) => self.finish(role),
            () if wayward && self.dice.one_in(12) => self.finish(role),
            () => self.send(role, strays || is_returning),
        }
    }

    fn step(&mut self) {
        let open: Vec<_> = self.model.lanes.iter().filter_map(|(task, lane)| lane.map(|_| *task)).collect();
        let is_busy = |role: &usize| {
            let Role { inbox, work, held, .. } = &self.model.roles[*role];
            inbox.len() + work.len() > 0 || held.is_some() || self.model.outbox.iter().any(|item| item.to == *role)
        };
        let busy: Vec<_> = (0..self.model.roles.len()).filter(is_busy).collect();
        match self.dice.below(24) {
            roll if open.len() < 2 || (roll < 2 && open.len() < 4) => self.new_task(),
            2 => {
                let task = self.dice.pick(&open);
                self.run(OP, &format!("swarmctl task cancel t{task}"), Some("Unknown task")).ok();
                self.model.cancel(task);
            }
            3 => {
                self.run(OP, "handoffd --once", None).ok();
                self.model.deliver();
            }
            _ => {
                let role = self.dice.pick(&busy);
                self.advance(role, true);
            }
        }
    }

    fn compare(&self) {
        let number = |name: &str| name[1..].parse::<usize>().unwrap();
        let real = |who: &str, folder| -> Vec<(Tasks, bool)> {
            let read = |file: &PathBuf| {
                let names = format!("{},{}", header(file, "task"), header(file, "task_names"));
                (names.split_terminator(',').map(number).collect(), header(file, "non-forwarding") == "true")
            };
            self.swarm.mail(who, folder).iter().map(read).collect()
        };
        let ideal =
            |items: &[Item]| Vec::from_iter(items.iter().map(|item| (item.tasks.clone(), item.is_merge_only())));
        let sorted = |mut items: Vec<(Tasks, bool)>| {
            items.sort();
            items
        };
        for (index, role) in self.model.roles.iter().enumerate() {
            assert_eq!(real(&name(index), "inbox/new"), ideal(&role.inbox), "the inbox of r{index}");
            let work: Tasks = real(&name(index), "inbox/in_process").into_iter().flat_map(|item| item.0).collect();
            assert_eq!(work, role.tasks(), "the work of r{index}");
        }
        let held: Vec<_> = self.model.roles.iter().filter_map(|role| Some(role.held.clone()?.0)).collect();
        assert_eq!(sorted(real(OP, "pending_approval")), sorted(ideal(&held)), "what is held");
        assert_eq!(sorted(real(OP, "outbox")), sorted(ideal(&self.model.outbox)), "the outbox");
        assert_eq!(real(OP, "failed"), []);
        let card = |line: &str| {
            let cells: Vec<_> = line.split('\t').collect();
            (number(cells[0]), Some(cells[1]).filter(|lane| *lane != "done").map(number))
        };
        let board = self.swarm.read(OP, ".swarmforge/board/tasks.tsv");
        assert_eq!(board.lines().map(card).collect::<BTreeMap<_, _>>(), self.model.lanes, "the board");
    }
}

fn walk(seed: u64) {
    let mut walk = Walk::new(seed);
    for _ in 0..STEPS {
        walk.step();
        walk.compare();
    }
    for role in (0..walk.model.roles.len()).cycle() {
        walk.advance(role, false);
        walk.compare();
        if walk.model.is_at_rest() {
            break;
        }
    }
    assert!(walk.model.lanes.values().all(Option::is_none), "every card is done");
    walk.swarm.ctl("land").ok();
    for (file, _) in walk.files.iter().filter(|(_, tasks)| tasks.iter().any(|task| walk.model.lanes.contains_key(task)))
    {
        assert!(walk.swarm.has(OP, file), "{file} has not landed");
    }
    assert_eq!(walk.swarm.status()["delegations"], serde_json::json!([]));
    assert_healthy(&walk.swarm);
}

/// Even seeds make pipelines and odd ones hierarchies.
fn walks(parity: u64) {
    let seeds = number_from("SWARMFORGE_TEST_FIRST_SEED", 0)..number_from("SWARMFORGE_TEST_LAST_SEED", 11) + 1;
    seeds.filter(|seed| seed % 2 == parity).for_each(walk);
}

#[test]
fn pipelines_follow_the_model() {
    walks(0);
}

#[test]
fn hierarchies_follow_the_model() {
    walks(1);
}
