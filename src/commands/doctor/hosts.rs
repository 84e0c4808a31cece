//! The server, and the machines at its other end.

use super::examination::{Examination, Health};
use crate::cluster::{Address, Server};
use crate::error::Result;
use crate::ops::exchange::host_side;
use crate::time;
use crate::views::hosts::{self, HostState, HostView, HubView};
use crate::views::project::Project;

const AREA: &str = "cluster";

/// Whether there is anything to look at.
pub(super) fn is_relevant(project: &Project) -> bool {
    let is_named = !matches!(Address::find(&project.settings.cluster), Ok(None));
    project.team.has_task_branches()
        && (is_named
            || project.store.contact().is_some()
            || project.team.roles().any(|role| role.is_on_hosts || role.workers == 0))
}

pub(super) fn examine(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    let ago =
        |at: Option<_>| at.map_or("never".into(), |at| format!("{} ago", time::age(time::since(at, project.now()))));
    if let Some(hub) = HubView::of(project)? {
        let heard =
            hub.heard_at.map_or("has not been heard yet".into(), |at| format!("was last heard {}", ago(Some(at))));
        let detail = format!("this is the host {}, and the hub {heard}", hub.host);
        exam.report(AREA, Health::Ok, detail, None);
        if let Some(trouble) = hub.trouble {
            exam.report(AREA, Health::Fault, trouble, None);
        }
    } else if let Some(advice) = hosts::may_join(project) {
        exam.report(AREA, Health::Note, "this clone is neither a hub nor a host", Some(advice.into()));
    } else if let Some(id) = project.store.roll()?.hub {
        exam.report(AREA, Health::Ok, format!("this is the hub {id}"), None);
    }
    for HostView { name, state, reported_at, release, trouble, .. } in HostView::all(project) {
        let release = release.map(|release| format!(" (release {release})")).unwrap_or_default();
        let detail = format!("the host {name}{release} is {state}, and has last reported {}", ago(reported_at));
        match state {
            HostState::Connected => exam.report(AREA, Health::Ok, detail, None),
            HostState::Unheard => exam.report(AREA, Health::Note, detail, None),
            HostState::Silent => {
                exam.report(AREA, Health::Fault, detail, Some(format!("Run `swarmctl doctor` on {name}.")));
            }
        }
        if let Some(trouble) = trouble {
            exam.report(AREA, Health::Fault, trouble, Some(format!("Run `swarmctl doctor` on {name}.")));
        }
    }
    for role in project.team.roles().filter(|_| !project.is_host()) {
        if project.team.workers_of(&role.name).iter().all(|worker| worker.is_surplus) {
            let next = format!("Add {}=1 to the workers of a host with `swarmctl join`.", role.name);
            exam.report(AREA, Health::Note, format!("{} has no worker", role.name), Some(next));
        }
    }
    server(exam)
}

/// A running daemon has the say, since it may have been given another address or login. Otherwise this connects.
fn server(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    if let Some(contact) = hosts::contact(project) {
        match contact.trouble {
            Some(why) => exam.report(AREA, Health::Fault, format!("the daemon has no server: {why}"), None),
            None => exam.report(AREA, Health::Ok, "the daemon is connected to the server", None),
        }
        return Ok(());
    }
    let address = match &project.membership {
        Some(membership) => Some(host_side::address(membership)?),
        None => Address::find(&project.settings.cluster)?,
    };
    let Some(address) = address else {
        exam.report(AREA, Health::Note, "no server is named", Some("Set `url` under [cluster].".into()));
        return Ok(());
    };
    Server::connect(&address, || {})?;
    let detail =
        format!("{} takes the login, and no daemon is connected, so nothing passes between the machines", address.url);
    exam.report(AREA, Health::Note, detail, Some("swarmctl up".into()));
    Ok(())
}
