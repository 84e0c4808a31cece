//! One hub's place on the server: a stream for what its hosts post, key-value entries for the latest state of each side,
//! and an object store for whatever is too large for either. All three are named after the hub's id.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy};
use async_nats::jetstream::{self, Context, kv};
use futures_util::StreamExt;
use tokio::io::AsyncReadExt;

use super::server::Server;
use crate::crash::crash_point;
use crate::error::{Error, Result};
use crate::model::ids::HostName;
use crate::text::{self, MIB};

/// A message is held in memory whole.
pub(crate) const MAX_MESSAGE: usize = 256 * MIB as usize;
/// A larger one goes into the object store under its subject's name, where it replaces the last.
const MAX_INLINE: usize = 64 * 1024;
/// This and its digest then stand in for it. Every host may write objects, so only the digest says who has sent one.
const STAND_IN: &[u8] = b"object:";
const STEP: Duration = Duration::from_secs(10);
const TRANSFER: Duration = Duration::from_mins(30);
/// A sender keeps its own copy, so the server need not keep a post for long.
const KEEP_POSTS: Duration = Duration::from_hours(24);

/// A key-value entry. Only a report is a host's to write.
#[derive(Clone, Copy)]
pub(crate) enum Key<'h> {
    Beat,
    Charter,
    Orders(&'h HostName),
    Refusal(&'h HostName),
    Report(&'h HostName),
}

impl Key<'_> {
    fn name(self) -> String {
        match self {
            Self::Beat => "beat".into(),
            Self::Charter => "charter".into(),
            Self::Orders(host) => format!("orders.{host}"),
            Self::Refusal(host) => format!("refusal.{host}"),
            Self::Report(host) => format!("report.{host}"),
        }
    }
}

/// What a host has posted. The server delivers it again until it is settled.
pub(crate) struct Post(jetstream::Message);

impl Post {
    /// The last part of its subject. The server's permissions can tie that to a login.
    pub(crate) fn sender(&self) -> &str {
        self.0.subject.rsplit('.').next().unwrap_or_default()
    }
}

pub(crate) struct Channel {
    hub: String,
    context: Context,
    entries: kv::Store,
    objects: ObjectStore,
    /// Only at the hub.
    posts: Option<Receiver<Post>>,
    has_new_orders: Arc<AtomicBool>,
    /// Last, since the others need its runtime when they are dropped.
    server: Server,
}

fn bucket(hub: &str) -> String {
    format!("swarm_{hub}")
}

fn context(server: &Server) -> Context {
    let _inside = server.runtime.enter();
    jetstream::new(server.client.clone())
}

/// The client's own call for this fails against nats-server 2.9.
fn stream_of_entries(bucket: &str, replicas: usize) -> stream::Config {
    stream::Config {
        name: format!("KV_{bucket}"),
        subjects: vec![format!("$KV.{bucket}.>")],
        max_messages_per_subject: 1,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        deny_delete: true,
        num_replicas: replicas,
        ..stream::Config::default()
    }
}

impl Channel {
    /// Makes whatever the server lacks, and begins to receive posts.
    pub(crate) fn open_as_hub(server: Server, hub: &str, replicas: usize) -> Result<Self> {
        let context = context(&server);
        let bucket = bucket(hub);
        let mut messages = server.run("set up the streams", STEP * 3, async {
            context.get_or_create_stream(stream_of_entries(&bucket, replicas)).await?;
            if context.get_object_store(&bucket).await.is_err() {
                let config =
                    object_store::Config { bucket: bucket.clone(), num_replicas: replicas, ..Default::default() };
                context.create_object_store(config).await?;
            }
            let posts = stream::Config {
                name: bucket.clone(),
                subjects: vec![format!("swarm.{hub}.post.*")],
                retention: RetentionPolicy::WorkQueue,
                max_age: KEEP_POSTS,
                num_replicas: replicas,
                ..stream::Config::default()
            };
            let reader = pull::Config { durable_name: Some("hub".into()), ..pull::Config::default() };
            let reader = context.get_or_create_stream(posts).await?.get_or_create_consumer("hub", reader).await?;
            // Without the heartbeat, a reader would wait for long on a node that has lost its place in the cluster.
            let messages = reader.stream().heartbeat(STEP / 4).expires(STEP).messages().await?;
            Ok::<_, async_nats::Error>(messages)
        })?;
        let (sender, posts) = mpsc::channel();
        let signal = server.signal.clone();
        server.runtime.spawn(async move {
            loop {
                match messages.next().await {
                    Some(Ok(message)) if sender.send(Post(message.clone())).is_ok() => signal.ring(),
                    Some(Err(error)) => return signal.give_up(error),
                    Some(Ok(_)) | None => return signal.give_up("the stream of posts has ended"),
                }
            }
        });
        Ok(Self { posts: Some(posts), ..Self::open(server, hub)? })
    }

    /// It fails while the hub has not set up the server. New orders for the host ring.
    pub(crate) fn open_as_host(server: Server, hub: &str, host: &HostName) -> Result<Self> {
        let channel = Self::open(server, hub)?;
        let server = &channel.server;
        let mut changes = server.run("watch for orders", STEP, channel.entries.watch(Key::Orders(host).name()))?;
        let signal = server.signal.clone();
        let has_new_orders = channel.has_new_orders.clone();
        server.runtime.spawn(async move {
            while let Some(Ok(_)) = changes.next().await {
                has_new_orders.store(true, Ordering::SeqCst);
                signal.ring();
            }
            signal.give_up("the watch for orders has ended");
        });
        Ok(channel)
    }

    fn open(server: Server, hub: &str) -> Result<Self> {
        let context = context(&server);
        let entries = server.run("find the hub's entries", STEP, context.get_key_value(bucket(hub)))?;
        let objects = server.run("find the hub's objects", STEP, context.get_object_store(bucket(hub)))?;
        Ok(Self { hub: hub.to_owned(), context, entries, objects, posts: None, has_new_orders: Arc::default(), server })
    }

    pub(crate) fn server(&self) -> &Server {
        &self.server
    }

    /// Whether the server has announced orders since the last call.
    pub(crate) fn has_new_orders(&self) -> bool {
        self.has_new_orders.swap(false, Ordering::SeqCst)
    }

    /// What to send for this message.
    fn stow(&self, name: &str, message: Vec<u8>) -> Result<Vec<u8>> {
        if message.len() > MAX_MESSAGE {
            return Err(too_large());
        }
        if message.len() <= MAX_INLINE {
            return Ok(message);
        }
        self.server.run("store a large message", TRANSFER, self.objects.put(name, &mut message.as_slice()))?;
        Ok(stand_in(&message))
    }

    /// The message for what has arrived.
    fn unstow(&self, name: &str, arrived: &[u8]) -> Result<Vec<u8>> {
        if !arrived.starts_with(STAND_IN) {
            return Ok(arrived.to_vec());
        }
        let mut message = Vec::new();
        let fetched = self.server.run("fetch a large message", TRANSFER, async {
            let mut object = self.objects.get(name).await?.take(MAX_MESSAGE as u64 + 1);
            // An object that is replaced while it is read never ends.
            while message.len() <= MAX_MESSAGE
                && object.get_ref().info.size <= MAX_MESSAGE
                && tokio::time::timeout(STEP * 3, object.read_buf(&mut message)).await?? > 0
            {}
            Ok::<_, async_nats::Error>(object.get_ref().info.size.max(message.len()))
        });
        // The fault may be the message's, so it must not pass for a lost server unless the connection says so too.
        self.server.check()?;
        match fetched {
            Ok(size) if size > MAX_MESSAGE => Err(too_large()),
            Ok(_) if stand_in(&message) != arrived => Err(Error::refused("its object on the server has been replaced")),
            Ok(_) => Ok(message),
            Err(error) => Err(Error::refused(error.message())),
        }
    }

    pub(crate) fn put(&self, key: Key, message: Vec<u8>) -> Result<()> {
        let name = key.name();
        let value = self.stow(&name, message)?;
        self.server.run("store an entry", STEP, self.entries.put(&name, value.into()))?;
        if matches!(key, Key::Orders(_)) {
            crash_point();
        }
        Ok(())
    }

    /// The entry, unless there is none or it still has the revision `last`. That becomes its present one.
    pub(crate) fn get_if_changed(&self, key: Key, last: &mut Option<u64>) -> Result<Option<Vec<u8>>> {
        let name = key.name();
        let Some(entry) = self.server.run("read an entry", STEP, self.entries.entry(&name))? else { return Ok(None) };
        if last.replace(entry.revision) == Some(entry.revision) {
            return Ok(None);
        }
        self.unstow(&name, &entry.value).map(Some)
    }

    /// Returns once the server has stored it. The hub's receipt is another matter.
    pub(crate) fn post(&self, host: &HostName, message: Vec<u8>) -> Result<()> {
        let payload = self.stow(&format!("post.{host}"), message)?;
        self.server.run("post to the hub", STEP, async {
            self.context.publish(format!("swarm.{}.post.{host}", self.hub), payload.into()).await?.await
        })?;
        crash_point();
        Ok(())
    }

    /// The next post, if one has arrived.
    pub(crate) fn next_post(&self) -> Option<Post> {
        self.posts.as_ref()?.try_recv().ok()
    }

    pub(crate) fn read(&self, post: &Post) -> Result<Vec<u8>> {
        self.unstow(&format!("post.{}", post.sender()), &post.0.payload)
    }

    /// Tells the server to drop a post that has been stored or refused.
    pub(crate) fn settle(&self, post: &Post) -> Result<()> {
        crash_point();
        self.server.run("acknowledge a post", STEP, post.0.ack())
    }
}

fn stand_in(message: &[u8]) -> Vec<u8> {
    [STAND_IN, text::digest(message).as_bytes()].concat()
}

fn too_large() -> Error {
    Error::refused(format!("it is over the limit of {} MiB for a message", MAX_MESSAGE as u64 / MIB))
}
