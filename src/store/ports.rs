//! Which ports each worktree may listen on. They are stored, so that they hold while pools grow and shrink.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::disk::Store;
use super::files;
use super::tx::Tx;
use crate::error::{Error, Result};
use crate::text;

const PER_WORKTREE: u16 = 10;
/// The blocks lie above the ports of well-known programs, and below those that the kernel hands out.
const LOWEST: u16 = 12_000;
const BLOCKS: u16 = 2000;

impl Store {
    fn ports_path(&self) -> PathBuf {
        self.path("state/ports.json")
    }

    fn ports(&self) -> BTreeMap<String, u16> {
        files::read_note(&self.ports_path()).unwrap_or_default()
    }

    fn port_key(&self, worktree: &Path) -> String {
        worktree.strip_prefix(self.root()).unwrap_or(worktree).to_string_lossy().into_owned()
    }

    /// The first of the worktree's ports, if it has been given any.
    pub(crate) fn port(&self, worktree: &Path) -> Option<u16> {
        self.ports().get(&self.port_key(worktree)).copied()
    }
}

impl Tx<'_> {
    /// Gives a worktree its ports, unless it has them. Returns the first.
    pub(crate) fn allot_ports(&mut self, worktree: &Path) -> Result<u16> {
        let mut ports = self.store.ports();
        let key = self.store.port_key(worktree);
        if let Some(port) = ports.get(&key) {
            return Ok(*port);
        }
        // Each project begins at a block of its own, so that two on one machine seldom meet.
        let digest = text::digest(self.store.root().as_os_str().as_encoded_bytes());
        let start = u16::from_str_radix(&digest[..4], 16).unwrap_or_default() % BLOCKS;
        let mut blocks = (start..start + BLOCKS).map(|block| LOWEST + block % BLOCKS * PER_WORKTREE);
        let port = blocks.find(|port| ports.values().all(|taken| taken != port)).ok_or_else(|| {
            Error::failed("every block of ports has been given to a worktree")
                .hint(format!("Run `swarmctl down`, and remove {}.", self.store.ports_path().display()))
        })?;
        ports.insert(key, port);
        self.store.write_json(&self.store.ports_path(), &ports);
        Ok(port)
    }
}
