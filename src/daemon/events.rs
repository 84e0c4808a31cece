//! File events: ringing the daemon's bell when something that matters has changed.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::bell::Bell;
use crate::error::{Error, Result};
use crate::store::daemon::is_news;

pub(super) struct Events {
    watcher: notify::Result<RecommendedWatcher>,
    /// With each folder's inode and birth: one that was deleted and made again must be watched again.
    watched: BTreeMap<PathBuf, (u64, Option<SystemTime>)>,
}

impl Events {
    pub(super) fn new(bell: Bell) -> Self {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // The daemon's own reading makes events too.
            let matters = |event: notify::Event| {
                event.need_rescan()
                    || event.kind.is_remove()
                    || (!event.kind.is_access() && event.paths.iter().any(|path| is_news(path)))
            };
            if event.is_ok_and(matters) {
                bell.ring();
            }
        });
        Self { watcher, watched: BTreeMap::new() }
    }

    /// Watches those of the folders that exist. A rescan finds the others when they do.
    pub(super) fn watch(&mut self, folders: Vec<PathBuf>) -> Result<()> {
        let blind = |cause: &notify::Error| Error::failed(format!("no file events ({cause}); polling instead"));
        let watcher = self.watcher.as_mut().map_err(|cause| blind(cause))?;
        for folder in folders {
            let Ok(identity) = folder.metadata().map(|found| (found.ino(), found.created().ok())) else { continue };
            if self.watched.get(&folder) != Some(&identity) {
                let _was_watched = watcher.unwatch(&folder);
                watcher.watch(&folder, RecursiveMode::NonRecursive).map_err(|cause| blind(&cause))?;
                self.watched.insert(folder, identity);
            }
        }
        Ok(())
    }
}
