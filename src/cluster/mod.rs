//! Everything that knows NATS. It carries bytes between a hub and its hosts, and does not know what they say.
//!
//! Only the daemon, `join` and `leave` call it, so the helpers and the hooks are linked without it.

mod channel;
mod login;
mod server;

pub(crate) use channel::{Channel, Key, MAX_MESSAGE, Post};
pub(crate) use server::{Address, Server, URL_VARIABLE};
