//! Choosing task branches, and the settings that come with them.

use super::TASK_BRANCHES;
use crate::fixture::{OP, Swarm};

fn format(swarm: &Swarm) -> String {
    swarm.read(OP, ".swarmforge/format").trim().to_owned()
}

#[test]
fn the_team_pack_has_its_prompts_its_denials_and_the_commands_that_init_is_given() {
    let swarm = Swarm::repo();
    swarm.ctl("init --pack team").ok().warns("there is no check").prints("specifier > coder > reviewer");
    swarm.ctl("doctor").ok().prints("there is no check");
    assert!(swarm.read(OP, "swarmforge/constitution.prompt").contains("swarm_handoff.sh --next"));
    assert!(swarm.read(OP, "swarmforge/roles/reviewer.prompt").contains("task diff"));
    for role in ["specifier", "coder", "reviewer"] {
        swarm.ctl(&format!("context {role}")).ok().prints("may not use: git push, git stash, git merge, tmux");
    }
    swarm.ctl(r#"init --check 'test "$PWD" != x' --setup 'touch ready'"#).ok().lacks("there is no check");
    assert!(swarm.has("coder", "ready") && swarm.read(OP, ".swarmforge/config.toml").contains("# batch = 8"));
    swarm.ctl("verify").ok().prints("tests: pass");
    swarm.ctl("init --check true").ok().prints(r#"That replaces `test "$PWD" != x`"#).lacks("replaces `touch");
    swarm.sh("coder", "SWARMFORGE_ROLE=coder swarmctl init --check true").exits(2).warns("is for the operator");
}

#[test]
fn a_project_stays_at_format_1_until_it_stores_what_needs_more() {
    let swarm = Swarm::repo();
    swarm.ctl("init --pack two --check true --setup true").ok().lacks("warning");
    swarm.start("coder", "one");
    swarm.hand_on("coder").ok();
    swarm.ctl("task set one --priority 10 --text New").ok();
    swarm.claims("cleaner", "one");
    swarm.sh("cleaner", "swarm_handoff --next --title Dropped").ok().warns("--title is dropped");
    swarm.ctl("task new two").ok();
    swarm.ctl("land").ok();
    assert_eq!(format(&swarm), "1");
    swarm.ctl("task new three --approved").ok();
    assert_eq!([format(&swarm), format(&Swarm::abc(TASK_BRANCHES))], ["2", "2"]);
}

#[test]
fn a_roles_own_key_replaces_the_default_for_every_role() {
    let swarm = Swarm::abc("[role.'*']\nwrites = ['docs/']\nnotes = false\n[role.B]\nwrites = ['src/']\n");
    swarm.sh("a", "swarmctl check src/x").blocked("writes");
    swarm.sh("b", "swarmctl check docs/x").blocked("writes");
    swarm.sh("b", "swarmctl check src/x").ok();
    swarm.note("b", "a", "hi").blocked("note");
    swarm.settings("[role.b]\nnotes = true\n[role.'*']\nwrite = []\n");
    swarm.ctl("doctor --json").exits(1).prints("line 4: unknown key 'write'");
}

#[test]
fn what_task_branches_cannot_work_with_is_an_error_or_a_warning() {
    for (rows, settings, fault) in [
        (["a task forward-only master", "b"], "", "a works in the main checkout"),
        (["a task forward-only one", "b task forward-only one"], "", "a and b share the worktree 'one'"),
        (["a", "b"], "[land]\nfixer = 'nobody'", "line 3: unknown role 'nobody'"),
        (["a", "b"], "[land]\nbatch = 0", "line 3"),
        (["a", "b"], "[land]\nmethod = 'rebase'", "line 3"),
    ] {
        let swarm = Swarm::repo();
        swarm.write(
            OP,
            "roles.tsv",
            format!("role\treceive\tpropagation\tworktree\n{}\n", rows.join("\n").replace(' ', "\t")),
        );
        swarm.settings(&format!("{TASK_BRANCHES}{settings}"));
        swarm.ctl("init").exits(1).warns(fault);
        assert!(!swarm.has(OP, ".worktrees"));
    }

    let swarm = Swarm::with(&["a", "b batch back-all"], TASK_BRANCHES);
    swarm.ctl("init").ok().warns("`batch` and `propagation` have no effect");
    swarm.ctl("doctor").ok().prints("`batch` and `propagation`");
    swarm.finish("one", "one", "x");
    assert_eq!(swarm.next("a").out, "NO_TASK\n");
}

#[test]
fn the_kind_of_branches_changes_only_once_no_work_is_in_the_way() {
    let swarm = Swarm::with(&["a", "b"], "");
    let is_kept_by = |work: &str| {
        swarm.waiting_among("settings", work);
        swarm.ctl("init").exits(1).warns(work);
    };
    swarm.start("a", "old");
    swarm.commit("a", "old", "x").ok();
    swarm.settings(TASK_BRANCHES);
    is_kept_by("old (with a)");
    swarm.pass_through("old");
    swarm.deliver();
    is_kept_by("old (waiting to land)");
    swarm.ctl("land").ok();
    is_kept_by("old (mail for a)");
    assert_eq!(format(&swarm), "1");
    swarm.sh("a", "ready_for_next && done_with_current").ok();

    swarm.finish("new", "new", "x");
    assert_eq!((format(&swarm).as_str(), &swarm.card("new")["branch"]), ("2", &"swarm/new".into()));
    swarm.settings("");
    is_kept_by("new (waiting to land)");
    swarm.ctl("land").ok();
    assert_eq!(["old", "new"].map(|task| swarm.state(task)), ["landed", "landed"]);
    assert!(swarm.attention().is_empty() && swarm.status()["trunk"].is_null());
}

#[test]
fn going_back_to_role_branches_brings_no_task_that_was_dropped() {
    let swarm = Swarm::with(&["a", "b"], TASK_BRANCHES);
    swarm.finish("dropped", "dropped", "x");
    swarm.ctl("task cancel dropped").ok();
    swarm.settings("");
    swarm.finish("next", "next", "x");
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "next") && !swarm.has(OP, "dropped"));
}

impl Swarm {
    #[track_caller]
    fn waiting_among(&self, kind: &str, words: &str) {
        let items = self.attention();
        let is_it =
            |item: &serde_json::Value| item["kind"] == kind && item["summary"].as_str().unwrap().contains(words);
        assert!(items.iter().any(is_it), "{items:#?}");
    }
}
