//! Keeping a connection to the server, and running this machine's side of the exchange over it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::bell::Bell;
use super::hub::HubSide;
use super::reload::reload;
use crate::cluster::{Address, URL_VARIABLE};
use crate::error::{Error, Result, tolerate};
use crate::model::report::Contact;
use crate::ops::exchange::host_side::{self, AgentReports, HostSide};
use crate::views::project::Project;

/// The longest wait for a round, and for another try at a server that is lost.
const TICK: Duration = Duration::from_secs(1);

enum Side {
    Hub(Box<HubSide>),
    Host(Box<HostSide>),
}

#[derive(Default)]
pub(super) struct Link {
    /// That of its own thread, for the connection to ring.
    pub(super) bell: Arc<OnceLock<Bell>>,
    side: Option<(Address, Side)>,
    last_try: Option<Instant>,
    /// `None` until this daemon has noted one.
    contact: Option<Contact>,
    has_signed_off: bool,
}

/// `None` if this machine works alone.
fn address(project: &Project) -> Result<Option<Address>> {
    if let Some(membership) = &project.membership {
        return host_side::address(membership).map(Some);
    }
    if !project.team.has_task_branches() {
        return Ok(None);
    }
    let address = Address::find(&project.settings.cluster)?;
    if address.is_none() && project.team.workers().iter().any(|worker| worker.host().is_some()) {
        return Err(Error::failed("hosts have joined, and no server is named")
            .hint(format!("Set `url` under [cluster], or start the daemon with {URL_VARIABLE} set.")));
    }
    Ok(address)
}

impl Link {
    /// Returns how soon it wants another round.
    pub(super) fn round(&mut self, project: &Project, agents: &AgentReports) -> Result<Duration> {
        if self.has_signed_off {
            return Ok(Duration::MAX);
        }
        let pause = project.settings.beat().min(TICK);
        let Some(wanted) = address(project).transpose() else {
            self.side = None;
            self.contact = None;
            return project.store.keep_contact(None).map(|()| Duration::MAX);
        };
        self.side.take_if(|(present, _)| wanted.as_ref().ok() != Some(present));
        if self.side.is_none() {
            if self.last_try.is_some_and(|at| at.elapsed() < pause) {
                return Ok(pause);
            }
            let connected = wanted.and_then(|address| Ok((self.connect(project, &address)?, address)));
            self.last_try = Some(Instant::now());
            match connected {
                Ok((side, address)) => self.side = Some((address, side)),
                Err(error) => return self.note(project, Some(&error)).map(|()| pause),
            }
        }
        let outcome = match &mut self.side {
            Some((_, Side::Hub(hub))) => hub.round(reload(project)?),
            Some((_, Side::Host(host))) => host.round(project, agents).map(drop),
            None => Ok(()),
        };
        match outcome {
            Err(error) if error.is_unreachable() => {
                self.side = None;
                self.note(project, Some(&error)).map(|()| pause)
            }
            // Only a whole round shows that the login may do all that it must.
            outcome => self.note(project, None).and(outcome).map(|()| pause),
        }
    }

    pub(super) fn sign_off(&mut self, project: &Project) {
        self.has_signed_off = true;
        if let Some((_, Side::Host(mut host))) = self.side.take() {
            tolerate(host.sign_off(project), "tell the hub that this host stops");
        }
    }

    fn connect(&self, project: &Project, address: &Address) -> Result<Side> {
        let bell = self.bell.clone();
        let ring = move || bell.get().map_or((), Bell::ring);
        Ok(if project.is_host() {
            Side::Host(Box::new(HostSide::connect(project, ring)?))
        } else {
            Side::Hub(Box::new(HubSide::connect(project, address, ring)?))
        })
    }

    fn note(&mut self, project: &Project, fault: Option<&Error>) -> Result<()> {
        let trouble = fault.map(Error::summary);
        let same_state = self.contact.as_ref().filter(|last| last.trouble.is_some() == trouble.is_some());
        let contact = Contact { since: same_state.map_or(project.now(), |last| last.since), trouble };
        if self.contact.as_ref() != Some(&contact) {
            project.log_daemon(
                &fault.map_or("server connected".into(), |error| format!("server lost: {}", error.message())),
            );
            project.store.keep_contact(Some(&contact))?;
            self.contact = Some(contact);
        }
        Ok(())
    }
}
