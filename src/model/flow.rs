//! The flow: who is first, who is next, and what a handoff means. No other file tells one flow from another.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::delegation::Delegation;
use super::ids::{RoleName, TaskRef};
use super::message::{Hold, Message, Purpose, Status};
use super::rule::{Rule, Severity};
use super::task::Task;
use super::team::{Propagation, Receive, Role, Team};
use crate::model::ids::RouteName;
use crate::model::plan::Dispatch;
use crate::model::plan::Home;
use crate::model::team::Route;
use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Flow {
    /// A task passes each role in turn, and the last one finishes it.
    #[default]
    Pipeline,
    /// A task is delegated down and returned up, and the top role finishes it.
    Hierarchy,
}

impl Flow {
    /// Whether a result goes back to the role that handed the task down.
    pub(crate) fn has_returns(self) -> bool {
        match self {
            Self::Pipeline => false,
            Self::Hierarchy => true,
        }
    }

    /// The severity of the `chain` rule, unless the settings give one.
    pub(crate) fn chain_severity(self) -> Severity {
        match self {
            Self::Pipeline => Rule::Chain.default_severity(),
            Self::Hierarchy => Severity::Hard,
        }
    }

    /// Why a role cannot be part of this flow.
    pub(crate) fn objection_to(self, role: &Role) -> Option<&'static str> {
        let is_plain = role.receive != Receive::Batch && role.propagation == Propagation::ForwardOnly;
        match self {
            Self::Hierarchy if !is_plain => {
                Some("a hierarchy has no batch mode and no propagation; use `task` and `forward-only`")
            }
            Self::Pipeline | Self::Hierarchy => None,
        }
    }
}

/// Where a handoff is going.
#[derive(Clone, Copy)]
pub(crate) struct Course<'a> {
    pub(crate) sender: &'a Role,
    pub(crate) to: &'a [RoleName],
    pub(crate) status: Status,
    /// The delegation of this task that the sender has yet to return.
    pub(crate) owed: Option<&'a Delegation>,
    /// The operator has approved its tasks in advance.
    pub(crate) is_approved: bool,
}

/// How a role can give a task back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WayBack<'a> {
    /// As a failure, to any earlier role.
    Rework,
    ReturnTo(&'a RoleName),
    /// As a failure that the operator decides on, since its route has no earlier role.
    Operator,
    /// Nobody waits for it.
    Nowhere,
}

/// What a worker is told with a task that it has claimed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Directions {
    pub(crate) next: Option<RoleName>,
    /// The other roles to which it may delegate.
    pub(crate) alternatives: Vec<RoleName>,
    /// The roles to which it may delegate the task anew, now that a result is back.
    pub(crate) again: Vec<RoleName>,
    /// Who gets the task if it cannot be done.
    pub(crate) back: Option<RoleName>,
    pub(crate) depth: Option<usize>,
}

impl Directions {
    /// What holds of them for a task that is to be delegated, if its holder can delegate at all.
    pub(crate) fn downward(mut self) -> Self {
        if !self.again.is_empty() {
            self.alternatives = std::mem::take(&mut self.again);
            self.next = Some(self.alternatives.remove(0));
        }
        self
    }

    /// What holds of them while these delegates have yet to return the task: it cannot go up before that.
    pub(crate) fn while_awaiting(mut self, delegates: &BTreeSet<RoleName>) -> Self {
        if !delegates.is_empty() {
            let back = self.back.take();
            self.next.take_if(|next| Some(&*next) == back.as_ref());
        }
        self
    }
}

/// A team in its flow: as a whole, or as one task passes through it.
#[derive(Clone, Copy)]
pub(crate) struct Chain<'t> {
    pub(crate) flow: Flow,
    pub(crate) team: &'t Team,
    /// `None` is every role.
    pub(crate) route: Option<&'t Route>,
    /// For a subtask of a hierarchy: the role that it ends with, and that role's depth.
    home: Option<(&'t Role, usize)>,
}

impl<'t> Chain<'t> {
    pub(crate) fn new(flow: Flow, team: &'t Team) -> Self {
        Self { flow, team, route: None, home: None }
    }

    /// For a card that names this route, or none. One whose route has left the settings passes every role.
    pub(crate) fn along(self, route: Option<&RouteName>) -> Self {
        let routes = &self.team.routes;
        Self { route: route.or(routes.default.as_ref()).and_then(|name| routes.named(name)), ..self }
    }

    /// As this task passes through it. A task without a card has no route.
    pub(crate) fn of(self, task: &Task) -> Self {
        let whole = Self::new(self.flow, self.team);
        let home = task.ties().home.as_ref().and_then(|home| Some((self.team.role(&home.role)?, home.depth)));
        Self { home, ..task.card().map_or(whole, |card| whole.along(card.route.as_ref())) }
    }

    pub(crate) fn route_name(self) -> Option<RouteName> {
        self.route.map(|route| route.name.clone())
    }

    pub(crate) fn passes(self, role: &RoleName) -> bool {
        self.route.is_none_or(|route| route.roles.contains(role))
    }

    /// The roles that a task passes, in order.
    pub(crate) fn roles(self) -> impl Iterator<Item = &'t Role> {
        self.team.roles().filter(move |role| self.passes(&role.name))
    }

    pub(crate) fn master(self) -> &'t Role {
        &self.team.master().role
    }

    /// Who gets a new task. In a hierarchy, that is also where the task ends.
    pub(crate) fn first(self) -> &'t Role {
        match (self.home, self.route) {
            (Some((home, _)), _) => home,
            (None, Some(_)) => self.roles().next().unwrap_or(self.master()),
            (None, None) => self.master(),
        }
    }

    /// The depth of a role that owes this delegation, or none. The top role has 1.
    pub(crate) fn depth(self, owed: Option<&Delegation>) -> usize {
        owed.map(|open| open.depth).or(self.home.map(|(_, depth)| depth)).unwrap_or(1)
    }

    fn is_earlier(self, role: &RoleName, than: &RoleName) -> bool {
        self.team.position(role) < self.team.position(than)
    }

    fn before(self, role: &RoleName) -> Vec<&'t Role> {
        let earlier = self.team.roles().take(self.team.position(role).unwrap_or(0));
        earlier.filter(|other| self.passes(&other.name)).collect()
    }

    fn after(self, role: &RoleName) -> Option<&'t Role> {
        self.team.roles().skip(self.team.position(role)? + 1).find(|other| self.passes(&other.name))
    }

    /// Whom a role of a pipeline hands to: the next one, and from the last one whoever gets new tasks.
    fn successor(self, role: &'t Role) -> &'t Role {
        let mut fallbacks = [self.first(), self.master()].into_iter().chain(self.team.roles());
        self.after(&role.name).or_else(|| fallbacks.find(|other| other.name != role.name)).unwrap_or(role)
    }

    /// The role's place on the route, in the words of SwarmForge's `THIS_CARD`. A role off the route has none.
    pub(crate) fn place_on_route(self, role: &RoleName) -> Option<String> {
        if self.route.is_none() || !self.passes(role) {
            return None;
        }
        let upstream = Self::new(self.flow, self.team).before(role);
        Some(match self.after(role) {
            Some(next) => format!("next {}", next.name),
            None if upstream.is_empty() => "last".to_owned(),
            None => format!("last; terminal to: {}", text::join(upstream.iter().map(|role| &role.name), ",")),
        })
    }

    /// Who would take the subtasks of a task that is with this role, if anybody is left to.
    pub(crate) fn taker_of_subtasks(self, role: &RoleName, owed: Option<&Delegation>) -> Option<&'t Role> {
        match self.flow {
            Flow::Pipeline => self.after(role),
            Flow::Hierarchy if self.depth(owed) >= self.team.max_depth => None,
            Flow::Hierarchy => self.team.role(self.team.role(role)?.delegates_to.first()?),
        }
    }

    /// What a handoff is that passes a task further down, and whose place the task's subtasks take.
    pub(crate) fn downward(self) -> Purpose {
        match self.flow {
            Flow::Pipeline => Purpose::Forward,
            Flow::Hierarchy => Purpose::Delegation,
        }
    }

    /// Where a subtask ends that goes out so. `None` is where any other task does.
    pub(crate) fn home_after(self, dispatch: &Dispatch) -> Option<Home> {
        match self.flow {
            Flow::Pipeline => None,
            Flow::Hierarchy => Some(Home { role: dispatch.from.clone()?, depth: dispatch.depth?.saturating_sub(1) }),
        }
    }

    /// Who gets a task once the subtasks that went out so are in.
    pub(crate) fn after_subtasks(self, dispatch: &Dispatch) -> &'t Role {
        let role = match self.flow {
            Flow::Pipeline => self.roles().last(),
            Flow::Hierarchy => dispatch.from.as_ref().and_then(|role| self.team.role(role)),
        };
        role.unwrap_or(self.first())
    }

    /// The roles to which this one passes a task on.
    pub(crate) fn next_roles(self, role: &'t Role) -> Vec<RoleName> {
        match self.flow {
            Flow::Pipeline => vec![self.successor(role).name.clone()],
            Flow::Hierarchy => role.delegates_to.clone(),
        }
    }

    /// Whether the role's handoff, unless it is rework, finishes its tasks.
    pub(crate) fn finishes_by_sending(self, role: &RoleName) -> bool {
        match self.flow {
            Flow::Pipeline => self.team.role(role).is_some() && self.after(role).is_none(),
            Flow::Hierarchy => false,
        }
    }

    /// Whether the role's `done_with_current` finishes its tasks. The top of a hierarchy has nobody to hand to, and
    /// neither has a team of one.
    pub(crate) fn finishes_by_done(self, role: &RoleName) -> bool {
        match self.flow {
            Flow::Pipeline => self.first().name == *role && self.team.roles().count() == 1,
            Flow::Hierarchy => self.first().name == *role,
        }
    }

    pub(crate) fn purpose(self, course: Course) -> Purpose {
        let sender = &course.sender.name;
        match self.flow {
            Flow::Pipeline => {
                let goes_back = course.to.iter().all(|role| self.is_earlier(role, sender) && self.passes(role));
                if course.status == Status::Fail && goes_back {
                    Purpose::Rework
                } else if self.finishes_by_sending(sender) {
                    Purpose::Terminal
                } else {
                    Purpose::Forward
                }
            }
            Flow::Hierarchy => {
                let is_below = |role| course.sender.delegates_to.contains(role) || self.is_earlier(sender, role);
                if course.owed.is_some_and(|open| course.to.iter().all(|role| *role == open.from)) {
                    Purpose::Return
                } else if course.to.iter().all(is_below) {
                    Purpose::Delegation
                } else {
                    Purpose::Forward
                }
            }
        }
    }

    /// The recipients that keep a handoff on this course in the chain.
    pub(crate) fn allowed_recipients(self, course: Course) -> Vec<RoleName> {
        let sender = &course.sender.name;
        match (self.purpose(course), self.flow) {
            (Purpose::Terminal, _) => {
                let usual = self.team.role(sender).map(|sender| &self.successor(sender).name);
                let is_fit = |role: &&RoleName| {
                    self.is_earlier(role, sender) || **role == self.master().name || Some(*role) == usual
                };
                let fitting: Vec<_> = course.to.iter().filter(is_fit).cloned().collect();
                if fitting.is_empty() { Vec::from_iter(usual.cloned()) } else { fitting }
            }
            (Purpose::Rework | Purpose::Return, _) => course.to.to_vec(),
            (_, Flow::Pipeline) => Vec::from_iter(self.after(sender).map(|next| next.name.clone())),
            (_, Flow::Hierarchy) => course.sender.delegates_to.clone(),
        }
    }

    pub(crate) fn way_back(self, course: Course<'_>) -> WayBack<'_> {
        match (self.flow, course.owed) {
            (Flow::Pipeline, _) if self.route.is_some() && self.before(&course.sender.name).is_empty() => {
                WayBack::Operator
            }
            (Flow::Pipeline, _) => WayBack::Rework,
            (Flow::Hierarchy, Some(open)) => WayBack::ReturnTo(&open.from),
            (Flow::Hierarchy, None) => WayBack::Nowhere,
        }
    }

    /// Whether a role may send a task that it has not claimed. Otherwise the card would move, or finish, behind the
    /// back of the role that has the work.
    pub(crate) fn may_send_unclaimed(self, course: Course, task: &Task, open: &[Delegation]) -> bool {
        let sender = &course.sender.name;
        let Some(lane) = task.lane() else { return true };
        if lane == sender {
            return true;
        }
        match self.flow {
            // The card stays where it is if the handoff goes to the role that has it, as an addition or as help.
            Flow::Pipeline => match self.purpose(course) {
                Purpose::Terminal => false,
                _ if course.to.first() == Some(lane) => true,
                purpose => purpose == Purpose::Forward && course.to.contains(lane) && task.hops(sender, lane) > 0,
            },
            Flow::Hierarchy => open.iter().any(|open| open.task == *task.key() && open.involves(sender)),
        }
    }

    /// Why a handoff must wait for the operator, apart from a loop.
    pub(crate) fn hold(self, course: Course) -> Option<Hold> {
        let goes_on = !matches!(self.purpose(course), Purpose::Rework | Purpose::Return);
        let for_result = match self.flow {
            Flow::Pipeline => match course.status {
                Status::Fail if goes_on => Some(Hold::Fail),
                Status::Partial => Some(Hold::Partial),
                Status::Pass | Status::Fail => None,
            },
            // Whoever gets the return decides.
            Flow::Hierarchy => None,
        };
        let for_approval =
            if goes_on && course.sender.needs_approval && !course.is_approved { Some(Hold::Approval) } else { None };
        for_result.or(for_approval)
    }

    /// Who gets a merge-only copy of a handoff. With role branches, the master always gets a finished task's commit.
    pub(crate) fn copies(self, course: Course) -> Vec<RoleName> {
        if self.team.has_task_branches() {
            return Vec::new();
        }
        let purpose = self.purpose(course);
        let earlier = self.before(&course.sender.name);
        let behind = match course.sender.propagation {
            _ if purpose == Purpose::Rework => &[],
            Propagation::ForwardOnly => &[],
            Propagation::BackOne => &earlier[earlier.len().saturating_sub(1)..],
            Propagation::BackAll => &earlier[..],
        };
        let mut copies: Vec<_> = behind.iter().map(|role| role.name.clone()).collect();
        let master = &self.master().name;
        let has_it = *master == course.sender.name || course.to.contains(master) || copies.contains(master);
        if purpose == Purpose::Terminal && !has_it {
            copies.push(master.clone());
        }
        copies
    }

    /// Whether a handoff opens a delegation when it is delivered.
    pub(crate) fn delegates(self, course: Course) -> bool {
        self.purpose(course) == self.downward() && self.delegates_downward(course.sender)
    }

    /// Whether it is a delegation when this role passes a task further down.
    pub(crate) fn delegates_downward(self, role: &Role) -> bool {
        match self.flow {
            Flow::Pipeline => role.is_orchestrator,
            Flow::Hierarchy => true,
        }
    }

    /// Whether a role that follows these directions passes its task further down, and neither returns nor finishes it.
    pub(crate) fn goes_down(self, role: &Role, directions: &Directions) -> bool {
        match self.flow {
            Flow::Pipeline => self.after(&role.name).is_some(),
            Flow::Hierarchy => directions.next.is_some() && directions.next != directions.back,
        }
    }

    /// Whether a message that reaches `recipient` ends a delegation: rework has then come back to its orchestrator, or
    /// past it.
    pub(crate) fn delivery_closes(self, open: &Delegation, message: &Message, recipient: &RoleName) -> bool {
        message.purpose() == Some(Purpose::Rework)
            && message.carries(&open.task)
            && !self.is_earlier(&open.from, recipient)
    }

    /// What to tell a role that has claimed this message. `owed` is the delegation of its task that it must return.
    pub(crate) fn directions(self, role: &'t Role, message: &Message, owed: Option<&Delegation>) -> Directions {
        let is_handoff = message.handoff().is_some();
        if message.is_merge_only || (!is_handoff && message.tasks.is_empty()) {
            return Directions::default();
        }
        match self.flow {
            Flow::Pipeline => {
                let next = &self.successor(role).name;
                let sender = message.from.role().and_then(|sender| self.team.role(sender));
                let back = if message.brings_result() {
                    self.before(&role.name).pop()
                } else {
                    sender.filter(|sender| {
                        is_handoff && self.is_earlier(&sender.name, &role.name) && self.passes(&sender.name)
                    })
                };
                Directions {
                    next: (*next != role.name).then(|| next.clone()),
                    back: back.map(|sender| sender.name.clone()),
                    ..Directions::default()
                }
            }
            Flow::Hierarchy => {
                let delegator = owed.map(|open| open.from.clone());
                let depth = self.depth(owed);
                let delegates = if depth < self.team.max_depth { role.delegates_to.clone() } else { Vec::new() };
                let upward = Directions {
                    next: delegator.clone(),
                    alternatives: Vec::new(),
                    again: delegates,
                    back: delegator,
                    depth: Some(depth),
                };
                if message.brings_result() { upward } else { upward.downward() }
            }
        }
    }

    /// The role that still waits for a handoff, if this one finished its claim without sending any.
    pub(crate) fn awaiting_handoff(self, role: &'t Role, claim: &Claim, tasks: &[ClaimedTask]) -> Option<DueHandoff> {
        if self.finishes_by_done(&role.name) {
            return None;
        }
        match self.flow {
            Flow::Pipeline => {
                let has_commit = claim.messages().any(|message| message.handoff().is_some() && !message.is_merge_only);
                let has_card = tasks.iter().any(|claimed| claimed.task.lane() == Some(&role.name));
                let is_awaited = has_card || (has_commit && self.after(&role.name).is_some());
                let task = tasks.first().map(|claimed| claimed.task.key().clone());
                is_awaited.then(|| DueHandoff { task, by: self.successor(role).name.clone() })
            }
            Flow::Hierarchy => tasks.iter().filter(|claimed| !claimed.is_delegated).find_map(|claimed| {
                Some(DueHandoff { task: Some(claimed.task.key().clone()), by: claimed.owed?.from.clone() })
            }),
        }
    }

    /// An orchestrator, and every role that may have the task from it.
    pub(crate) fn role_and_delegates(self, top: &RoleName, task: &TaskRef, open: &[Delegation]) -> BTreeSet<RoleName> {
        let mut roles = BTreeSet::from([top.clone()]);
        match self.flow {
            Flow::Pipeline => {
                roles
                    .extend(self.team.roles().skip(self.team.position(top).unwrap_or(0)).map(|role| role.name.clone()));
            }
            Flow::Hierarchy => {}
        }
        while let Some(next) =
            open.iter().find(|open| open.task == *task && roles.contains(&open.from) && !roles.contains(&open.to))
        {
            roles.insert(next.to.clone());
        }
        roles
    }

    /// Who gets a finished task that must be mended. `named` is the settings' choice.
    pub(crate) fn fixer(self, named: Option<&RoleName>) -> &'t Role {
        match self.flow {
            Flow::Pipeline => {
                let named = self.roles().find(|role| Some(&role.name) == named);
                named.or_else(|| self.roles().find(|role| !role.needs_approval)).unwrap_or(self.first())
            }
            Flow::Hierarchy => self.first(),
        }
    }

    /// Whether this role merges the trunk into a task that could not land, or only passes the task down.
    pub(crate) fn mends(self, role: &Role) -> bool {
        match self.flow {
            Flow::Pipeline => true,
            Flow::Hierarchy => {
                role.delegates_to.is_empty() || (!role.is_orchestrator && role.name != self.first().name)
            }
        }
    }

    /// Who takes over a message whose recipient has left the roster.
    pub(crate) fn heir(self, message: &Message) -> &'t Role {
        let Some(sender) = message.from.role().and_then(|sender| self.team.role(sender)) else { return self.first() };
        match self.flow {
            Flow::Pipeline if message.purpose() == Some(Purpose::Rework) => {
                self.before(&sender.name).pop().unwrap_or(sender)
            }
            Flow::Pipeline => self.after(&sender.name).unwrap_or(sender),
            Flow::Hierarchy => self.first(),
        }
    }
}

/// A claimed task, with its holder's delegations of it.
pub(crate) struct ClaimedTask<'a> {
    pub(crate) task: Task,
    /// The delegation that the holder has yet to return.
    pub(crate) owed: Option<&'a Delegation>,
    /// The holder has itself delegated the task, and waits for it.
    pub(crate) is_delegated: bool,
}

/// A handoff that has not been sent.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct DueHandoff {
    pub(crate) task: Option<TaskRef>,
    pub(crate) by: RoleName,
}

#[cfg(test)]
mod tests;
