//! SwarmForge projects as people really have them.

use crate::fixture::{HANDOFFS, OP, Swarm};

const WINDOWS: &str = "window a codex a\nwindow b claude b\n";

fn project(conf: &str) -> Swarm {
    let swarm = Swarm::repo();
    swarm.commit(OP, "swarmforge/swarmforge.conf", conf).ok();
    swarm
}

fn converted() -> Swarm {
    let swarm = project(WINDOWS);
    swarm.ctl("init").ok();
    swarm.settings("");
    swarm
}

fn card(name: &str, lane: &str) -> String {
    format!("{name}\t{lane}\t2026-08-26T22:45:36Z\t2026-08-26T22:45:36Z\tid-{name}\t0\tutility\n")
}

#[test]
fn a_line_that_we_do_not_know_is_skipped_with_a_notice() {
    let swarm = project(&format!("{WINDOWS}theme dark\n"));
    swarm.ctl("init").ok().prints("'theme' is unknown").prints("Ready: a > b");
}

#[test]
fn a_host_of_projects_is_told_where_they_are() {
    let swarm = project("Lieutenant claude\n");
    swarm.ctl("init").exits(1).warns("a host of projects").warns("/project/projects");
    assert!(!swarm.has(OP, "roles.tsv"));
}

#[test]
fn a_window_without_an_agent_is_no_role() {
    let swarm = project(&format!("{WINDOWS}window logger none none\n"));
    swarm.ctl("init").ok().prints("logger runs no agent").prints("Ready: a > b\n");

    let launched = Swarm::repo();
    launched.write(OP, ".swarmforge/roles.tsv", "a\tmaster\t.\ts\tA\tcodex\nlogger\tnone\t.\ts\tLogger\tnone\n");
    let status = launched.ctl("status --json").ok().warns("logger runs no agent").json();
    assert_eq!(status["roles"].as_array().unwrap().len(), 1);
}

#[test]
fn a_seventh_column_and_a_waiting_card_stay_as_they_are() {
    let swarm = converted();
    swarm.write(OP, ".swarmforge/board/tasks.tsv", card("later", "waiting"));
    swarm.start("a", "t");
    swarm.pass("a", "b", "t");
    swarm.ctl("doctor --fix").ok();
    assert!(swarm.read(OP, ".swarmforge/board/tasks.tsv").contains(&card("later", "waiting")));
    swarm.ctl("task start later").ok();
    swarm.claims("a", "later");
    assert!(swarm.read(OP, ".swarmforge/board/tasks.tsv").contains("\tutility\n"));
}

#[test]
fn the_hook_that_swarmforges_wrapper_called_keeps_running() {
    let swarm = project(WINDOWS);
    swarm.hook("commit-msg.before-swarmforge", "! grep -q WIP \"$1\"");
    swarm.hook(
        "commit-msg",
        "# SWARMFORGE COMBINED COMMIT-MSG HOOK\nbb commit_msg_hook.bb \"$@\"\n\"$0.before-swarmforge\" \"$@\"",
    );
    swarm.ctl("init").ok().prints("Moved SwarmForge's commit-msg hook");
    for who in [OP, "a"] {
        swarm.sh(who, "git commit -q --allow-empty -m WIP").exits(1);
        swarm.git(who, "commit -q --allow-empty -m Done");
    }
    swarm.ctl("uninstall").ok();
    swarm.sh(OP, "git commit -q --allow-empty -m WIP").exits(1);
}

#[test]
fn the_projects_own_prompts_are_used_and_completed() {
    let swarm = project(WINDOWS);
    swarm.write(OP, "swarmforge/constitution.prompt", "Obey the articles.");
    swarm.write(OP, "swarmforge/a.prompt", "Run swarm_tool.sh, then ./notify-agent.sh and ready_for_next.sh.");
    swarm.write(OP, "swarmforge/scripts/swarm_tool.sh", "");
    swarm.ctl("init").ok().prints("the prompts call ./notify-agent.sh, which nothing provides").lacks("roles/a.prompt");
    swarm.sh("a", "swarmctl prompt").ok().prints("Run swarm_tool.sh").prints("swarm_handoff.sh --next");
    swarm.write(OP, "swarmforge/constitution/articles/handoffs.prompt", "Call swarm_handoff.sh with a draft.");
    swarm.ctl("prompt a").ok().lacks("--next");
}

#[test]
fn init_says_which_agents_will_now_ask_for_permission() {
    let swarm = project("window a codex a --yolo\nwindow b claude b --model big\n");
    swarm.ctl("init").ok().prints("the agents of b may ask").prints("permissions = \"unattended\"");
}

#[test]
fn every_card_of_a_batch_moves_and_one_can_be_cancelled_alone() {
    let swarm = converted();
    swarm.write(OP, ".swarmforge/board/tasks.tsv", ["x", "y", "z"].map(|name| card(name, "a")).concat());
    swarm.commit("a", "work.txt", "x").ok();
    let message = format!(
        "id: batch\nfrom: a\nto: b\npriority: 50\ntype: git_handoff\ntask_id: id-x\ntask: x\ncommit: {}\n\
         batch_task_ids: [\"id-x\" \"id-y\", \"id-z\"]\n\nWork\n",
        &swarm.head("a")[..10]
    );
    swarm.write(OP, &format!("{HANDOFFS}/outbox/50_batch.handoff"), message);
    swarm.deliver();
    assert_eq!(["x", "y", "z"].map(|name| swarm.lane(name)), ["b"; 3]);
    swarm.ctl("task cancel z").ok();
    swarm.claims("b", "x").prints("ALSO_TASK: y\n").lacks("ALSO_TASK: z");
    swarm.hand_on("b").ok();
    swarm.deliver();
    assert_eq!(["x", "y"].map(|name| swarm.lane(name)), ["done"; 2]);
}
