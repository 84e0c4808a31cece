//! `swarmctl join`: make this clone a host of a hub, or change which workers it runs.

use std::path::{Path, PathBuf};

use crate::clock::Clock;
use crate::cluster::{Address, Channel, Server, URL_VARIABLE};
use crate::error::{Cause, Error, Result};
use crate::format::settings;
use crate::git::{Checkout, Repo};
use crate::model::hosts::{Membership, OrdersVersion, WorkerCounts};
use crate::model::ids::{self, HostName, UnknownFields};
use crate::model::team::Worker;
use crate::ops::exchange::wire::{self, HubCard};
use crate::ops::exchange::{host_side, term};
use crate::ops::sink::Sink;
use crate::ops::{daemon_control, recovery, worktrees};
use crate::store::config::SETTINGS;
use crate::store::disk::Store;
use crate::text;
use crate::views::hosts;
use crate::views::project::Project;

pub(crate) struct Request<'a> {
    pub(crate) workers: WorkerCounts,
    pub(crate) name: Option<HostName>,
    /// The hub's id, or its start.
    pub(crate) hub: Option<&'a str>,
}

/// It starts nothing.
pub(crate) fn join(dir: &Path, request: Request, say: Sink) -> Result<Project> {
    let root = find_clone(dir)?;
    let store = Store::at(&root);
    let before = store.membership()?;
    let name = choose_name(request.name, before.as_ref())?;
    let address = find_server(&store, before.as_ref())?;
    let server = Server::connect(&address, || {})?;
    let hub = choose_hub(&server, &Repo::at(&root), request.hub, before.as_ref())?;
    let charter = host_side::fetch_charter(&Channel::open_as_host(server, &hub.id, &name)?)?;

    // One that the hub counts on keeps its name, since its claims and its letters go by that.
    let is_displaced = store.hub_contact().is_displaced;
    let counted_on =
        before.as_ref().filter(|own| !own.workers.is_empty() && own.seen != OrdersVersion::default() && !is_displaced);
    if let Some(own) = counted_on.filter(|own| own.hub != hub.id || own.name != name) {
        return Err(Error::refused(format!(
            "this clone is the host {}, so it cannot take another name or hub",
            own.name
        ))
        .hint("Run `swarmctl leave` first, even if its hub is gone, and then this command again."));
    }
    let membership = Membership {
        hub: hub.id,
        clone: before.as_ref().map_or_else(wire::new_id, |before| Ok(before.clone.clone()))?,
        term: term::next(before.as_ref().map_or(0, |before| before.term), Clock::system().now()),
        workers: request.workers,
        url: address.url,
        insecure: address.insecure,
        letters: store.letters()?.last().map_or(0, |letter| letter.number),
        seen: counted_on.map_or(OrdersVersion::default(), |before| before.seen),
        name,
        unknown: UnknownFields::new(),
    };
    let planned = Project::of_host(&store, &charter, membership.clone())?;
    hosts::check_workers(&planned, &membership.name, &membership.workers)?;
    Repo::at(&root).checkout()?.add_excludes()?;
    let had_daemon = daemon_control::stop(&store)?;
    store.keep_charter(&charter)?;
    let confirmed = match before {
        None => enrol(&store, &membership),
        Some(before) => change(&Project::open(&root)?, &planned, before, membership, say),
    };
    if confirmed.is_err() && had_daemon {
        daemon_control::start(&store)?;
    }
    confirmed?;

    let project = Project::open(&root)?;
    say(&format!("Joined {} as the host {}.", hub.name, project.store.require_membership()?.name));
    recovery::begin_history(&project, say)?;
    // The agent's task may be what mends a set-up that fails.
    if let Some(failure) = worktrees::install(&project, say)? {
        say(&format!("WARNING {}", failure.message()));
    }
    if had_daemon {
        daemon_control::start(&store)?;
    }
    Ok(project)
}

/// For a clone that was no host. If the hub refuses it, nothing is left of the attempt.
fn enrol(store: &Store, membership: &Membership) -> Result<()> {
    store.begin_membership(membership)?;
    match term::confirm(&Project::open(store.root())?) {
        Err(error) if matches!(error.cause, Cause::Refused(_)) => store.end_membership().and(Err(error)),
        outcome => outcome.map_err(|error| error.hint("Then run this command again.")),
    }
}

/// If the hub refuses, the host is as it was. The hub then gives its workers their tasks again.
fn change(present: &Project, planned: &Project, before: Membership, membership: Membership, say: Sink) -> Result<()> {
    let is_same_hub = before.hub == membership.hub;
    let goes = |worker: &&Worker| !is_same_hub || planned.team.worker(&worker.name).is_none();
    term::release(present, &present.team.workspace_owners().filter(goes).collect::<Vec<_>>(), say)?;
    let changed = term::begin(present, membership)?;
    match term::confirm(&changed) {
        Err(error) if matches!(error.cause, Cause::Refused(_)) => {
            let seen =
                if is_same_hub { changed.store.require_membership()?.seen.max(before.seen) } else { before.seen };
            term::begin(&changed, Membership { seen, ..before }).and(Err(error))
        }
        outcome => outcome.map_err(|error| error.hint("Then run this command again.")),
    }
}

fn find_clone(dir: &Path) -> Result<PathBuf> {
    let checkout = Checkout::around(dir).next().ok_or_else(|| {
        Error::failed(format!("{} is not in a git repository", dir.display()))
            .hint("Clone the hub's repository, change to the clone, and run this again.")
    })?;
    let root = checkout.main_top().unwrap_or(&checkout.top).to_owned();
    let store = Store::at(&root);
    let repo = Repo::at(&root);
    store.check_format()?;
    repo.require_head()?;
    if store.roll()?.hub.is_some() {
        return Err(Error::refused(format!("{} is a hub itself", root.display()))
            .hint("Run this in a clone on another machine."));
    }
    if store.membership()?.is_none()
        && !store.has_charter()
        && (store.has_baseline() || !store.board()?.rows().is_empty())
    {
        return Err(Error::refused(format!(
            "{} has a swarm of its own, and a host has only the hub's",
            root.display()
        ))
        .hint(
            "Run this in a fresh clone, with no `swarmctl init`. `swarmctl uninstall --purge` gives that swarm up.",
        ));
    }
    if repo.is_shallow()? {
        return Err(Error::refused("this clone is shallow, and a task may start from any commit of the hub's")
            .hint("Run `git fetch --unshallow`, and then this command again."));
    }
    Ok(root)
}

fn choose_name(typed: Option<HostName>, before: Option<&Membership>) -> Result<HostName> {
    if let Some(name) = typed.or_else(|| Some(before?.name.clone())) {
        return Ok(name);
    }
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let name = ids::slug(machine.split('.').next().unwrap_or_default());
    HostName::parse(&name).map_err(|fault| Error::refused(fault).hint("Give one with --name."))
}

/// The variable comes first, then the clone's own settings, and then what it has joined with before.
fn find_server(store: &Store, before: Option<&Membership>) -> Result<Address> {
    let invalid =
        |fault| Error::failed(format!("{SETTINGS} is invalid: {fault}")).hint("Correct it, and run this again.");
    let cluster = settings::cluster(&store.source(SETTINGS)?.unwrap_or_default()).map_err(invalid)?;
    let earlier = before.map(|before| Address { url: before.url.clone(), insecure: before.insecure });
    Address::find(&cluster)?.or(earlier).ok_or_else(|| {
        Error::failed("no server is named")
            .hint(format!("Set {URL_VARIABLE}=tls://HOST:4222, or pull the hub's {SETTINGS} with its [cluster] url."))
    })
}

fn choose_hub(server: &Server, repo: &Repo, wanted: Option<&str>, before: Option<&Membership>) -> Result<HubCard> {
    let mut own = Vec::new();
    let mut others = Vec::new();
    for answer in server.ask_for_hubs()? {
        match wire::open::<HubCard>(&answer) {
            Ok(card) if !ids::is_hex(&card.body.id) || wanted.is_some_and(|id| !card.body.id.starts_with(id)) => {}
            Ok(card) if !repo.present(&card.body.landmarks)?.is_empty() => own.push(card.body),
            Ok(card) => {
                others
                    .push(format!("{} is of another repository than this clone.", text::excerpt(&card.body.name, 80)));
            }
            Err(error) => others.push(format!("One cannot be joined: {}", error.summary())),
        }
    }
    if let Some(known) = own.iter().position(|card| before.is_some_and(|before| before.hub == card.id)) {
        return Ok(own.swap_remove(known));
    }
    if own.len() > 1 {
        let choices = text::join(own.iter().map(|card| format!("--hub {} ({})", card.id, card.name)), ", ");
        return Err(Error::refused("several hubs on that server work on this repository")
            .hint(format!("Choose one: {choices}. `swarmctl doctor` at a hub prints its id.")));
    }
    own.pop().ok_or_else(|| match others.as_slice() {
        [] => Error::failed(format!("no hub{} answers on that server", wanted.map_or("", |_| " with that id")))
            .hint("At the hub, set branches = \"task\" and [cluster] url, and run `swarmctl up`. Then run this again."),
        _ => Error::refused(format!("no hub on that server fits this clone. {}", others.join(" ")))
            .hint("Run this in a clone of the hub's repository, with the hub's release."),
    })
}
