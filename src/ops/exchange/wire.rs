//! The messages between the hub and a host. Each is one line of JSON, which a git bundle may follow.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::model::delegation::Delegation;
use crate::model::event::Event;
use crate::model::hosts::{OrdersVersion, WorkerCounts};
use crate::model::ids::{CommitId, WorkerName};
use crate::model::letter::Letter;
use crate::model::notice::{Anchor, Notice};
use crate::model::report::Attempt;
use crate::model::rule::Allowance;
use crate::model::usage::Entry;
use crate::store::task_copies::TaskCopies;
use crate::text::{self, MIB};

/// Two releases work together if they have the same number here. Raise it when one would misread the other's messages.
const PROTOCOL: u32 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const MAX_JSON: usize = 64 * MIB as usize;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    protocol: u32,
    release: String,
    body: T,
}

pub(crate) struct Opened<'m, T> {
    pub(crate) release: String,
    pub(crate) body: T,
    pub(crate) bundle: &'m [u8],
}

pub(crate) fn seal(body: &impl Serialize, bundle: &[u8]) -> Vec<u8> {
    let json = serde_json::json!(Envelope { protocol: PROTOCOL, release: RELEASE.into(), body });
    [json.to_string().as_bytes(), b"\n", bundle].concat()
}

pub(crate) fn open<T: DeserializeOwned>(message: &[u8]) -> Result<Opened<'_, T>> {
    let (json, bundle) = message.split_once_str("\n").unwrap_or((message, &[]));
    if json.len() > MAX_JSON {
        return Err(Error::refused(format!("it is over the limit of {} MiB for text", MAX_JSON as u64 / MIB)));
    }
    let malformed = |cause: serde_json::Error| {
        Error::refused(format!("it is malformed: {}", text::excerpt(&cause.to_string(), 200)))
    };
    let Envelope::<&RawValue> { protocol, release, body } = serde_json::from_slice(json).map_err(malformed)?;
    let release = text::excerpt(&release, 40);
    if protocol != PROTOCOL {
        return Err(Error::refused(format!(
            "its release {release} (protocol {protocol}) cannot work with the release {RELEASE} (protocol {PROTOCOL}) here"
        ))
        .hint("Install the same release on both machines."));
    }
    Ok(Opened { release, body: serde_json::from_str(body.get()).map_err(malformed)?, bundle })
}

/// An id for a hub or a clone.
pub(crate) fn new_id() -> Result<String> {
    let number = getrandom::u64().map_err(|cause| Error::failed(format!("could not make an id: {cause}")))?;
    Ok(format!("{number:016x}"))
}

/// What tells one version of a message from another.
pub(crate) fn digest(body: &impl Serialize) -> String {
    text::digest(serde_json::json!(body).to_string())
}

/// A message that has gone out and has no receipt yet. It goes again after a wait that doubles.
pub(crate) struct Unconfirmed {
    pub(crate) digest: String,
    at: Instant,
    wait: Duration,
}

impl Unconfirmed {
    /// For a message that has just gone out. `last` is the one before it.
    pub(crate) fn after(last: Option<&Self>, digest: String) -> Self {
        let doubled = last.filter(|last| last.digest == digest).map(|last| last.wait * 2);
        Self { digest, at: Instant::now(), wait: doubled.unwrap_or(Duration::from_secs(2)).min(Duration::from_mins(1)) }
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.at.elapsed() > self.wait
    }
}

/// What a hub says of itself to a clone that wants to join.
#[derive(Serialize, Deserialize)]
pub(crate) struct HubCard {
    pub(crate) id: String,
    /// The name of its main checkout's folder.
    pub(crate) name: String,
    pub(crate) landmarks: Vec<CommitId>,
}

/// All that the hub wants of one host just now. Newer orders replace older ones whole, so losing some loses nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Orders {
    pub(crate) version: OrdersVersion,
    /// The clone for which they are meant, and its term as the hub knows it.
    pub(crate) clone: String,
    pub(crate) term: u64,
    /// A digest of the charter.
    pub(crate) charter: String,
    pub(crate) receipts: Receipts,
    pub(crate) workers: BTreeMap<WorkerName, WorkerOrders>,
    pub(crate) trunk: Option<CommitId>,
    /// The trunk, and all that the claims need.
    pub(crate) commits: Vec<CommitId>,
    pub(crate) tasks: TaskCopies,
    /// The ids of its workers' open questions.
    pub(crate) questions: Vec<String>,
    pub(crate) delegations: Vec<Delegation>,
    pub(crate) allowances: Vec<Allowance>,
    pub(crate) anchors: Vec<Anchor>,
}

/// How much of what a host has sent the hub has stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Receipts {
    pub(crate) letters: u64,
    /// These two count bytes of the host's files.
    pub(crate) journal: u64,
    pub(crate) ledgers: BTreeMap<WorkerName, u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WorkerOrders {
    pub(crate) claim: Option<Assignment>,
    pub(crate) notices: Vec<Notice>,
    pub(crate) paused: bool,
    pub(crate) restart: Option<jiff::Timestamp>,
}

/// The mail that the hub has claimed in a worker's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) number: u64,
    pub(crate) stem: String,
    /// As its file has it.
    pub(crate) message: String,
    /// The commit of an earlier result that the hub has refused.
    pub(crate) refused: Option<CommitId>,
}

/// What a host posts: its oldest letter that has no receipt, with all that should be known before that takes effect.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) clone: String,
    pub(crate) term: u64,
    pub(crate) workers: WorkerCounts,
    pub(crate) landmarks: Vec<CommitId>,
    pub(crate) letter: Option<Letter>,
    /// Why the letter's commits could not come along.
    pub(crate) fault: Option<String>,
    pub(crate) news: News,
}

impl Parcel {
    pub(crate) fn attempt(&self) -> Attempt {
        Attempt { clone: self.clone.clone(), term: self.term, letter: self.letter.as_ref().map(|letter| letter.number) }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct News {
    /// The keys of the notices that each worker has read.
    pub(crate) read: BTreeMap<WorkerName, Vec<String>>,
    pub(crate) events: Option<Stretch<Event>>,
    pub(crate) usage: BTreeMap<WorkerName, Stretch<Entry>>,
}

/// What a file of the host's has between two bytes. The hub takes it only if it begins where the last one ended.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stretch<T> {
    pub(crate) from: u64,
    pub(crate) to: u64,
    pub(crate) lines: Vec<T>,
}
