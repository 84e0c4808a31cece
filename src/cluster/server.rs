//! One connection to the server. It is not mended: whoever finds it broken makes another, and sends again what has no
//! receipt.

use std::fmt::Display;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, Event, ServerAddr};
use futures_util::StreamExt;
use tokio::runtime::{self, Runtime};
use tokio::time::timeout;

use super::login::{self, HOW_TO_LOG_IN, Login};
use crate::error::{Error, Result, tolerate};
use crate::model::settings::{self, Cluster};
use crate::text;

pub(crate) const URL_VARIABLE: &str = "SWARMFORGE_NATS_URL";
/// Where every hub answers who it is.
const HUBS: &str = "swarm.hubs";
/// How long the hubs have to answer, and how long after one of them the next.
const FIRST_ANSWER: Duration = Duration::from_secs(5);
const NEXT_ANSWER: Duration = Duration::from_millis(500);

/// Where the server is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// The nodes of a cluster have commas between them.
    pub(crate) url: String,
    pub(crate) insecure: bool,
}

impl Address {
    /// The variable wins over the settings. `None` if neither names a server.
    pub(crate) fn find(settings: &Cluster) -> Result<Option<Self>> {
        let from_variable = login::variable(URL_VARIABLE).map(|typed| settings::server_url(&typed)).transpose();
        let url =
            from_variable.map_err(|fault| Error::failed(format!("{URL_VARIABLE}: {fault}")).hint(HOW_TO_LOG_IN))?;
        Ok(url.or(settings.url.clone()).map(|url| Self { url, insecure: settings.insecure }))
    }

    fn nodes(&self) -> Result<Vec<ServerAddr>> {
        let parse = |url: &str| url.trim().parse().ok().filter(|node: &ServerAddr| !node.is_websocket());
        self.url.split(',').map(parse).collect::<Option<_>>().ok_or_else(|| {
            Error::failed(format!("'{}' is no server's address", text::excerpt(&self.url, 200)))
                .hint("Write it as tls://HOST:PORT, with commas between the nodes of a cluster.")
        })
    }
}

fn is_loopback(node: &ServerAddr) -> bool {
    let host = node.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Tells the connection's owner that there is something to look at, and keeps the first reason to give it up.
#[derive(Clone)]
pub(super) struct Signal {
    ring: Arc<dyn Fn() + Send + Sync>,
    broken: Arc<OnceLock<String>>,
}

impl Signal {
    pub(super) fn ring(&self) {
        (self.ring)();
    }

    pub(super) fn give_up(&self, why: impl Display) {
        self.broken.get_or_init(|| why.to_string());
        self.ring();
    }
}

pub(crate) struct Server {
    pub(super) client: Client,
    pub(super) signal: Signal,
    url: String,
    /// It has a thread of its own, so the connection lives on while its owner runs git.
    pub(super) runtime: Runtime,
}

impl Server {
    /// `ring` is called, from another thread, whenever something has arrived or the connection has broken.
    pub(crate) fn connect(address: &Address, ring: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let Address { url, insecure } = address;
        let nodes = address.nodes()?;
        let login = Login::find()?;
        let must_be_secure = !insecure && !nodes.iter().all(is_loopback);
        let or_insecure = "On a network that you trust, set `insecure = true` under [cluster] instead.";
        if must_be_secure && !nodes.iter().all(ServerAddr::tls_required) {
            return Err(Error::refused(format!("{url} is not on loopback, so it needs TLS"))
                .hint(format!("Write it as tls://HOST:PORT. {or_insecure}")));
        }
        if must_be_secure && !login.is_given() {
            return Err(Error::refused(format!("{url} is not on loopback, so it needs a login"))
                .hint(format!("{HOW_TO_LOG_IN} {or_insecure}")));
        }
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|cause| Error::failed(format!("could not start a thread: {cause}")))?;
        let signal = Signal { ring: Arc::new(ring), broken: Arc::default() };
        let listener = signal.clone();
        // A node that the server names, and the user has not, would get the login without the checks above.
        let options = login.options().ignore_discovered_servers().event_callback(move |event| {
            if matches!(event, Event::Disconnected | Event::Closed | Event::ServerError(_)) {
                listener.give_up(event);
            }
            async {}
        });
        let client = runtime.block_on(options.connect(nodes)).map_err(|error| {
            let hint = match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => HOW_TO_LOG_IN,
                _ if error.to_string().contains("certificate") => {
                    "Name the authority that signed the server's certificate in SWARMFORGE_NATS_CA, or as `ca` in the \
                     login file. The certificate must name the address that is dialled."
                }
                _ => "Check the address, and that nats-server runs there with JetStream on.",
            };
            Error::unreachable(format!("cannot connect to {url}: {error}")).hint(hint)
        })?;
        if must_be_secure && !client.server_info().auth_required {
            return Err(Error::refused(format!("{url} lets anybody in, and it is not on loopback"))
                .hint(format!("Give the server's configuration a login for each machine. {or_insecure}")));
        }
        Ok(Self { client, signal, url: url.clone(), runtime })
    }

    /// Fails once the connection has broken.
    pub(crate) fn check(&self) -> Result<()> {
        self.signal.broken.get().map_or(Ok(()), |why| Err(self.lost(why)))
    }

    fn lost(&self, why: impl Display) -> Error {
        let why = why.to_string();
        // The server says so only in these words.
        let hint = if why.to_lowercase().contains("permissions violation") {
            "A host's login may be tied to one name in the server's configuration. Join with that name in --name."
        } else {
            "Check the network, and that nats-server runs with JetStream on."
        };
        Error::unreachable(format!("{}: {}", self.url, text::excerpt(&why, 300))).hint(hint)
    }

    /// Waits for one step. `what` completes "could not ...".
    pub(super) fn run<T, E: Display>(
        &self,
        what: &str,
        limit: Duration,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.check()?;
        let why = match self.runtime.block_on(async { timeout(limit, step).await }) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "timed out".to_owned(),
        };
        // A missing permission shows as a time-out, and only the server's own word names it.
        Err(self.lost(format!("could not {what}: {}", self.signal.broken.get().unwrap_or(&why))))
    }

    /// What each hub that runs on this server says of itself.
    pub(crate) fn ask_for_hubs(&self) -> Result<Vec<Vec<u8>>> {
        self.run("ask for the hubs", FIRST_ANSWER * 4, async {
            let inbox = self.client.new_inbox();
            let mut answers = self.client.subscribe(inbox.clone()).await?;
            self.client.publish_with_reply(HUBS, inbox, "".into()).await?;
            let mut all = Vec::new();
            while let Ok(Some(answer)) =
                timeout(if all.is_empty() { FIRST_ANSWER } else { NEXT_ANSWER }, answers.next()).await
                && answer.status.is_none()
            {
                all.push(answer.payload.to_vec());
            }
            Ok::<_, async_nats::Error>(all)
        })
    }

    /// Gives this answer to all who ask for the hubs, for as long as the connection lasts.
    pub(crate) fn answer_as_hub(&self, answer: Vec<u8>) -> Result<()> {
        let mut questions = self.run("listen for hosts", FIRST_ANSWER, self.client.subscribe(HUBS))?;
        let client = self.client.clone();
        self.runtime.spawn(async move {
            while let Some(question) = questions.next().await {
                // An answer goes out with the hub's rights, so it may go only to an inbox.
                if let Some(inbox) = question.reply.filter(|subject| subject.starts_with("_INBOX.")) {
                    tolerate(client.publish(inbox, answer.clone().into()).await, "answer a host");
                }
            }
        });
        Ok(())
    }
}
