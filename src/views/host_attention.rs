//! What hosts add to the overview: their word on their workers, and the items for a silent host or a lost server.

use std::collections::BTreeMap;

use super::activity::{Activity, PaneView, WorkerView};
use super::budget::Unmeasured;
use super::hosts::{self, HostState, HostView, HubView};
use super::item::{Item, ItemKind};
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use crate::model::ids::WorkerName;
use crate::model::progress::Progress;
use crate::model::remedy::Remedy;
use crate::model::report::{AgentReport, AgentTrouble, AgentTroubleKind, Contact, PaneReport};
use crate::{text, time};

/// The kinds of item that a host passes on to the hub, and the state of a worker that has one.
const PASSED_ON: [(AgentTroubleKind, ItemKind, Option<Activity>); 8] = [
    (AgentTroubleKind::Dead, ItemKind::Dead, Some(Activity::Dead)),
    (AgentTroubleKind::Limited, ItemKind::Limited, Some(Activity::Limited)),
    (AgentTroubleKind::Dialog, ItemKind::Dialog, Some(Activity::Waiting)),
    (AgentTroubleKind::MissedWake, ItemKind::MissedWake, None),
    (AgentTroubleKind::MissedRestart, ItemKind::MissedRestart, None),
    (AgentTroubleKind::FailedMerge, ItemKind::FailedMerge, Some(Activity::Waiting)),
    (AgentTroubleKind::Broken, ItemKind::Broken, None),
    (AgentTroubleKind::Stalled, ItemKind::Stalled, Some(Activity::Stalled)),
];
const MAX_PANE_LINES: usize = 40;

/// On a host: what it tells the hub of its workers.
pub(crate) fn reports<'v>(
    project: &Project,
    snapshot: &Snapshot,
    views: impl Iterator<Item = &'v WorkerView>,
    items: &[Item],
) -> BTreeMap<WorkerName, AgentReport> {
    let report = |view: &WorkerView| {
        let worker = project.team.worker(&view.worker)?;
        let passed_on = |item: &Item| {
            let (kind, ..) = PASSED_ON.into_iter().find(|(_, known, _)| *known == item.kind)?;
            Some(AgentTrouble { kind, matter: item.matter.clone(), since: item.since })
        };
        let item = items.iter().filter(|item| item.role.as_deref() == Some(view.worker.as_str())).find_map(passed_on);
        let conflict = if view.state == Activity::Conflict { view.reason.clone() } else { None };
        let is_untroubled = matches!(view.state, Activity::Idle | Activity::Working);
        let report = AgentReport {
            claim: snapshot.state.of(worker).remote.claim,
            progress: view.progress.clone().map(Progress::shortened),
            context: view.context,
            pane: view.pane.clone().map(|PaneView { last_lines, guarded, outdated, .. }| PaneReport {
                last_lines,
                guarded,
                outdated,
            }),
            trouble: item.or(conflict.map(|matter| AgentTrouble {
                kind: AgentTroubleKind::Conflict,
                matter,
                since: None,
            })),
            remark: if is_untroubled { view.reason.clone() } else { None },
            unmeasured: Unmeasured::of(project, &snapshot.state, worker).map(|unmeasured| unmeasured.why),
        };
        Some((view.worker.clone(), report))
    };
    views.filter_map(report).collect()
}

/// At the hub: corrects each remote worker's view by its host's report, and returns the items that come of the hosts.
pub(crate) fn refine(project: &Project, snapshot: &Snapshot, all: &[HostView], views: &mut [WorkerView]) -> Vec<Item> {
    let mut items = Vec::from_iter(lost_server(project));
    for (queue, view) in snapshot.queues.iter().zip(views) {
        let Some(host) = all.iter().find(|host| queue.worker.host() == Some(&host.name)) else { continue };
        view.host = Some(host.name.clone());
        view.reported_at = host.reported_at;
        if host.state == HostState::Silent {
            view.set(Activity::Silent, format!("its host {} has fallen silent", host.name), None);
            view.stalled_since = None;
            items.extend(stuck_task(project, host, queue));
        } else if let Some(agent) = hosts::agent(project, &snapshot.state, queue.worker) {
            items.extend(apply(project, queue, agent, view));
        }
    }
    for host in all {
        let item = |kind, matter| Item::new(kind, format!("host-{}", host.name), matter).since(host.reported_at);
        let holds_work = |queue: &Queue| queue.worker.host() == Some(&host.name) && !queue.claim.is_empty();
        if let Some(trouble) = &host.trouble {
            items.push(item(ItemKind::HostTrouble, trouble.clone()).since(None).remedy(Remedy::Doctor));
        } else if host.state == HostState::Silent && !snapshot.queues.iter().any(holds_work) {
            let matter = format!("{}. Start it again, or drop it if it is gone for good", silence(project, host));
            items.push(
                item(ItemKind::SilentHost, matter).remedy(Remedy::Shell(format!("swarmctl leave {}", host.name))),
            );
        }
    }
    items
}

fn silence(project: &Project, host: &HostView) -> String {
    match host.reported_at {
        Some(at) => format!("the host {} has been silent for {}", host.name, time::age(time::since(at, project.now()))),
        None => format!("the host {} has not reported", host.name),
    }
}

fn stuck_task(project: &Project, host: &HostView, queue: &Queue) -> Option<Item> {
    let claimed = queue.claim.items.first()?;
    let matter = format!(
        "{}, and {} holds {}. It goes on if the host comes back. Another worker would start from its last handoff",
        silence(project, host),
        queue.worker.name,
        claimed.message.subject()
    );
    let item = Item::new(ItemKind::SilentHost, claimed.label(), matter).of(&queue.worker.name);
    Some(item.on(&claimed.message.tasks).since(host.reported_at).settled_by(&[Remedy::Reassign]))
}

fn apply(project: &Project, queue: &Queue, agent: AgentReport, view: &mut WorkerView) -> Option<Item> {
    view.context = agent.context;
    view.pane = agent.pane.map(|PaneReport { last_lines, guarded, outdated }| PaneView {
        id: None,
        last_lines: last_lines.iter().take(MAX_PANE_LINES).map(|row| text::excerpt(row, 200)).collect(),
        guarded,
        outdated,
    });
    if let (Some(remark), None) = (&agent.remark, &view.reason) {
        view.reason = Some(text::excerpt(remark, 400));
    }
    let AgentTrouble { kind, matter, since } = agent.trouble?;
    let name = &queue.worker.name;
    let matter = text::excerpt(&matter, 1000);
    let reason = matter.strip_prefix(&format!("{name}: ")).unwrap_or(&matter);
    let Some((_, kind, state)) = PASSED_ON.into_iter().find(|(known, ..)| *known == kind) else {
        view.set(Activity::Conflict, reason, None);
        return None;
    };
    view.set(state.unwrap_or(view.state), reason, None);
    if kind == ItemKind::Stalled {
        // The hub has its own item for that.
        view.stalled_since = view.stalled_since.or(since);
        return None;
    }
    view.stalled_since = None;
    let host = queue.worker.host()?;
    let is_in_worktree = matches!(kind, ItemKind::FailedMerge | ItemKind::Broken);
    let there = if is_in_worktree { "swarmctl doctor".to_owned() } else { Remedy::Attach(name.clone()).to_string() };
    let item = Item::new(kind, kind.id_for(name), format!("{matter}. To look, run `{there}` on {host}"));
    let item = item.of(name).on(queue.claim.tasks().last()).since(since).with_pane_end(view.pane_end());
    Some([Remedy::Restart(name.clone())].into_iter().chain(queue.reassignment(project)).fold(item, Item::remedy))
}

/// It changes whenever the items that come of hosts or the server may have.
pub(crate) fn fingerprint(project: &Project) -> String {
    let of_host = |HostView { name, state, trouble, .. }| {
        let agents = project.store.heard(&name).into_iter().flat_map(|heard| heard.report.agents.into_values());
        (state, trouble, agents.map(|agent| agent.trouble.map(|trouble| trouble.kind)).collect::<Vec<_>>())
    };
    let all: Vec<_> = HostView::all(project).into_iter().map(of_host).collect();
    serde_json::json!((all, lost_server(project).is_some(), project.store.hub_contact().trouble)).to_string()
}

fn lost_server(project: &Project) -> Option<Item> {
    let Contact { since, trouble } = hosts::contact(project)?;
    let matter = format!("the server is lost, so nothing passes between the machines until it is back: {}", trouble?);
    let item = Item::new(ItemKind::LostServer, "server", matter).since(Some(since)).remedy(Remedy::Doctor);
    (time::since(since, project.now()) > hosts::patience(project)).then_some(item)
}

/// On a host: drops the commands that only the hub can run.
pub(crate) fn keep_local_remedies(views: &mut [WorkerView]) {
    for view in views {
        view.next.take_if(|next| matches!(next, Remedy::Resume(_) | Remedy::Retry(_)));
    }
}

/// On a host.
pub(crate) fn of_hub(hub: &HubView) -> Option<Item> {
    Some(Item::new(ItemKind::HostTrouble, "hub", hub.trouble.clone()?).remedy(Remedy::Doctor))
}

/// Roles for which mail waits, and that have no worker on any machine.
pub(crate) fn unstaffed(project: &Project, snapshot: &Snapshot) -> Vec<Item> {
    let is_unstaffed = |queue: &&Queue| project.team.is_unstaffed(queue.worker);
    let item = |queue: &Queue| {
        let role = &queue.worker.role.name;
        let since = queue.inbox.iter().map(|mail| mail.since()).min()?;
        let matter = format!(
            "{role} has no worker, and {} for it. Give it one in roles.tsv and run `swarmctl up`, or add {role}=1 \
             to the workers of a host with `swarmctl join`",
            if queue.inbox.len() == 1 {
                "a message waits".into()
            } else {
                format!("{} messages wait", queue.inbox.len())
            }
        );
        Some(
            Item::new(ItemKind::NoWorker, format!("no-worker-{role}"), matter)
                .of(role)
                .since(since)
                .remedy(Remedy::Doctor),
        )
    };
    snapshot.queues.iter().filter(is_unstaffed).filter_map(item).collect()
}
