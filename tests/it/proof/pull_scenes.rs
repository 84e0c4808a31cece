//! Each step of a pull request, killed at every write. What it leaves on GitHub is a part of its effect.

use serde_json::json;

use super::scenes::{ctl, scene};
use super::sweep::{self, Scene};
use crate::fixture::{OP, Swarm};
use crate::pull_requests::forge::MergeMethod;
use crate::pull_requests::{proposed, swarm};

/// A retry may have had one look more, so both runs get two further ones. Then each pull request's branch and state, and
/// the remote's branches, go into a file that is compared.
const FORGE: &str = r#"swarmctl land; swarmctl land
{ grep -o '"branch":"[^"]*"\|"is_closed":[a-z]*' .git/forge/state.json
git -C .git/forge/remote.git for-each-ref --format='%(refname) %(subject)'; } > on-the-forge"#;

fn kills(scene: Scene) {
    if cfg!(debug_assertions) {
        sweep::kills(Scene { sequel: Some(FORGE), ..scene });
    }
}

/// The daemon asks again only after a minute.
fn by_the_daemon(swarm: Swarm) -> Scene {
    let round = |minutes| format!("env SWARMFORGE_TEST_CLOCK_AHEAD={minutes}m handoffd --once");
    Scene { again: Some(round(4)), ..scene(swarm, OP, round(2)) }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn opening() {
    let Some((swarm, forge)) = swarm("") else { return };
    swarm.finish("one", "one", "x");
    forge.push(&swarm, "main", "theirs", "x");
    swarm.deliver();
    kills(ctl(swarm, "land"));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn sending_back() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.push(&swarm, &forge.branch(1), "theirs", "x");
    forge.review(1, "bob", "CHANGES_REQUESTED", "No.", &[json!({"path": "one", "line": 1, "body": "Here."})]);
    forge.check(1, "build", Some("failure"));
    kills(by_the_daemon(swarm));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn updating() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.ctl("task reopen one --comment More").ok();
    swarm.claims("a", "one");
    swarm.commit("a", "more", "x").ok();
    swarm.pass_through("one");
    forge.push(&swarm, &forge.branch(1), "theirs", "x");
    kills(ctl(swarm, "land"));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn landing() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.ctl("task new two --after one").ok();
    forge.merge(&swarm, 1, MergeMethod::Squash);
    kills(by_the_daemon(swarm));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn cancelling() {
    let Some((swarm, _forge)) = proposed() else { return };
    kills(ctl(swarm, "task cancel one").or("Unknown task"));
}
