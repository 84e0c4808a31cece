//! A host's side of the exchange, over one connection: read the orders, report, and post what has no receipt.

use std::collections::BTreeMap;
use std::time::Instant;

use super::wire::{self, Opened, Orders, Parcel, Unconfirmed};
use super::{obey, pack};
use crate::cluster::{Address, Channel, Key, Server};
use crate::error::{Error, Result};
use crate::model::hosts::{Membership, OrdersVersion};
use crate::model::ids::{CommitId, WorkerName};
use crate::model::report::{AgentReport, HubContact, Refusal, Report};
use crate::model::settings::Cluster;
use crate::store::host::Charter;
use crate::time;
use crate::views::pool;
use crate::views::project::Project;

pub(crate) type AgentReports = BTreeMap<WorkerName, AgentReport>;

/// A result that the hub has refused so often goes without its commits, so that later letters are not held up for good.
const MAX_REFUSALS: u32 = 3;

/// The revision at which each entry was last read.
#[derive(Default)]
struct Revisions {
    beat: Option<u64>,
    orders: Option<u64>,
    refusal: Option<u64>,
}

pub(crate) struct HostSide {
    channel: Channel,
    landmarks: Vec<CommitId>,
    revisions: Revisions,
    /// The last that it has carried out.
    orders: Option<Orders>,
    /// Why it could not carry out later ones.
    fault: Option<String>,
    refusal: Option<Refusal>,
    last_beat: Option<Instant>,
    reported: Option<Report>,
    /// With the hub's beat at the time. Nothing is posted again while the hub does not run.
    posted: Option<(Unconfirmed, Option<u64>)>,
    /// How often the hub has refused what is posted.
    refusals: u32,
    /// The orders on the server are another clone's.
    has_foreign_orders: bool,
    contact: HubContact,
}

/// The variable wins over what the host has joined with.
pub(crate) fn address(membership: &Membership) -> Result<Address> {
    let Membership { url, insecure, .. } = membership.clone();
    let named = Address::find(&Cluster { insecure, ..Cluster::default() })?;
    Ok(named.unwrap_or(Address { url, insecure }))
}

pub(crate) fn fetch_charter(channel: &Channel) -> Result<Charter> {
    let missing = || Error::failed("the hub has not put its settings on the server yet").hint("Try again in a moment.");
    Ok(wire::open(&channel.get_if_changed(Key::Charter, &mut None)?.ok_or_else(missing)?)?.body)
}

impl HostSide {
    pub(crate) fn connect(project: &Project, ring: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let membership = project.store.require_membership()?;
        let server = Server::connect(&address(&membership)?, ring)?;
        let repo = project.repo();
        Ok(Self {
            channel: Channel::open_as_host(server, &membership.hub, &membership.name)?,
            landmarks: repo.landmarks(&repo.require_head()?)?,
            revisions: Revisions::default(),
            orders: None,
            fault: None,
            refusal: None,
            last_beat: None,
            reported: None,
            posted: None,
            refusals: 0,
            has_foreign_orders: false,
            contact: project.store.hub_contact(),
        })
    }

    /// Returns whether the hub has all that this host has to say.
    pub(crate) fn round(&mut self, project: &Project, agents: &AgentReports) -> Result<bool> {
        self.channel.server().check()?;
        let is_beat = time::is_due(&mut self.last_beat, project.settings.beat());
        if is_beat {
            self.reported = None;
        }
        let membership = project.store.require_membership()?;
        // Each look fetches the whole entry. The one at a beat makes up for an announcement that was lost.
        if self.channel.has_new_orders() || is_beat {
            match self.follow_orders(project, &membership) {
                Err(error) if error.is_unreachable() => return Err(error),
                Err(error) => self.fault = Some(error.summary()),
                Ok(()) => {}
            }
        }
        let membership = project.store.require_membership()?;
        if self.is_displaced(&membership) {
            // Its reports would overwrite those of the clone that has the name now.
            return self.listen(project, &membership, None).map(|()| false);
        }
        let state = project.store.read_state()?;
        let responsive = project.team.workspace_owners().filter(|worker| pool::is_responsive(project, &state, worker));
        self.report(project, &membership, responsive.map(|worker| worker.name.clone()).collect(), agents)?;

        // Until its orders are here, it cannot know what the hub has. One that has never had any asks for them so.
        let none = Orders::default();
        let orders = self.orders.as_ref().or((membership.seen == OrdersVersion::default()).then_some(&none));
        let parcel = orders.map(|orders| pack::parcel(project, &membership, orders, &self.landmarks)).transpose()?;
        let is_settled = self.orders.is_some() && matches!(parcel, Some(None));
        let parcel = parcel.flatten();
        if is_beat {
            self.listen(project, &membership, parcel.as_ref())?;
        }
        if let Some(parcel) = parcel {
            self.post(project, &membership, parcel)?;
        }
        Ok(is_settled)
    }

    /// Why the hub takes nothing from this host, or gives it nothing.
    pub(crate) fn trouble(&self) -> Option<&str> {
        self.contact.trouble.as_deref()
    }

    pub(crate) fn has_posted(&self) -> bool {
        self.posted.is_some()
    }

    /// One that is only joining has seen no orders, and may find those of the last clone of that name.
    fn is_displaced(&self, membership: &Membership) -> bool {
        self.has_foreign_orders && membership.seen != OrdersVersion::default()
    }

    /// Tells the hub to give this host nothing more, since its daemon stops.
    pub(crate) fn sign_off(&mut self, project: &Project) -> Result<()> {
        let agents = self.reported.take().map(|report| report.agents).unwrap_or_default();
        let membership = project.store.require_membership()?;
        if self.is_displaced(&membership) { Ok(()) } else { self.report(project, &membership, Vec::new(), &agents) }
    }

    fn follow_orders(&mut self, project: &Project, membership: &Membership) -> Result<()> {
        let Some(message) = self.channel.get_if_changed(Key::Orders(&membership.name), &mut self.revisions.orders)?
        else {
            // At each beat this brings back mail that git has cleaned out of a worktree.
            if let (Some(standing), None) = (&self.orders, &self.reported) {
                obey::carry_out(project, standing)?;
                self.fault = None;
            }
            return Ok(());
        };
        let Opened::<Orders> { body: orders, bundle, .. } = wire::open(&message)?;
        self.has_foreign_orders = orders.clone != membership.clone;
        if self.has_foreign_orders || orders.version < membership.seen {
            return Ok(());
        }
        // Older ones must not be carried out again, in case these have been in part.
        self.orders = None;
        if wire::digest(&project.store.charter()?) != orders.charter {
            project.store.keep_charter(&fetch_charter(&self.channel)?)?;
        }
        let project = Project::open(project.root())?;
        obey::take_commits(&project, &orders, bundle)?;
        obey::carry_out(&project, &orders)?;
        self.orders = Some(orders);
        self.fault = None;
        Ok(())
    }

    fn report(
        &mut self,
        project: &Project,
        membership: &Membership,
        responsive: Vec<WorkerName>,
        agents: &AgentReports,
    ) -> Result<()> {
        let mut has = self.landmarks.clone();
        has.extend(project.trunk_commit()?.into_iter().chain(self.orders.iter().flat_map(|last| last.commits.clone())));
        has.extend(project.store.read_state()?.workers.into_values().filter_map(|mut worker| worker.settled.pop()));
        let report = Report {
            at: self.reported.as_ref().map_or(project.now(), |last| last.at),
            clone: membership.clone.clone(),
            seen: membership.seen,
            lacks_orders: self.orders.is_none(),
            waiting_letters: project.store.letter_files()?.len(),
            has: project.repo().present(&has)?,
            responsive,
            agents: agents.clone(),
            fault: self.fault.clone(),
        };
        if self.reported.as_ref() != Some(&report) {
            let report = Report { at: project.now(), ..report };
            self.channel.put(Key::Report(&membership.name), wire::seal(&report, &[]))?;
            self.reported = Some(report);
        }
        Ok(())
    }

    /// Notes whether the hub runs, and what it has against this host.
    fn listen(&mut self, project: &Project, membership: &Membership, parcel: Option<&Parcel>) -> Result<()> {
        let mut contact =
            HubContact { trouble: None, is_displaced: self.is_displaced(membership), ..self.contact.clone() };
        let had_beat = self.revisions.beat.is_some();
        if let Some(beat) = self.channel.get_if_changed(Key::Beat, &mut self.revisions.beat)?
            && had_beat
        {
            contact.heard_at = Some(project.now());
            contact.trouble =
                wire::open::<()>(&beat).err().map(|error| format!("the hub cannot be read: {}", error.summary()));
        }
        if let Some(message) =
            self.channel.get_if_changed(Key::Refusal(&membership.name), &mut self.revisions.refusal)?
        {
            self.refusal = wire::open(&message).ok().map(|opened| opened.body);
        }
        contact.trouble = contact.trouble.or_else(|| self.find_trouble(project, membership, parcel));
        if contact != self.contact {
            project.store.keep_hub_contact(&contact)?;
            self.contact = contact;
        }
        Ok(())
    }

    fn find_trouble(&self, project: &Project, membership: &Membership, parcel: Option<&Parcel>) -> Option<String> {
        if self.is_displaced(membership) {
            return Some(format!(
                "another clone has the name {} now. To bring this one's results to the hub, run `swarmctl join` with \
                 another --name.",
                membership.name
            ));
        }
        if let Some(refusal) = parcel.and_then(|parcel| self.refusal_of(parcel)) {
            return Some(format!("the hub refuses: {}", refusal.why));
        }
        let has_no_workers = |orders: &Orders| orders.term == membership.term && orders.workers.is_empty();
        if self.orders.as_ref().is_some_and(has_no_workers) && project.team.workspace_owners().next().is_some() {
            return Some("the hub has dropped this host. To work for it again, run `swarmctl join`.".to_owned());
        }
        self.fault.as_ref().map(|why| format!("the hub's orders cannot be carried out: {why}"))
    }

    fn refusal_of(&self, parcel: &Parcel) -> Option<&Refusal> {
        self.refusal.as_ref().filter(|refusal| refusal.of == Some(parcel.attempt()))
    }

    fn post(&mut self, project: &Project, membership: &Membership, mut parcel: Parcel) -> Result<()> {
        // What is new beside a letter can wait for that letter's receipt.
        let digest = match &parcel.letter {
            Some(letter) => letter.number.to_string(),
            None => wire::digest(&(parcel.term, &parcel.news)),
        };
        if let Some((last, beat)) = &self.posted
            && last.digest == digest
            && (!last.is_overdue() || *beat == self.revisions.beat)
        {
            return Ok(());
        }
        self.refusals = if self.refusal_of(&parcel).is_some() { self.refusals + 1 } else { 0 };
        let lasting = if self.refusals >= MAX_REFUSALS { self.refusal_of(&parcel) } else { None };
        let bundle = pack::bundle(project, &mut parcel, lasting)?;
        self.channel.post(&membership.name, wire::seal(&parcel, &bundle))?;
        self.posted =
            Some((Unconfirmed::after(self.posted.as_ref().map(|(last, _)| last), digest), self.revisions.beat));
        Ok(())
    }
}
