//! `swarmctl leave`: a host hands its tasks back and stops, or the hub drops a host that is gone.

use crate::error::{Error, Result};
use crate::model::hosts::{Membership, WorkerCounts};
use crate::model::ids::HostName;
use crate::model::remedy::Remedy;
use crate::ops::exchange::term;
use crate::ops::sink::Sink;
use crate::ops::{roll, swarm, transact};
use crate::text;
use crate::views::hosts::HostView;
use crate::views::project::Project;

/// On a host. Results that it has finished go to the hub first.
pub(crate) fn leave(project: &Project, say: Sink) -> Result<String> {
    let Some(membership) = project.membership.clone() else {
        return Err(Error::failed("this is no host, so there is nothing to leave")
            .hint("Run it on the host. To drop a host that is gone, name it: swarmctl leave HOST"));
    };
    let name = membership.name.clone();
    swarm::down(&project.store, Some(project), say)?;
    term::release(project, &project.team.workspace_owners().collect::<Vec<_>>(), say)?;
    let term = term::next(membership.term, project.now());
    let left = term::begin(project, Membership { term, workers: WorkerCounts::new(), ..membership })?;
    term::confirm(&left).map_err(|error| {
        error.hint("The agents here are stopped, and the hub has yet to hear of it. Run `swarmctl leave` again.")
    })?;
    Ok(format!(
        "{name} has left, and the hub has its tasks back. `swarmctl join` comes back, and `swarmctl uninstall --purge` \
         removes the worktrees."
    ))
}

/// At the hub. What the host sends afterwards is saved and takes no effect.
pub(crate) fn drop_host(project: &Project, name: &HostName) -> Result<String> {
    if project.team.workers_on(name).next().is_none() {
        let hosts = HostView::all(project);
        let nearest = text::suggest(name.as_str(), hosts.iter().map(|host| host.name.as_str()));
        return Err(
            Error::failed(format!("no host is named '{name}'{nearest}")).hint("`swarmctl status` lists the hosts.")
        );
    }
    transact::change(project, |tx| {
        for worker in project.team.workers_on(name) {
            if let Some(mail) = tx.mailroom().claim(worker)?.items.first() {
                return Err(Error::refused(format!("{} still holds {}", worker.name, mail.message.subject())).hint(
                    format!("Run `swarmctl leave` on {name}. If it is gone: {}", Remedy::Reassign(mail.label())),
                ));
            }
        }
        roll::set_workers(project, tx, name, &WorkerCounts::new())
    })?;
    Ok(format!("{name} is dropped, and gets no work until it joins again."))
}
