//! `swarmctl demo --dashboard`.

use super::Dashboard;
use crate::fixture::{OP, Swarm, eventually};

/// Plays the operator until the first task has landed.
fn play_demo(pack: &str) {
    let place = Swarm::folder("anywhere");
    std::fs::remove_file(place.home().join(".gitconfig")).unwrap();
    let mut demo = place.command(OP, "swarmctl");
    let mut dashboard = Dashboard::run(demo.args(["demo", "--dashboard", "--pack", pack]).env("TMPDIR", &place.root));
    dashboard.board().says("greet-by-name");
    dashboard.submit(&dashboard.board().address("/do/new"), &[("name", "mine")]).says("Created mine");
    for (verb, text, offer) in [("answer", "Say stranger", "/do/answer"), ("land", "", "verb=land")] {
        eventually(&format!("the demo offers to {verb}"), || {
            std::thread::sleep(std::time::Duration::from_millis(400));
            dashboard.board().body.contains(offer)
        });
        dashboard.press(verb, &[("text", text)]).is(200);
    }
    let landed = dashboard.after_runs().lacks("Recently landed 0").lacks("failed");
    if pack == "team" {
        landed.says("Landed greet-by-name");
        dashboard.board().says("coder_2").says("4 subtasks in").says("holiday-greetings v2 / extras parked");
        dashboard.page("/task", "say-goodbye").says("Since your review: 1 file").says("Your last review, on line 4");
        dashboard.page("/task", "add-shout").says("FAILED tests/shout.sh").says("The landing queue sent it back");
        dashboard.page("/task", "greet-by-name").says("1 override").says("Revert");
    }
    let master = if ["four", "team"].contains(&pack) { "specifier" } else { "coordinator" };
    dashboard.submit(&dashboard.page("/role", master).address("/do/say"), &[("text", "Hello")]).is(200);
    eventually("the master replies", || dashboard.page("/role", master).text().contains("Noted."));
    assert!(dashboard.interrupt().success());
    assert_eq!(std::fs::read_dir(&place.root).unwrap().count(), 0, "the scratch repository is removed");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_pipeline_demo_runs_behind_the_dashboard() {
    play_demo("four");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_hierarchy_demo_runs_behind_the_dashboard() {
    play_demo("hierarchy");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_team_demo_runs_behind_the_dashboard() {
    play_demo("team");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_phases_demo_runs_behind_the_dashboard() {
    play_demo("phases");
}
