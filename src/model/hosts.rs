//! Several machines: what the hub keeps of its hosts, and what a host keeps of its place in the team.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ids::{HostName, RoleName, UnknownFields};

/// How many workers of each role a host runs.
pub(crate) type WorkerCounts = BTreeMap<RoleName, usize>;

/// The hub's list of its hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Roll {
    /// The hub's id. It is a part of every name on the server, which keeps one project's mail from another's.
    pub(crate) hub: Option<String>,
    /// It grows with each connection of the hub's daemon, so that newer orders can be told from older ones.
    pub(crate) epoch: u64,
    pub(crate) hosts: BTreeMap<HostName, Host>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// One host on the roll. It stays there once it has left, so that what it sends again is known for a repeat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Host {
    /// The id of the clone that has this name.
    pub(crate) clone: String,
    /// That of its last join or leave that has taken effect.
    pub(crate) term: u64,
    /// Empty once it has left.
    pub(crate) workers: WorkerCounts,
    /// The number of the last of its letters that has taken effect.
    pub(crate) letters: u64,
    /// How many bytes of its journal have been passed on.
    pub(crate) journal: u64,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Host {
    pub(crate) fn of_clone(clone: &str) -> Self {
        Self { clone: clone.to_owned(), ..Self::default() }
    }
}

/// What makes a clone a host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Membership {
    /// The hub's id.
    pub(crate) hub: String,
    pub(crate) name: HostName,
    /// The id that this clone has given itself.
    pub(crate) clone: String,
    /// It grows with each join and leave. The hub takes over `workers` when it sees a higher one.
    pub(crate) term: u64,
    pub(crate) workers: WorkerCounts,
    /// The server, as this machine reaches it.
    pub(crate) url: String,
    pub(crate) insecure: bool,
    /// The number of its last letter.
    pub(crate) letters: u64,
    /// That of the last orders that it has carried out.
    pub(crate) seen: OrdersVersion,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

/// Which of two orders is the newer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct OrdersVersion {
    pub(crate) epoch: u64,
    pub(crate) number: u64,
}
