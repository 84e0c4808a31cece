//! The hub's side of the exchange, over one connection: take posts, read reports, give out work, and send orders.

mod intake;
mod letters;
mod orders;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::reload::reload;
use crate::cluster::{Address, Channel, Key, Post, Server};
use crate::commands::ready;
use crate::error::{Cause, Error, Result};
use crate::model::hosts::{Host, OrdersVersion};
use crate::model::ids::HostName;
use crate::model::report::{Attempt, Heard, Refusal, Report};
use crate::model::team::Worker;
use crate::ops::deliver::{self, Courier};
use crate::ops::exchange::wire::{self, HubCard, Opened, Parcel, Unconfirmed};
use crate::ops::transact;
use crate::store::files;
use crate::time;
use crate::views::project::Project;
use crate::views::{hosts, pool};

const READ_REPORTS_EVERY: Duration = Duration::from_secs(1);

/// A hub that is restored from a backup has been at a later epoch before, and never by this much.
const MAX_EPOCHS_AHEAD: u64 = 1 << 24;

/// Each may cost a call of git. A host names a few for each worker.
const MAX_KNOWN_COMMITS: usize = 5000;

/// What the hub remembers of one host for as long as the connection lasts.
#[derive(Default)]
struct Peer {
    report_revision: Option<u64>,
    /// Its last orders.
    sent: Option<(OrdersVersion, Unconfirmed)>,
    refused: Option<Refusal>,
}

pub(super) struct HubSide {
    channel: Channel,
    /// That of the last orders for any host.
    version: OrdersVersion,
    /// A digest of what is on the server.
    charter: String,
    last_beat: Option<Instant>,
    last_reading: Option<Instant>,
    peers: BTreeMap<HostName, Peer>,
}

/// The first version of an epoch that is later than any before, and than `seen`.
fn begin_epoch(project: &Project, seen: u64) -> Result<OrdersVersion> {
    transact::change(project, |tx| {
        tx.change_roll(|roll| {
            roll.epoch = roll.epoch.max(seen) + 1;
            OrdersVersion { epoch: roll.epoch, number: 0 }
        })
    })
}

/// The place of the first of these remote workers for which mail waits. All are looked at in one instant, since mail that
/// arrived meanwhile would pass by the earlier ones.
fn first_wanted(project: &Project, workers: &[&Worker]) -> Result<Option<usize>> {
    let _paused = project.store.pause_writers()?;
    let mailroom = project.mailroom();
    for (place, worker) in workers.iter().enumerate() {
        if pool::is_wanted_on_host(project, &mailroom, worker)? {
            return Ok(Some(place));
        }
    }
    Ok(None)
}

impl HubSide {
    pub(super) fn connect(
        project: &Project,
        address: &Address,
        ring: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        let server = Server::connect(address, ring)?;
        let new_id = wire::new_id()?;
        let id = transact::change(project, |tx| tx.change_roll(|roll| roll.hub.get_or_insert(new_id).clone()))?;
        let channel = Channel::open_as_hub(server, &id, project.settings.cluster.replicas.get())?;
        let repo = project.repo();
        let landmarks = repo.landmarks(&project.trunk_commit()?.map_or_else(|| repo.require_head(), Ok)?)?;
        let mut side = Self {
            channel,
            version: begin_epoch(project, 0)?,
            charter: String::new(),
            last_beat: None,
            last_reading: None,
            peers: BTreeMap::new(),
        };
        side.publish_charter(project)?;
        let card = HubCard { id, name: files::name_of(project.root()), landmarks };
        side.channel.server().answer_as_hub(wire::seal(&card, &[]))?;
        Ok(side)
    }

    /// A fault with one host stops no other. The first is returned at the end.
    pub(super) fn round(&mut self, mut project: Project) -> Result<()> {
        self.channel.server().check()?;
        let mut faults = Vec::new();
        let mut go_on = |outcome: Result<()>| match outcome {
            Err(error) if error.is_unreachable() => Err(error),
            outcome => {
                faults.extend(outcome.err());
                Ok(())
            }
        };
        if time::is_due(&mut self.last_beat, project.settings.beat()) {
            self.channel.put(Key::Beat, wire::seal(&(), &[]))?;
        }
        go_on(self.publish_charter(&project))?;
        let mut senders = Vec::new();
        // Each host waits for its receipt, so this comes to an end.
        while let Some(post) = self.channel.next_post() {
            go_on(self.take_post(&project, &post))?;
            self.channel.settle(&post)?;
            project = reload(&project)?;
            senders.push(post.sender().to_owned());
        }
        let mut names: Vec<_> = project.store.roll()?.hosts.into_keys().collect();
        // What a host has handed on goes to the next in this round, and before the sender gets its receipt.
        names.sort_by_key(|name| senders.iter().any(|sender| sender == name.as_str()));
        if !senders.is_empty() && !project.mailroom().outbox()?.is_empty() {
            match deliver::pass(&project, Courier::Daemon) {
                Ok(report) => {
                    for line in &report {
                        project.log_daemon(line);
                    }
                }
                Err(error) => go_on(Err(error))?,
            }
        }
        if time::is_due(&mut self.last_reading, project.settings.beat().min(READ_REPORTS_EVERY)) || !senders.is_empty()
        {
            for name in &names {
                go_on(self.read_report(&project, name))?;
            }
        }
        go_on(self.give_out_work(&project))?;
        for name in &names {
            go_on(self.send_orders(&project, name))?;
        }
        faults.into_iter().next().map_or(Ok(()), Err)
    }

    fn publish_charter(&mut self, project: &Project) -> Result<()> {
        let charter = orders::charter(project)?;
        let digest = wire::digest(&charter);
        if digest != self.charter {
            self.channel.put(Key::Charter, wire::seal(&charter, &[]))?;
            self.charter = digest;
        }
        Ok(())
    }

    fn take_post(&mut self, project: &Project, post: &Post) -> Result<()> {
        let name = HostName::parse(post.sender()).map_err(|why| Error::refused(format!("a post is refused: {why}")))?;
        let mut attempt = None;
        let taken = self.channel.read(post).and_then(|message| {
            let Opened::<Parcel> { body: parcel, bundle, .. } = wire::open(&message)?;
            attempt = Some(parcel.attempt());
            intake::take(project, &name, &parcel, bundle)
        });
        match taken {
            Ok(()) => project.store.keep_refusal(&name, None),
            Err(error) => self.refuse(project, &name, attempt, error),
        }
    }

    /// Tells the host, the log and the operator why a message has not been taken.
    fn refuse(&mut self, project: &Project, name: &HostName, of: Option<Attempt>, error: Error) -> Result<()> {
        if error.is_unreachable() {
            return Err(error);
        }
        let is_hubs_fault = error.is_storage_fault();
        let refusal = Refusal { of: if is_hubs_fault { None } else { of }, why: error.summary() };
        let is_its_own = |host: &&Host| refusal.of.as_ref().is_none_or(|of| of.clone == host.clone);
        if project.store.roll()?.hosts.get(name).filter(is_its_own).is_some() {
            project.store.keep_refusal(name, Some(&refusal))?;
        }
        let peer = self.peers.entry(name.clone()).or_default();
        if peer.refused.as_ref() != Some(&refusal) {
            project.log_daemon(&format!("refused a message of the host {name}: {}", refusal.why));
            self.channel.put(Key::Refusal(name), wire::seal(&refusal, &[]))?;
            peer.refused = Some(refusal);
        }
        Ok(())
    }

    fn read_report(&mut self, project: &Project, name: &HostName) -> Result<()> {
        let revision = &mut self.peers.entry(name.clone()).or_default().report_revision;
        let read = self.channel.get_if_changed(Key::Report(name), revision).and_then(|message| {
            let open = |message: Vec<u8>| wire::open::<Report>(&message).map(|opened| (opened.release, opened.body));
            message.map(open).transpose()
        });
        let (release, report) = match read {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(()),
            Err(error) => return self.refuse(project, name, None, error),
        };
        let is_its_own = project.store.roll()?.hosts.get(name).is_some_and(|host| host.clone == report.clone);
        // After a new connection the entry is read again, however old it is.
        if !is_its_own || project.store.heard(name).is_some_and(|last| last.report.at == report.at) {
            return Ok(());
        }
        if report.seen.epoch > self.version.epoch + MAX_EPOCHS_AHEAD || report.has.len() > MAX_KNOWN_COMMITS {
            return self.refuse(
                project,
                name,
                None,
                Error::refused("it is malformed: it names orders that were never given, or too many commits"),
            );
        }
        if report.seen > self.version {
            self.version = begin_epoch(project, report.seen.epoch)?;
            self.peers.clear();
        }
        let last_sent = self.peers.get(name).and_then(|peer| peer.sent.as_ref());
        if report.waiting_letters == 0 && last_sent.is_some_and(|(version, _)| *version == report.seen) {
            project.store.keep_refusal(name, None)?;
        }
        project.store.keep_heard(name, &Heard { at: project.now(), release, report })
    }

    /// Claims mail for each free remote worker, a role's first on each host before its second on any.
    fn give_out_work(&self, project: &Project) -> Result<()> {
        let hosts = project.store.roll()?.hosts;
        let mut free = Vec::new();
        for name in hosts.keys() {
            // Its report may be older than this connection, and then it may be gone by now.
            let is_sound = |heard: Heard| heard.report.seen.epoch == self.version.epoch && heard.report.fault.is_none();
            if project.store.heard(name).is_some_and(is_sound) && project.store.refusal(name).is_none() {
                let workers: Vec<_> = project.team.workers_on(name).collect();
                let pools = workers.chunk_by(|one, other| one.role.name == other.role.name);
                free.extend(pools.flat_map(|pool| pool.iter().copied().enumerate()));
            }
        }
        free.sort_by_key(|(place, _)| *place);
        let mut free: Vec<_> = free.into_iter().map(|(_, worker)| worker).collect();
        while let Some(place) = first_wanted(project, &free)? {
            ready::claim_for_host(project, free.remove(place), &|line| project.log_daemon(line))?;
        }
        Ok(())
    }

    fn send_orders(&mut self, project: &Project, name: &HostName) -> Result<()> {
        let Some(Heard { report, .. }) = hosts::if_recent(project, name) else { return Ok(()) };
        let mut orders = orders::for_host(project, name, &self.charter)?;
        let digest = wire::digest(&orders);
        if let Some((version, last)) = &self.peers.entry(name.clone()).or_default().sent
            && last.digest == digest
            && ((report.seen == *version && !report.lacks_orders) || !last.is_overdue())
        {
            return Ok(());
        }
        // The host may have taken in the last bundle by now, and then its commits need not go again.
        self.read_report(project, name)?;
        let report = project.store.heard(name).map_or(report, |heard| heard.report);
        self.version.number += 1;
        orders.version = self.version;
        let repo = project.repo();
        let put = repo
            .bundle(&orders.commits, &report.has)
            .and_then(|bundle| self.channel.put(Key::Orders(name), wire::seal(&orders, &bundle)));
        let sent = &mut self.peers.entry(name.clone()).or_default().sent;
        *sent = Some((self.version, Unconfirmed::after(sent.as_ref().map(|(_, last)| last), digest)));
        put.or_else(|error| match error.cause {
            Cause::Refused(why) => {
                let why = format!("its orders cannot go, since {why}");
                let attempt = Attempt { clone: report.clone, term: orders.term, letter: None };
                let hint = "Bring its clone up to date with `git pull`, and run `swarmctl join` there again.";
                self.refuse(project, name, Some(attempt), Error::refused(why).hint(hint))
            }
            _ => Err(error),
        })
    }
}
