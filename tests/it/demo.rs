//! `swarmctl demo`.

use crate::fixture::{OP, Swarm};

/// With no git identity, no repository and no terminal.
fn demo(args: &str) -> crate::fixture::Ran {
    let place = Swarm::folder("anywhere");
    std::fs::remove_file(place.home().join(".gitconfig")).unwrap();
    let ran = place.sh(OP, &format!("TMPDIR=$PWD swarmctl demo {args}")).ok();
    assert_eq!(std::fs::read_dir(&place.root).unwrap().count(), 0, "the scratch repository is removed");
    ran
}

#[test]
fn the_pipeline_demo_shows_every_step_and_lands() {
    let ran = demo("").prints("BLOCKED writes").prints("HELD approval").prints("Approved").prints("MERGE_CONFLICT");
    ran.prints("MERGE_ONLY: true").prints("Landed greet-by-name").prints("     Hello, Ada\n");
}

#[test]
fn the_hierarchy_demo_stops_the_coordinator_with_evidence() {
    let ran = demo("--pack hierarchy").prints("BLOCKED delegated").prints("builder is working: 1 commit");
    ran.prints("- tests: pass").prints("- src/greet.sh").prints("Landed fix-greeting").prints("     Hello, Ada\n");
}

#[test]
fn the_team_demo_shows_two_tasks_that_pass_alone_and_fail_together() {
    let ran = demo("--pack team")
        .prints("They do not pass together")
        .prints("Landed rename-greet")
        .prints("add-shout goes back to coder");
    ran.prints("not found").prints("     Add shout\n     Rename greet to welcome\n").prints("     HELLO, ADA\n");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_phases_demo_goes_down_to_two_builders_and_lands_one_commit() {
    let ran = demo("--pack phases")
        .prints("BLOCKED require")
        .prints("hello: working, with builder")
        .prints("goodbye: working");
    ran.prints("ANSWER: Goodbye.")
        .prints("greeter (milestone) [2/2]: landed")
        .prints("     Hello, Ada\n     Goodbye, Ada\n");
}
