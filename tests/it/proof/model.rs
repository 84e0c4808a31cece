//! What a swarm should do, in memory and with no files, git or crashes. Roles and tasks are numbers.

use std::collections::{BTreeMap, BTreeSet};

pub type Tasks = BTreeSet<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Card,
    Forward,
    Rework,
    Return,
    Terminal,
    Copy,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: Kind,
    pub from: usize,
    pub to: usize,
    pub priority: usize,
    pub tasks: Tasks,
    /// The order of posting.
    pub serial: usize,
}

impl Item {
    pub fn is_merge_only(&self) -> bool {
        matches!(self.kind, Kind::Terminal | Kind::Copy)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Role {
    pub takes_batches: bool,
    /// How many earlier roles get a copy of its handoffs.
    pub reach: usize,
    pub needs_approval: bool,
    pub inbox: Vec<Item>,
    pub work: Vec<Item>,
    /// Its handoffs that wait for the operator, each with whether for a loop. With role branches there is at most one.
    pub held: Vec<(Item, bool)>,
    /// Every task that mail has brought it, other than to merge.
    pub has_had: Tasks,
}

impl Role {
    pub fn tasks(&self) -> Tasks {
        self.work.iter().flat_map(|item| item.tasks.clone()).collect()
    }
}

#[derive(Debug, Default)]
pub struct Model {
    pub is_hierarchy: bool,
    pub has_task_branches: bool,
    /// Each card's own.
    priorities: BTreeMap<usize, usize>,
    pub roles: Vec<Role>,
    pub outbox: Vec<Item>,
    /// Each card's lane. `None` is done.
    pub lanes: BTreeMap<usize, Option<usize>>,
    /// How often each task went from one role to another.
    hops: BTreeMap<(usize, usize, usize), usize>,
    serial: usize,
}

impl Model {
    pub fn new(is_hierarchy: bool, has_task_branches: bool, roles: Vec<Role>) -> Self {
        Self { is_hierarchy, has_task_branches, roles, ..Self::default() }
    }

    fn number(&mut self, item: Item) -> Item {
        self.serial += 1;
        Item { serial: self.serial, ..item }
    }

    pub fn new_task(&mut self, task: usize, priority: usize) {
        self.lanes.insert(task, Some(0));
        self.priorities.insert(task, priority);
        let card = self.number(Item { kind: Kind::Card, from: 0, to: 0, priority, tasks: [task].into(), serial: 0 });
        self.outbox.push(card);
    }

    fn move_cards(&mut self, tasks: &Tasks, lane: Option<usize>) {
        for (_, now) in self.lanes.iter_mut().filter(|(task, _)| tasks.contains(task)) {
            *now = lane;
        }
    }

    pub fn deliver(&mut self) {
        for item in std::mem::take(&mut self.outbox) {
            if item.kind != Kind::Copy {
                self.move_cards(&item.tasks, Some(item.to).filter(|_| item.kind != Kind::Terminal));
            }
            if self.has_task_branches && item.kind == Kind::Terminal {
                continue;
            }
            if !item.is_merge_only() {
                self.roles[item.to].has_had.extend(&item.tasks);
            }
            let inbox = &mut self.roles[item.to].inbox;
            inbox.push(item);
            inbox.sort_by_key(|item| (item.priority, item.serial));
        }
    }

    pub fn next(&mut self, role: usize) {
        self.deliver();
        if self.has_task_branches {
            let role = &mut self.roles[role];
            let rank = |item: &Item| item.tasks.first().map(|task| (self.priorities[task], *task));
            if let Some(first) = role.inbox.iter().map(rank).min().filter(|_| role.work.is_empty()) {
                role.work = role.inbox.extract_if(.., |item| rank(item) == first).collect();
            }
            return;
        }
        let role = &mut self.roles[role];
        let sort = |item: &Item| (item.priority, item.is_merge_only(), item.kind == Kind::Rework);
        if let Some(first) = role.inbox.first().cloned().filter(|_| role.work.is_empty() && role.held.is_empty()) {
            let is_taken =
                |item: &mut Item| item.serial == first.serial || (role.takes_batches && sort(item) == sort(&first));
            role.work = role.inbox.extract_if(.., is_taken).collect();
        }
    }

    pub fn send(&mut self, from: usize, to: usize, kind: Kind, priority: usize) {
        let tasks = self.roles[from].tasks();
        let is_loop = tasks.iter().any(|task| self.hops.get(&(*task, from, to)) >= Some(&2));
        let item = self.number(Item { kind, from, to, priority, tasks, serial: 0 });
        let role = &mut self.roles[from];
        role.work.clear();
        if is_loop || (role.needs_approval && matches!(kind, Kind::Forward | Kind::Terminal)) {
            role.held.push((item, is_loop));
        } else {
            self.release(item);
        }
        if self.has_task_branches && !self.is_hierarchy && from + 1 == self.roles.len() {
            self.deliver();
        }
    }

    fn release(&mut self, item: Item) {
        for task in item.tasks.iter().filter(|_| matches!(item.kind, Kind::Forward | Kind::Rework)) {
            *self.hops.entry((*task, item.from, item.to)).or_default() += 1;
        }
        let reach = if item.kind == Kind::Rework || self.has_task_branches { 0 } else { self.roles[item.from].reach };
        for to in item.from.saturating_sub(reach)..item.from {
            let copy = self.number(Item { kind: Kind::Copy, to, priority: 0, ..item.clone() });
            self.outbox.push(copy);
        }
        self.outbox.push(item);
    }

    /// Whether the role's work ends with `done_with_current`, as against a send.
    pub fn may_finish(&self, role: usize) -> bool {
        (self.is_hierarchy && role == 0) || self.roles[role].work.iter().all(Item::is_merge_only)
    }

    pub fn finish(&mut self, role: usize) {
        if self.is_hierarchy {
            self.move_cards(&self.roles[role].tasks(), None);
        }
        self.roles[role].work.clear();
    }

    pub fn approve(&mut self, role: usize) {
        let (item, is_loop) = self.roles[role].held.remove(0);
        self.release(item.clone());
        self.hops.retain(|(task, ..), _| !(is_loop && item.tasks.contains(task)));
    }

    pub fn retry(&mut self, role: usize) {
        let (item, _) = self.roles[role].held.remove(0);
        self.move_cards(&item.tasks, Some(role));
        let own = &mut self.roles[role];
        if self.has_task_branches { &mut own.inbox } else { &mut own.work }.push(Item { kind: Kind::Forward, ..item });
    }

    pub fn cancel(&mut self, task: usize) {
        let is_left = |item: &mut Item| !(item.tasks.remove(&task) && item.tasks.is_empty());
        self.lanes.remove(&task);
        self.outbox.retain_mut(is_left);
        for role in &mut self.roles {
            role.inbox.retain_mut(is_left);
            role.work.retain_mut(is_left);
            role.held.retain_mut(|(item, _)| is_left(item));
        }
    }

    /// Whether the task is cancelled, or is open and has not been addressed to this role.
    pub fn is_foreign(&self, task: usize, role: usize) -> bool {
        let is_on_its_way = self.outbox.iter().any(|item| item.to == role && item.tasks.contains(&task));
        match self.lanes.get(&task) {
            None => true,
            Some(None) => false,
            Some(Some(_)) => !is_on_its_way && !self.roles[role].has_had.contains(&task),
        }
    }

    pub fn is_at_rest(&self) -> bool {
        let is_idle = |role: &Role| role.inbox.is_empty() && role.work.is_empty() && role.held.is_empty();
        self.outbox.is_empty() && self.roles.iter().all(is_idle)
    }
}
