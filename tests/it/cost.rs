//! What the speed targets rest on, counted and not timed: cost follows live work, and few processes start.

use crate::fixture::{OP, Swarm};

const BOARD: &str = ".swarmforge/board/tasks.tsv";

#[test]
fn old_finished_cards_leave_the_board_and_are_still_known() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.start("a", "First");
    swarm.pass("a", "b", "First");
    swarm.pass("b", "a", "First");
    swarm.done("a").ok();
    let later = |n| format!("later-{n}\tdone\t2999-01-01T00:00:00Z\t2999-01-01T00:00:00Z\tid-{n:03}\t0\n");
    swarm.write(OP, BOARD, swarm.read(OP, BOARD) + &(0..150).map(later).collect::<String>());
    swarm.ctl("task new open").ok();

    let board = swarm.read(OP, BOARD);
    assert!(board.lines().count() == 101 && board.starts_with("later-50\t"), "{board}");
    let listed = swarm.ctl("task list --json").ok().json();
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|card| card["name"].as_str().unwrap()).collect();
    let later: Vec<_> = (0..150).map(|n| format!("later-{n}")).collect();
    assert_eq!(names.join(" "), format!("First {} open", later.join(" ")));

    swarm.ctl("task new fIRST").exits(1).warns("Duplicate task name: 'First'");
    swarm.ctl("task cancel First").exits(2).warns("is finished");
    swarm.commit("a", "more.txt", "more").ok();
    swarm.send("a", "b", "first").exits(2).warns("is in lane done");
    swarm.ctl("land first").ok().prints("Landed First");
}
