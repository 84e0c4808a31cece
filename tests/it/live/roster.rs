//! A roster that changes while the swarm is up.

use super::Live;
use crate::fixture::{OP, eventually};

#[test]
fn a_removed_roles_pane_is_named_and_can_be_ended() {
    let Some(live) = Live::start("") else { return };
    assert!(live.items("stray_pane").is_empty());
    live.write(OP, "roles.tsv", "role\tagent\na\tscripted\n");

    let stray = live.item("stray_pane");
    assert!(stray.summary.split(|c: char| !c.is_alphanumeric()).any(|word| word == "b"), "{stray:#?}");
    live.sh(OP, &stray.commands[0]).ok();
    eventually("the pane of b is gone", || live.pane("b").is_empty());
    assert!(!live.pane("a").is_empty());
    assert!(live.items("stray_pane").is_empty());
}
