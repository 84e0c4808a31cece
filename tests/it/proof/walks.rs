//! Random commands and crashes over random rosters. After each, the real swarm must be where the model is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::dice::Dice;
use super::model::{Item, Kind, Model, Role, Tasks};
use super::{assert_healthy, draft, header, invariants, killed_at, number_from};
use crate::fixture::{OP, Ran, Swarm};

const STEPS: usize = 76;

/// A name may be used again after a cancel. An id never is.
struct Card {
    name: String,
    id: String,
}

struct Walk {
    swarm: Swarm,
    model: Model,
    dice: Dice,
    /// The seed and all that was run, for a failure's message.
    story: String,
    /// Every card that was made, by the model's number for its task.
    cards: Vec<Card>,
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
    fn new(seed: u64, branches: &str) -> Self {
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
        let settings = format!(
            "branches = '{branches}'\nflow = '{}'\napprove = {approve:?}\n",
            if is_hierarchy { "hierarchy" } else { "pipeline" }
        );
        Self {
            swarm: Swarm::with(&rows.iter().map(String::as_str).collect::<Vec<_>>(), &settings),
            model: Model::new(is_hierarchy, branches == "task", roles),
            dice,
            story: format!("seed {seed}: {rows:?}\n{settings}"),
            cards: Vec::new(),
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

    /// The tasks that go by their name: those whose name no later card has taken.
    fn named_tasks(&self) -> Vec<usize> {
        let is_latest = |task: &usize| self.cards[task + 1..].iter().all(|later| later.name != self.cards[*task].name);
        (0..self.cards.len()).filter(is_latest).collect()
    }

    /// Makes a card, often with the name of a cancelled one.
    fn new_task(&mut self) {
        let task = self.cards.len();
        let mut cancelled = self.named_tasks();
        cancelled.retain(|old| !self.model.lanes.contains_key(old));
        let name = if !cancelled.is_empty() && self.dice.one_in(2) {
            self.cards[self.dice.pick(&cancelled)].name.clone()
        } else {
            format!("t{task}")
        };
        // Cards get priorities of their own: within one second, their names and those of handoffs sort in no set order.
        let priority = self.dice.pick(&[40, 60]);
        self.run(OP, &format!("swarmctl task new {name} --priority {priority}"), Some("Duplicate")).ok();
        let id = self.swarm.card(&name)["id"].as_str().unwrap().to_owned();
        self.cards.push(Card { name, id });
        self.model.new_task(task, priority);
    }

    /// A role that has claimed nothing sends somebody else's task, or a cancelled one. That must change nothing.
    fn trespass(&mut self) {
        let mut attempts = Vec::new();
        for (index, role) in self.model.roles.iter().enumerate() {
            if role.work.is_empty() && role.held.is_empty() {
                let foreign = self.named_tasks().into_iter().filter(|task| self.model.is_foreign(*task, index));
                attempts.extend(foreign.map(|task| (index, task)));
            }
        }
        if attempts.is_empty() {
            return;
        }
        let (role, task) = self.dice.pick(&attempts);
        let task_name = self.cards[task].name.clone();
        let is_last = role + 1 == self.model.roles.len();
        let to = if is_last && self.model.is_hierarchy { role - 1 } else { (role + 1) % self.model.roles.len() };
        draft(&self.swarm, &name(role), &name(to), &task_name);
        self.story += &format!("# {task_name}, which is not its own, to r{to}\n");
        let ran = self.run(&name(role), "swarm_handoff tmp/draft", None);

        // If the role once had a task of this name, the draft may be a repeat of its last send.
        let may_repeat = self.model.roles[role].has_had.iter().any(|old| self.cards[*old].name == task_name);
        if !(may_repeat && ran.out.starts_with("ALREADY_QUEUED")) {
            ran.exits(2);
        }
    }

    fn next(&mut self, role: usize) {
        let ran = self.run(&name(role), "ready_for_next", None);
        self.model.next(role);
        match &self.model.roles[role] {
            Role { held, .. } if !held.is_empty() && !self.model.has_task_branches => {
                ran.exits(2).prints("WAITING_FOR_APPROVAL")
            }
            Role { work, .. } if work.is_empty() => ran.ok().prints("NO_TASK"),
            _ => ran.ok().prints("PAYLOAD:"),
        };
        let held = self.model.roles[role].tasks();
        if self.model.has_task_branches && !held.is_empty() {
            for (file, tasks) in &self.files {
                let is_there = self.swarm.has(&name(role), file);
                assert!(
                    is_there == (*tasks == held) || (is_there && self.swarm.has(OP, file)),
                    "{file}, for {tasks:?}, in the claim of {held:?}"
                );
            }
        }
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
        let priority = self.dice.pick(&[30, 50, 50, 50]);
        let task = &self.cards[*tasks.first().unwrap()].name;
        self.swarm.write(
            &who,
            "tmp/draft",
            format!("type: git_handoff\nto: r{to}\npriority: {priority}\ntask: {task}\n"),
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
        let task = &self.cards[*self.model.roles[role].held[0].0.tasks.first().unwrap()].id;
        let is_own = |file: &PathBuf| header(file, "from") == name(role) && invariants::task_ids(file).contains(task);
        let file = self.swarm.mail(OP, "pending_approval").into_iter().find(is_own).unwrap();
        let (verb, id) = (if approves { "approve" } else { "retry" }, file.file_stem().unwrap().display());
        self.run(OP, &format!("swarmctl {verb} {id}"), Some("that message is")).ok();
        if approves {
            self.model.approve(role);
        } else {
            self.model.retry(role);
        }
        // Such an approval delivers too, unless it is killed first.
        if approves && self.model.has_task_branches {
            self.run(OP, "handoffd --once", None).ok();
            self.model.deliver();
        }
    }

    /// The role, or the operator for it, does what is due. A `wayward` one may also go back or try what is refused.
    fn advance(&mut self, role: usize, wayward: bool) {
        let (own, strays) = (&self.model.roles[role], wayward && self.dice.one_in(3));
        let is_returning = own.work.iter().any(|item| item.kind == Kind::Return) && !strays;
        match () {
            () if wayward && self.dice.one_in(10) => self.next(role),
            // With task branches, a role has often gone on to other tasks before the operator decides.
            () if !own.held.is_empty() && (!self.model.has_task_branches || !wayward || self.dice.one_in(3)) => {
                self.decide(role, !strays);
            }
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
            inbox.len() + work.len() > 0 || !held.is_empty() || self.model.outbox.iter().any(|item| item.to == *role)
        };
        let busy: Vec<_> = (0..self.model.roles.len()).filter(is_busy).collect();
        match self.dice.below(26) {
            roll if open.len() < 2 || (roll < 2 && open.len() < 4) => self.new_task(),
            2 => {
                let task = self.dice.pick(&open);
                let line = format!("swarmctl task cancel {}", self.cards[task].name);
                self.run(OP, &line, Some("Unknown task")).ok();
                self.model.cancel(task);
            }
            3 => {
                self.run(OP, "handoffd --once", None).ok();
                self.model.deliver();
            }
            4 | 5 => self.trespass(),
            6 | 7 if self.model.has_task_branches => {
                self.run(OP, "swarmctl land", None).ok();
                self.model.deliver();
            }
            _ => {
                let role = self.dice.pick(&busy);
                self.advance(role, true);
            }
        }
    }

    /// The real swarm keeps the promises about tasks, and is where the model is.
    fn check(&self) {
        let roles: Vec<_> = (0..self.model.roles.len()).map(name).collect();
        let finisher = if self.model.is_hierarchy { roles.first() } else { roles.last() };
        invariants::check(&self.swarm, &roles, finisher.unwrap());
        self.compare();
    }

    fn compare(&self) {
        let task_of = |id: &str| self.cards.iter().position(|card| card.id == id).expect(id);
        let role_of = |name: &str| name[1..].parse::<usize>().unwrap();
        let real = |who: &str, folder| -> Vec<(Tasks, bool)> {
            let read = |file: &PathBuf| {
                let tasks = invariants::task_ids(file).iter().map(|id| task_of(id)).collect();
                (tasks, invariants::is_merge_only(file))
            };
            self.swarm.mail(who, folder).iter().map(read).collect()
        };
        let ideal = |items: &[Item]| {
            Vec::from_iter(
                items.iter().map(|item| (item.tasks.clone(), item.is_merge_only() && !self.model.has_task_branches)),
            )
        };
        let sorted = |mut items: Vec<(Tasks, bool)>| {
            items.sort();
            items
        };
        for (index, role) in self.model.roles.iter().enumerate() {
            // With task branches it is the claims that show the order, and not the files' names.
            let in_order = |items| if self.model.has_task_branches { sorted(items) } else { items };
            assert_eq!(
                in_order(real(&name(index), "inbox/new")),
                in_order(ideal(&role.inbox)),
                "the inbox of r{index}"
            );
            let work: Tasks = real(&name(index), "inbox/in_process").into_iter().flat_map(|item| item.0).collect();
            assert_eq!(work, role.tasks(), "the work of r{index}");
        }
        let held: Vec<_> = self.model.roles.iter().flat_map(|role| &role.held).map(|(item, _)| item.clone()).collect();
        assert_eq!(sorted(real(OP, "pending_approval")), sorted(ideal(&held)), "what is held");
        assert_eq!(sorted(real(OP, "outbox")), sorted(ideal(&self.model.outbox)), "the outbox");
        assert_eq!(real(OP, "failed"), []);
        let mut lanes = BTreeMap::new();
        for (id, lane) in invariants::lanes(&self.swarm) {
            lanes.insert(task_of(&id), if lane == "done" { None } else { Some(role_of(&lane)) });
        }
        assert_eq!(lanes, self.model.lanes, "the board");
    }

    /// Lands every card. Where cancelled work would come along, it does what the refusal says.
    fn land(&self) {
        for _ in 0..=self.cards.len() {
            let ran = self.swarm.ctl("land");
            if ran.code == Some(0) {
                return;
            }
            self.swarm.land_as_offered(&ran.exits(2));
        }
        panic!("`land` has refused more often than there are cards");
    }

    /// Each task that has any file has landed as one commit, which adds its files and no others.
    fn check_commits(&self) {
        for (task, card) in self.cards.iter().enumerate().filter(|(task, _)| self.model.lanes.contains_key(task)) {
            let mut own: Vec<_> =
                self.files.iter().filter(|(_, tasks)| tasks.contains(&task)).map(|(file, _)| file.as_str()).collect();
            own.sort_unstable();
            let landed = self.swarm.git(OP, &format!("log --name-only --format=%x2b '--grep=^Task-Id: {}$'", card.id));
            assert_eq!(
                landed,
                if own.is_empty() { String::new() } else { format!("+\n\n{}", own.join("\n")) },
                "{}",
                card.name
            );
        }
    }

    /// Each file has landed, unless all the tasks that it was for are cancelled. Then it is nowhere.
    fn check_files(&self) {
        for (file, tasks) in &self.files {
            if tasks.iter().any(|task| self.model.lanes.contains_key(task)) {
                assert!(self.swarm.has(OP, file), "{file}, for {tasks:?}, has not landed");
                continue;
            }
            assert!(!self.swarm.has(OP, file), "{file}, for the cancelled {tasks:?}, has landed");
            // With task branches, a worktree is cleared only by its next claim.
            for role in (0..self.model.roles.len()).map(name).filter(|_| !self.model.has_task_branches) {
                assert!(!self.swarm.has(&role, file), "{role} still has {file}, for the cancelled {tasks:?}");
            }
        }
    }
}

fn walk(seed: u64, branches: &str) {
    let mut walk = Walk::new(seed, branches);
    for _ in 0..STEPS {
        walk.step();
        walk.check();
    }
    for role in (0..walk.model.roles.len()).cycle() {
        walk.advance(role, false);
        walk.check();
        if walk.model.is_at_rest() {
            break;
        }
    }
    assert!(walk.model.lanes.values().all(Option::is_none), "every card is done");
    walk.land();
    walk.swarm.remove_leftovers();
    walk.check_files();
    if walk.model.has_task_branches {
        walk.check_commits();
    }
    assert_eq!(walk.swarm.status()["delegations"], serde_json::json!([]));
    assert_healthy(&walk.swarm);
}

/// Even seeds make pipelines and odd ones hierarchies.
fn walks(parity: u64, branches: &str) {
    let seeds = number_from("SWARMFORGE_TEST_FIRST_SEED", 0)..number_from("SWARMFORGE_TEST_LAST_SEED", 11) + 1;
    for seed in seeds.filter(|seed| seed % 2 == parity) {
        walk(seed, branches);
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn pipelines_follow_the_model() {
    walks(0, "role");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn hierarchies_follow_the_model() {
    walks(1, "role");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn pipelines_with_task_branches_follow_the_model() {
    walks(0, "task");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn hierarchies_with_task_branches_follow_the_model() {
    walks(1, "task");
}
