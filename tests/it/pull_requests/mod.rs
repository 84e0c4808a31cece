//! Landing through pull requests, with the real `gh` against a mock of GitHub's API and a bare repository as the remote.

mod api;
mod branches;
mod daemon;
mod description;
pub mod forge;
mod issues;
mod journey;
mod reviews;
pub mod server;
mod silence;
mod trouble;

use serde_json::Value;

use crate::fixture::{OP, Ran, Swarm, available};
use forge::Forge;

pub const BY_PULL_REQUEST: &str = "[land]\nmethod = 'pr'\n";

/// [`Swarm::with_queue`] with these further settings under `[land]`, and its remote. `None` without `gh`.
pub fn swarm(settings: &str) -> Option<(Swarm, Forge)> {
    available("gh").then(|| {
        let swarm = Swarm::with_queue(&format!("{BY_PULL_REQUEST}{settings}"));
        let forge = Forge::behind(&swarm);
        (swarm, forge)
    })
}

/// The same, where the task `one` has the pull request #1.
pub fn proposed() -> Option<(Swarm, Forge)> {
    let (swarm, forge) = swarm("")?;
    swarm.finish("one", "one", "first\nsecond\n");
    swarm.ctl("land").ok().prints("Opened pull request #1 for one");
    Some((swarm, forge))
}

impl Swarm {
    fn pull_request(&self, task: &str) -> Value {
        self.card(task)["pull_request"].clone()
    }

    /// One round of the daemon, so many minutes from now.
    fn round_in(&self, minutes: u32) -> Ran {
        self.sh(OP, &format!("SWARMFORGE_TEST_CLOCK_AHEAD={minutes}m handoffd --once")).ok()
    }

    /// The summary of the only Attention item, which must be of this kind.
    #[track_caller]
    fn matter(&self, kind: &str) -> String {
        self.waiting(kind);
        self.attention()[0]["summary"].as_str().unwrap().to_owned()
    }

    /// a takes the task that has come back, changes a file, and b finishes it. Returns a's claim.
    #[track_caller]
    fn rework(&self, task: &str, path: &str, contents: &str) -> Ran {
        let claim = self.claims("a", task);
        self.commit("a", path, contents).ok();
        self.pass_through(task);
        claim
    }
}

#[track_caller]
fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}
