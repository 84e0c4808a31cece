//! `swarmctl confirm`: let a swarm that has long been idle go on.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::ops::transact;
use crate::time;
use crate::views::project::Project;
use crate::views::session::{self, Staleness};

/// How far the operator's word goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consent {
    Plain,
    /// Also after so long that the context may be out of date.
    Acknowledged,
}

pub(crate) struct Confirmed {
    /// `None` if the swarm was not stale.
    pub(crate) was: Option<Staleness>,
    pub(crate) archive: Option<PathBuf>,
}

pub(crate) fn confirm(project: &Project, consent: Consent) -> Result<Confirmed> {
    transact::change(project, |tx| {
        let was = session::staleness(project, &tx.state, tx.now);
        let mut archive = None;
        if let Some(stale) = was.filter(|stale| stale.critical) {
            if consent != Consent::Acknowledged {
                let idle = time::age(stale.idle);
                return Err(Error::refused(format!(
                    "the swarm has been idle for {idle}, so its tasks and anchors may be out of date"
                ))
                .hint(
                    "Look at `swarmctl status` and `swarmctl anchor list`, then run `swarmctl confirm --acknowledge`.",
                ));
            }
            archive = Some(tx.archive_context());
            for worker in tx.state.workers.values_mut() {
                worker.recent.clear();
            }
        }
        tx.state.confirmed_at = Some(tx.now);
        tx.state.stale_since = None;
        let detail = was.map(|stale| format!("after {}", time::age(stale.idle))).unwrap_or_default();
        tx.log(Event::new(EventKind::Confirmed, OPERATOR).detail(detail));
        Ok(Confirmed { was, archive })
    })
}
