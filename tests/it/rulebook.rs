//! Agents that know only the handoff rules: first whole teams of them, then the rules one by one.

use crate::fixture::{OP, Ran, Swarm};

/// Reads nothing but what the helpers print, and knows only the tokens of the rule book.
struct Agent<'s> {
    swarm: &'s Swarm,
    role: &'s str,
    next: &'s str,
}

impl Agent<'_> {
    fn sh(&self, line: &str) -> Ran {
        self.swarm.sh(self.role, line)
    }

    /// Every card adds a line to the same file, so parallel cards conflict. Both sides' lines are kept.
    fn resolve(&self) {
        self.sh("sed -i.bak '/^[<=>]\\{7\\}/d' LOG && rm LOG.bak && git add LOG && git commit -qm Resolve").ok();
    }

    /// One turn, as after a wake. Returns whether there was work.
    fn turn(&self) -> bool {
        let mut ready = self.sh("ready_for_next.sh");
        while ready.err.contains("MERGE_CONFLICT") {
            self.resolve();
            ready = self.sh("ready_for_next.sh");
        }
        if ready.value("TASK").is_none() {
            assert!(ready.out == "NO_TASK\n" || ready.out.contains("End your turn"), "{ready:?}");
            return false;
        }
        let ready = ready.ok();
        if !ready.out.contains("inbound tree is the structure") {
            let name = ready.value("TASK_NAME").unwrap();
            let names = ready.out.lines().filter_map(|line| line.strip_prefix("TASK_NAME: "));
            // The hardener changes nothing, and must hand on all the same.
            for name in names.filter(|_| self.role != "hardener") {
                self.sh(&format!(
                    "echo done > {name}.{0} && echo {name} {0} >> LOG && git add -A && git commit -qm {name}",
                    self.role
                ))
                .ok();
            }
            self.swarm.write(
                self.role,
                "tmp/h.txt",
                format!("type: git_handoff\nto: {}\npriority: 50\ntask: {name}\n", self.next),
            );
            self.sh("swarm_handoff.sh ./tmp/h.txt").ok().prints("HANDOFF QUEUED: ");
        }
        let done = self.sh("done_with_current.sh").ok();
        assert!(done.out.ends_with("NO_TASK\n") || done.out.ends_with("MAIL_WAITING\n"), "{done:?}");
        true
    }
}

fn play(pack: &str, roles: &[&str]) {
    let swarm = Swarm::pack(pack);
    let cards = ["alpha", "beta", "gamma"];
    for card in cards.iter() {
        swarm.ctl(&format!("task new {card} --text 'Build {card}'")).ok();
    }
    let next = |index: usize| roles[(index + 1) % roles.len()];
    let team: Vec<_> =
        roles.iter().enumerate().map(|(index, role)| Agent { swarm: &swarm, role, next: next(index) }).collect();
    let mut most_in_flight = 0;
    for round in 0.. {
        assert!(round < 200, "the swarm does not settle");
        // Later roles are slower, so cards overlap and batches fill.
        let mut is_busy = round % 5 != 0;
        for (_, agent) in team.iter().enumerate().filter(|(index, _)| *index < roles.len() / 2 || round % 5 == 0) {
            is_busy |= agent.turn();
        }
        let board = swarm.read(OP, ".swarmforge/board/tasks.tsv");
        let lanes = board.lines().filter_map(|row| row.split('\t').nth(1));
        most_in_flight = most_in_flight.max(lanes.filter(|lane| ![roles[0], "done"].contains(lane)).count());
        for item in swarm.attention() {
            assert_eq!(item["kind"], "approval", "{item}");
            swarm.ctl(&format!("approve {}", item["id"])).ok();
            is_busy = true;
        }
        if !is_busy {
            break;
        }
    }
    assert!(most_in_flight > 1, "several cards were in flight at once");

    swarm.ctl("land").ok();
    for card in swarm.ctl("task list --json").ok().json().as_array().unwrap() {
        assert!(card["lane"] == "done" && card["landed"] == true, "{card}");
    }
    for card in cards {
        assert_eq!(swarm.read(OP, &format!("tasks/{card}.md")), format!("# {card}\n\nBuild {card}\n"));
        assert!(swarm.has(OP, &format!("{card}.{}", roles[0])) && swarm.has(OP, &format!("{card}.coder")), "{card}");
        assert!(swarm.read(OP, "LOG").contains(&format!("{card} coder\n")));
    }
    for (who, folder) in roles.iter().flat_map(|role| [(*role, "inbox/new"), (*role, "inbox/in_process")]) {
        assert!(swarm.mail(who, folder).is_empty(), "{who}: {folder}");
    }
    assert!(["outbox", "pending_approval", "failed"].iter().all(|folder| swarm.mail(OP, folder).is_empty()));
    assert_eq!(swarm.git(OP, "for-each-ref refs/swarmforge/pins"), "");
    swarm.ctl("doctor").ok();
}

#[test]
fn the_two_pack_lands_every_card() {
    play("two", &["coder", "cleaner"]);
}

#[test]
fn the_four_pack_lands_every_card() {
    play("four", &["specifier", "coder", "refactorer", "architect"]);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_six_pack_lands_every_card() {
    play("six", &["specifier", "coder", "cleaner", "architect", "hardener", "QA"]);
}

/// A turn with task branches, by the same book. The next role is the one that is printed. Where none is, the task is
/// complete. Returns whether there was work.
fn turn_on_task_branch(agent: &Agent, writes_code: bool) -> bool {
    let mut ready = agent.sh("ready_for_next.sh");
    if ready.err.contains("MERGE_CONFLICT") {
        agent.resolve();
        ready = agent.sh("ready_for_next.sh");
    }
    let ready = ready.ok();
    let Some(name) = ready.value("TASK_NAME") else { return false };
    if ready.value("TYPE") == Some("git_handoff") {
        let mail = std::fs::read_to_string(ready.value("TASK").unwrap()).unwrap();
        let commit = mail.lines().find_map(|line| line.strip_prefix("commit: ")).unwrap();
        let head = agent.swarm.head(agent.role);
        agent.sh(&format!("merge_and_process.sh '{}' {commit}", ready.value("FROM").unwrap())).ok().prints("MERGED:");
        assert_eq!(agent.swarm.head(agent.role), head);
    }
    if writes_code && !agent.swarm.has(agent.role, name) {
        agent.sh(&format!("echo done > {name} && echo {name} >> LOG && git add -A && git commit -qm {name}")).ok();
    }
    if let Some(next) = ready.value("NEXT_ROLE") {
        agent.swarm.write(
            agent.role,
            "tmp/h.txt",
            format!("type: git_handoff\nto: {next}\npriority: 50\ntask: {name}\n"),
        );
        agent.sh("swarm_handoff.sh ./tmp/h.txt").ok().prints("HANDOFF QUEUED: ");
    }
    agent.sh("done_with_current.sh").ok();
    true
}

fn play_with_task_branches(swarm: &Swarm, roles: &[&str], coder: &str) {
    let cards = ["alpha", "beta", "gamma"];
    for card in cards {
        swarm.ctl(&format!("task new {card} --text 'Build {card}'")).ok();
    }
    for round in 0.. {
        assert!(round < 100, "the swarm does not settle");
        let mut is_busy = false;
        for role in roles {
            is_busy |= turn_on_task_branch(&Agent { swarm, role, next: "" }, *role == coder);
        }
        for item in swarm.attention() {
            assert!(item["kind"] == "approval" || item["kind"] == "to_land", "{item}");
            swarm.sh(OP, item["commands"][0].as_str().unwrap());
            is_busy = true;
        }
        if !is_busy {
            break;
        }
    }
    assert!(!swarm.events("landing_failed").is_empty(), "parallel cards have conflicted");
    assert_eq!(swarm.subjects("-3"), cards);
    assert!(cards.iter().all(|card| swarm.state(card) == "landed" && swarm.read(OP, "LOG").contains(card)));
    swarm.ctl("doctor").ok();
}

#[test]
fn the_team_pack_lands_every_card() {
    play_with_task_branches(&Swarm::pack("team"), &["specifier", "coder", "reviewer"], "coder");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_hierarchy_with_task_branches_lands_every_card() {
    let swarm = Swarm::pack("hierarchy");
    swarm
        .commit(
            OP,
            ".swarmforge/config.toml",
            &format!("branches = 'task'\n{}", swarm.read(OP, ".swarmforge/config.toml")),
        )
        .ok();
    play_with_task_branches(&swarm, &["coordinator", "governance", "validator", "builder"], "builder");
}

#[test]
fn drafts_outside_the_worktrees_tmp_are_rejected_and_the_remedy_works() {
    let swarm = Swarm::abc("");
    let draft = "type: note\nto: b\nmessage: hi\n";
    std::fs::write(swarm.home().join("draft"), draft).unwrap();
    swarm.write("a", ".swarmforge/handoffs/outbox/tmp/draft", draft);
    swarm.write("b", "tmp/draft", draft);
    for path in [".swarmforge/handoffs/outbox/tmp/draft", "../b/tmp/draft", "$HOME/draft"] {
        let refused = swarm.sh("a", &format!("swarm_handoff.sh {path}")).exits(1).warns("./tmp/");
        swarm.sh("a", refused.err.split_once("Next: ").unwrap().1).ok().prints("HANDOFF QUEUED");
    }
}

#[test]
fn help_is_usage_and_never_a_draft() {
    let nowhere = Swarm::folder("empty");
    for args in ["--help", "-h", "./tmp/draft --help"] {
        nowhere
            .sh(OP, &format!("swarm_handoff {args}"))
            .ok()
            .warns("Usage:")
            .warns("task: <short-stable-task-name>")
            .lacks("task_id:");
    }
}

#[test]
fn only_the_two_types_and_their_own_headers_are_accepted() {
    let swarm = Swarm::abc("");
    swarm.send_draft("a", "type: review\nto: b\n", "").exits(2).warns("neither git_handoff nor note");
    swarm
        .send_draft("a", "type: git_handoff\nto: b\ntask: t\ncoverage: 90\n", "")
        .exits(2)
        .warns("unknown header 'coverage'");
    swarm.note("a", "b", &"x".repeat(81)).exits(2).warns("the limit is 80");
    assert!(swarm.has("a", "tmp/draft"), "a refused draft stays, to be repaired");
    swarm.note("a", "b, c", &"é".repeat(80)).ok();
    assert!(!swarm.has("a", "tmp/draft"), "a sent draft is removed");
}

#[test]
fn a_pack_role_sends_no_notes_unless_directed() {
    let swarm = Swarm::pack("two");
    swarm.note("coder", "cleaner", "hi").exits(2).blocked("note").warns("clarify");
    swarm.sh("coder", "swarm_handoff.sh ./tmp/draft --force 'the operator said so'").ok();
}

#[test]
fn a_question_reaches_the_operator_and_its_answer_the_agent() {
    let swarm = Swarm::abc("");
    swarm.write("b", "tmp/question.txt", "Tabs or spaces?\n");
    let id = swarm.sh("b", "pack_dashboard_request.sh clarify ./tmp/question.txt").ok().out;
    assert_eq!(swarm.waiting("question"), id.trim());
    swarm.ctl(&format!("answer {} Spaces", id.trim())).ok();
    swarm.next("b").ok().prints("ANSWER: Spaces\n");
    assert_eq!(swarm.next("b").out, "NO_TASK\n");
}

#[test]
fn the_helper_fills_the_commit_and_writes_the_payload() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "new.txt", "x").ok();
    let draft = "type: git_handoff\nto: b\ntask: t\ncommit: 0123456789\n\nA long essay on what I did.\n";
    swarm.send_draft("a", draft, "").ok().warns("NOTICE: the typed commit is ignored").warns("NOTICE: the body");
    let sent = swarm.only(OP, "outbox");
    assert!(
        sent.contains(&format!("\ncommit: {}\nartifacts: new.txt\n", &swarm.head("a")[..10]))
            && !sent.contains("essay"),
        "{sent}"
    );
}

#[test]
fn the_role_comes_from_the_variable_or_else_the_worktree() {
    let swarm = Swarm::abc("");
    swarm.note("a", "b", "hi").ok();
    swarm.sh(OP, "ready_for_next.sh").exits(1).warns("SWARMFORGE_ROLE");
    swarm.sh(OP, "SWARMFORGE_ROLE=b ready_for_next.sh").ok().prints("FROM: a");
    swarm.sh("b", "SWARMFORGE_ROLE= ready_for_next.sh").ok().prints("FROM: a");
}

#[test]
fn the_master_of_a_pack_with_a_specifier_waits_in_attention() {
    let swarm = Swarm::pack("four");
    swarm.start("specifier", "t");
    swarm.send("specifier", "coder", "t").ok().prints("/pending_approval/").prints("\nHELD approval:");
    assert_eq!(swarm.next("coder").out, "NO_TASK\n");
    swarm.waiting("approval");
}

#[test]
fn a_forward_is_required_whatever_changed_and_keeps_its_name() {
    let swarm = Swarm::abc("");
    swarm.start("a", "card");
    swarm.send("a", "b", "invented").ok().warns("NOTICE: the task name 'invented' is replaced by 'card'");
    swarm.next("b").ok().prints("TASK_NAME: card\n");
    let refused = swarm.done("b").exits(2).blocked("forward-required");
    let draft: Vec<_> = refused.err.lines().filter_map(|line| line.strip_prefix("    ")).collect();
    swarm.sh("b", "git rm -q README.md && git commit -qm 'Only a deletion'").ok();
    swarm.send_draft("b", draft.join("\n"), "").ok().prints("COMPLETED: ");
    swarm.next("c").ok().prints("TASK_NAME: card\n");
}

#[test]
fn a_reverse_handoff_is_merged_and_finished_and_never_sent_on() {
    let swarm = Swarm::with(&["a", "b task back-one", "c"], "");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t").prints("current tree is the structure").lacks("inbound tree is").lacks("MERGE_ONLY");
    swarm.pass("b", "c", "t");
    swarm
        .next("a")
        .ok()
        .prints("MERGE_ONLY: true")
        .prints("inbound tree is the structure")
        .lacks("current tree is")
        .lacks("NEXT_ROLE");
    assert!(swarm.has("a", "t-b.txt"));
    swarm.send("a", "b", "t").exits(1).warns("non-forwarding");
    swarm.done("a").ok().prints("NO_TASK");
    assert_eq!(swarm.lane("t"), "c");
}

#[test]
fn runtime_state_cannot_be_committed_or_edited() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    assert_eq!(swarm.git("a", "status --porcelain"), "?? tasks/");
    swarm.sh("a", "git add -f .swarmforge/handoffs && git commit -qm x").blocked("runtime-state");
    swarm.sh("a", "swarmctl check .swarmforge/handoffs/inbox/new/x.handoff").exits(2).blocked("runtime-state");
}

#[test]
fn a_wake_or_a_restart_during_a_task_resumes_it_and_done_never_claims() {
    let swarm = Swarm::abc("");
    swarm.note("a", "b", "first").ok();
    let first = swarm.next("b").ok().prints("\nfirst\n").out;
    swarm.send_draft("c", "type: note\nto: b\npriority: 00\nmessage: urgent\n", "").ok();
    assert_eq!(swarm.next("b").out, first);
    assert!(swarm.done("b").ok().out.ends_with("MAIL_WAITING\n"));
    swarm.done("b").exits(1).prints("NO_CURRENT_TASK");
    swarm.next("b").ok().prints("\nurgent\n");
    assert!(swarm.done("b").ok().out.ends_with("NO_TASK\n"));
}
