//! A real nats-server on loopback, and a client with which a test reads and forges messages.

use std::fs;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::Value;

use crate::fixture::{available, eventually};

pub struct Server {
    folder: tempfile::TempDir,
    pub port: u16,
    process: Option<Child>,
}

/// One that no outgoing connection will take while its server is down.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 20_000 + (std::process::id() * 211 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 10_000;
    std::iter::repeat_with(|| next() as u16).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Server {
    /// It is not started, and reads `nats.conf` in its folder.
    pub fn with_config(config: &str) -> Option<Self> {
        available("nats-server").then_some(())?;
        let server = Self { folder: tempfile::tempdir().unwrap(), port: free_port(), process: None };
        fs::write(server.dir().join("nats.conf"), config).unwrap();
        Some(server)
    }

    /// Running, with no login.
    pub fn open() -> Option<Self> {
        let mut server = Self::with_config("jetstream { store_dir: \"./store\" }")?;
        server.start();
        Some(server)
    }

    pub fn dir(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn start(&mut self) {
        let mut command = Command::new("nats-server");
        command.args(["-c", "nats.conf", "-a", "127.0.0.1", "-p", &self.port.to_string()]).current_dir(self.dir());
        self.process = Some(command.stderr(Stdio::null()).spawn().unwrap());
        let greets = |mut stream: TcpStream| stream.read(&mut [0; 4]).is_ok_and(|length| length > 0);
        eventually("the server listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok_and(greets));
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    /// Kills it, and starts it with an empty store.
    pub fn wipe(&mut self) {
        self.kill();
        fs::remove_dir_all(self.dir().join("store")).unwrap();
        self.start();
    }

    /// A client that hears all that is published on these subjects from now on.
    pub fn tap(&self, subjects: &str) -> Tap {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let client = runtime.block_on(async_nats::connect(self.url())).unwrap();
        let heard = runtime.block_on(client.subscribe(subjects.to_owned())).unwrap();
        runtime.block_on(client.flush()).unwrap();
        Tap { heard: Some(heard), client, runtime }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Tap {
    heard: Option<async_nats::Subscriber>,
    pub client: async_nats::Client,
    pub runtime: tokio::runtime::Runtime,
}

impl Drop for Tap {
    fn drop(&mut self) {
        let _inside = self.runtime.enter();
        self.heard = None;
    }
}

/// One of our messages: a line of JSON, and a bundle.
#[derive(Clone)]
pub struct Message {
    pub subject: String,
    pub json: Value,
    pub bundle: Vec<u8>,
}

impl Message {
    pub fn bytes(&self) -> Vec<u8> {
        [self.json.to_string().as_bytes(), b"\n", &self.bundle].concat()
    }
}

impl Tap {
    fn next(&mut self, patience: Duration) -> Option<async_nats::Message> {
        let heard = self.heard.as_mut().unwrap();
        self.runtime.block_on(async { tokio::time::timeout(patience, heard.next()).await }).ok().flatten()
    }

    /// The next post that has a letter.
    pub fn next_letter(&mut self) -> Message {
        loop {
            let heard = self.next(Duration::from_secs(90)).expect("no letter is posted");
            let end = heard.payload.iter().position(|byte| *byte == b'\n').unwrap();
            let json: Value = serde_json::from_slice(&heard.payload[..end]).unwrap();
            if !json["body"]["letter"].is_null() {
                return Message { subject: heard.subject.to_string(), json, bundle: heard.payload[end + 1..].to_vec() };
            }
        }
    }

    /// The subject and the bytes of each message so far, without the copies that a stream has delivered.
    pub fn drain(&mut self) -> Vec<(String, Vec<u8>)> {
        let now = || self.next(Duration::from_millis(1));
        let is_copy = |heard: &async_nats::Message| heard.reply.as_ref().is_some_and(|to| to.starts_with("$JS.ACK."));
        std::iter::from_fn(now)
            .filter(|heard| !is_copy(heard))
            .map(|heard| (heard.subject.to_string(), heard.payload.to_vec()))
            .collect()
    }

    /// Returns once a stream has stored it.
    pub fn publish(&self, subject: &str, bytes: Vec<u8>) {
        eventually("a stream takes it", || {
            self.runtime.block_on(self.client.request(subject.to_owned(), bytes.clone().into())).is_ok()
        });
    }
}
