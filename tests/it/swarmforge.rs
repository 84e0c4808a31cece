//! A project in SwarmForge's own layout: it carries on as it is, `init` converts it, and `doctor` mends what it broke.

use crate::fixture::{HANDOFFS, OP, Swarm};

const SPECIFIER: &str = "specifier";

/// As SwarmForge's launcher leaves it, with the master in ROOT. Every role has one commit.
fn project() -> Swarm {
    let swarm = Swarm::repo();
    swarm.write(OP, ".git/info/exclude", ".swarmforge/\n.worktrees/\ntmp/\n");
    swarm.write(OP, "swarmforge/roles/coder.prompt", "my own prompt\n");
    let conf =
        "window specifier codex master\nwindow coder claude coder --model big\nwindow QA codex qa batch back-all\n";
    swarm.commit(OP, "swarmforge/swarmforge.conf", conf).ok();
    let root = swarm.root.display();
    let rows = format!(
        "specifier\tmaster\t{root}\tswarmforge-specifier\tSpecifier\tcodex\ttask\n\
         coder\tcoder\t{root}/.worktrees/coder\tswarmforge-coder\tCoder\tclaude\t\tforward-only\n\
         QA\tqa\t{root}/.worktrees/qa\tswarmforge-QA\tQa\tcodex\tbatch\tback-all\n"
    );
    swarm.write(OP, ".swarmforge/roles.tsv", rows);
    swarm.write(OP, &format!("{HANDOFFS}/sequence"), "000041\n");
    for name in ["coder", "qa"] {
        swarm.git(OP, &format!("worktree add -q -b swarmforge-{name} .worktrees/{name}"));
        swarm.commit(name, &format!("{name}.txt"), "x").ok();
    }
    swarm.commit(OP, "spec.txt", "x").ok();
    swarm
}

fn cards(swarm: &Swarm, cards: &[(&str, &str)]) {
    let row = |(name, lane): &(&str, &str)| {
        format!("{name}\t{lane}\t2026-08-26T22:45:36Z\t2026-08-26T22:45:36.178Z\tid-{name}\n")
    };
    swarm.write(OP, ".swarmforge/board/tasks.tsv", cards.iter().map(row).collect::<String>());
}

/// Writes a git handoff for the card `task` into `folder` of `place`.
fn put(swarm: &Swarm, place: &str, folder: &str, from: &str, to: &str, task: &str, extra: &str) {
    let commit = swarm.git(&from.to_lowercase(), "rev-parse --short=10 HEAD");
    let message = format!(
        "id: 20260826T224536Z_{task}_from_{from}\nfrom: {from}\nto: {to}\npriority: 50\ntype: git_handoff\nrole: {from}\n\
         task_id: id-{task}\ntask: {task}\ncommit: {commit}\nartifacts: x\ncreated_at: 2026-08-26T22:45:36.178441Z\n{extra}\n\
         Re-read your role and constitution.\n\nmerge_and_process.sh {from} {commit}\n"
    );
    swarm.write(place, &format!("{HANDOFFS}/{folder}/50_{task}_from_{from}_to_{to}.handoff"), message);
}

const CLAIMED: &str = "dequeued_at: 2026-08-26T22:50:00Z\n";

#[test]
fn mail_in_every_state_carries_on_with_no_conversion() {
    let swarm = project();
    let lanes = [
        ("held", SPECIFIER),
        ("unheld", SPECIFIER),
        ("failed", SPECIFIER),
        ("new", "coder"),
        ("claimed", "coder"),
        ("queued", "coder"),
        ("batched", "QA"),
        ("old", "done"),
    ];
    cards(&swarm, &lanes);
    put(&swarm, OP, "pending_approval", SPECIFIER, "coder", "held", "");
    put(&swarm, OP, "outbox", SPECIFIER, "coder", "unheld", "");
    put(&swarm, OP, "failed", SPECIFIER, "coder", "failed", "approved: true\n");
    swarm.write(OP, &format!("{HANDOFFS}/outbox/50_failed_from_specifier_to_coder.handoff.error"), "tmux: no server\n");
    put(&swarm, "coder", "inbox/new", SPECIFIER, "coder", "new", "");
    put(&swarm, "coder", "inbox/in_process", SPECIFIER, "coder", "claimed", CLAIMED);
    put(&swarm, "coder", "outbox", "coder", "QA", "queued", "");
    put(&swarm, "qa", "inbox/in_process/batch_20260826T225000Z_000001", "coder", "QA", "batched", CLAIMED);
    put(&swarm, "qa", "inbox/completed/batch_20260826T220000Z_000001", "coder", "QA", "old", CLAIMED);
    put(&swarm, "qa", "sent", "QA", SPECIFIER, "old", "non-forwarding: true\n");
    swarm.write(
        OP,
        ".swarmforge/dashboard/clarifications/pending/clar-1.request",
        "id: clar-1\nstatus: pending\nrole: coder\n\nWhich?\n",
    );
    std::fs::create_dir(swarm.root.join(HANDOFFS).join("sequence.lock")).unwrap();

    swarm.ctl("land old").ok().prints("Landed old");
    swarm.deliver();
    let status = swarm.ctl("status").ok().prints("tmux: no server").prints("Which?");
    assert_eq!(status.commands("swarmctl approve").len(), 2, "the outbox's handoff is held, as SwarmForge would");
    for command in status.commands("swarmctl approve").iter() {
        swarm.sh(OP, command).ok();
    }
    swarm.ctl("retry 50_failed").ok();
    swarm.ctl("answer clar-1 This").ok();

    swarm.next("coder").ok().prints("ANSWER: This").prints("TASK_NAME: claimed");
    swarm.send("coder", "QA", "claimed").ok().prints("_000042_from_coder").prints("MAIL_WAITING");
    for _ in 0..4 {
        swarm.next("coder").ok();
        swarm.send("coder", "QA", "whatever").ok();
    }
    for count in [1, 6] {
        swarm.next("qa").ok().prints(&format!("COUNT: {count}\n"));
        swarm.send("qa", SPECIFIER, "whatever").ok();
    }
    for role in [SPECIFIER, "coder"] {
        while swarm.next(role).ok().out != "NO_TASK\n" {
            swarm.done(role).ok();
        }
    }
    assert!(lanes.iter().all(|(name, _)| swarm.lane(name) == "done") && swarm.attention().is_empty());
    assert!(swarm.has(OP, "coder.txt") && !swarm.has(OP, "roles.tsv") && !swarm.has(OP, ".git/swarmforge"));
}

#[test]
fn its_last_roles_handoff_finishes_the_whole_batch() {
    let swarm = project();
    cards(&swarm, &[("one", "QA"), ("two", "QA"), ("unclaimed", "QA")]);
    for task in ["one", "two"] {
        put(&swarm, "qa", "inbox/completed/batch_20260826T220000Z_000001", "coder", "QA", task, CLAIMED);
    }
    put(&swarm, OP, "outbox", "QA", SPECIFIER, "one", "non-forwarding: true\n");
    // Its daemon died after delivering this one, which has been worked on since.
    put(&swarm, OP, "outbox", "coder", "QA", "two", "");
    swarm.deliver();
    assert_eq!(["one", "two", "unclaimed"].map(|name| swarm.lane(name)), ["done", "done", "QA"]);
    assert!(swarm.mail("qa", "inbox/new").is_empty());
}

#[test]
fn a_batch_that_it_mixed_still_forwards_its_forward_items() {
    let swarm = project();
    put(&swarm, "qa", "inbox/in_process/batch_1", "coder", "QA", "forward", CLAIMED);
    put(&swarm, "qa", "inbox/in_process/batch_1", "coder", "QA", "copy", "non-forwarding: true\n");
    swarm.next("qa").ok();
    swarm.send("qa", SPECIFIER, "forward").ok();
    assert!(swarm.mail(OP, "outbox").iter().all(|file| !std::fs::read_to_string(file).unwrap().contains("id-copy")));
}

#[test]
fn init_converts_it_and_keeps_prompts_queues_and_cards() {
    let swarm = project();
    cards(&swarm, &[("t", "coder")]);
    put(&swarm, "coder", "inbox/new", SPECIFIER, "coder", "t", "");
    swarm.sh(OP, "printf '#!/bin/sh\\nexec bb commit_msg_hook.bb \"$@\"\\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg").ok();
    swarm.ctl("init").ok().prints("Converted");
    insta::assert_snapshot!(swarm.read(OP, "roles.tsv").replace('\t', " "), @r"
    role worktree agent receive propagation
    specifier master codex task forward-only
    coder coder claude task forward-only
    QA qa codex batch back-all
    ");
    assert!(swarm.read(OP, ".swarmforge/config.toml").ends_with("[role.\"coder\"]\nargs = [\"--model\",\"big\"]\n"));
    assert!(
        !swarm.has(OP, ".swarmforge/roles.tsv") && swarm.read(OP, "swarmforge/roles/coder.prompt") == "my own prompt\n"
    );
    swarm.sh(OP, "git add roles.tsv .swarmforge/config.toml && git commit -qm Convert").ok();
    swarm.next("coder").ok().prints("TASK_NAME: t");
    swarm.commit("coder", "more.txt", "x").ok();
    assert_eq!(swarm.git("coder", "log -1 --format=%b"), "By coder.");
    swarm.send("coder", "QA", "t").ok().prints("AUDIT_REQUIRED");
    swarm.ctl("init").ok().lacks("Wrote");
}

#[test]
fn nothing_changes_while_its_daemon_runs_but_a_stale_pid_file_means_nothing() {
    let swarm = project();
    for (name, refuses) in [("handoffd.bb", true), ("something-else", false)] {
        let mut daemon = swarm
            .command(OP, "sh")
            .args(["-c", "read line", name])
            .stdin(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        swarm.write(OP, ".swarmforge/daemon/handoffd.pid", daemon.id().to_string());
        for command in ["ready_for_next", "handoffd --once", "swarmctl task new t", "swarmctl init"] {
            let ran = swarm.sh("coder", command);
            drop(if refuses { ran.exits(2).warns("stop_handoff_daemon.bb") } else { ran.ok() });
        }
        swarm.ctl("status").ok();
        daemon.kill().and_then(|()| daemon.wait()).unwrap();
    }
}

#[test]
fn names_that_it_let_through_can_be_retried_and_cancelled() {
    let swarm = project();
    cards(&swarm, &[("two words", SPECIFIER)]);
    put(&swarm, OP, "pending_approval", SPECIFIER, "coder", "two words", "");
    swarm.write(
        OP,
        &format!("{HANDOFFS}/pending_approval/50_two words_from_specifier_to_coder.reviews.json"),
        r#"{"spec.txt": "too thin"}"#,
    );
    swarm.ctl("retry 50_two").ok();
    swarm.next(SPECIFIER).ok().prints("FEEDBACK: spec.txt: too thin").prints("50_retry_id_two_words.handoff");
    swarm.ctl("task cancel 'two words'").ok();
    assert!(swarm.has(OP, "spec.txt"));
}

/// Breaks a queue, sees the fault reported and mended with no message deleted, and has the role carry on.
#[track_caller]
fn mends(role: &str, token: Option<&str>, carries_on: &str, damage: impl Fn(&Swarm)) {
    let swarm = project();
    damage(&swarm);
    if let Some(token) = token {
        swarm.next(role).exits(2).prints(token).prints("swarmctl doctor --fix");
    }
    let count = || swarm.sh(OP, "find . -name '*.handoff' | wc -l").out.trim().parse::<usize>().unwrap();
    let before = count();
    swarm.ctl("doctor").exits(1).prints("swarmctl doctor --fix");
    swarm.ctl("doctor --fix").ok().prints("fixed");
    swarm.ctl("doctor").ok();
    assert!(count() >= before);
    swarm.next(role).ok().prints(carries_on);
}

#[test]
fn doctor_mends_work_in_the_wrong_shape() {
    mends("coder", Some("AMBIGUOUS_TASK_STATE"), "TASK_NAME: one", |swarm| {
        for task in ["one", "two"] {
            put(swarm, "coder", "inbox/in_process", SPECIFIER, "coder", task, CLAIMED);
        }
    });
    mends("coder", Some("TASK_IN_PROCESS_IS_BATCH"), "TASK_NAME: one", |swarm| {
        for task in ["one", "two"] {
            put(swarm, "coder", "inbox/in_process/batch_1", SPECIFIER, "coder", task, CLAIMED);
        }
    });
    mends("qa", Some("TASK_IN_PROCESS_IS_SINGLE"), "BATCH: ", |swarm| {
        put(swarm, "qa", "inbox/in_process", "coder", "QA", "t", CLAIMED);
    });
    mends("qa", Some("AMBIGUOUS_TASK_STATE"), "NO_TASK", |swarm| {
        swarm.write("qa", &format!("{HANDOFFS}/inbox/in_process/batch_1/.headers.1"), "");
    });
    mends("qa", Some("AMBIGUOUS_TASK_STATE"), "COUNT: 1", |swarm| {
        put(swarm, "qa", "inbox/in_process/batch_1", "coder", "QA", "one", CLAIMED);
        put(swarm, "qa", "inbox/in_process/batch_2", "coder", "QA", "two", CLAIMED);
    });
}

#[test]
fn doctor_mends_what_a_crash_between_two_steps_left() {
    mends("coder", None, "NO_TASK", |swarm| {
        std::fs::create_dir(swarm.root.join(HANDOFFS).join("sequence.lock")).unwrap();
    });
    mends("coder", None, "TASK_NAME: t", |swarm| {
        put(swarm, "coder", "inbox/in_process", SPECIFIER, "coder", "t", "task_base_commit: 0123456789\n");
    });
    mends("coder", None, "NO_TASK", |swarm| {
        for folder in ["inbox/new", "inbox/completed"] {
            put(swarm, "coder", folder, SPECIFIER, "coder", "twice", "");
        }
    });
    mends(SPECIFIER, None, "NO_TASK", |swarm| {
        put(swarm, OP, "pending_approval", SPECIFIER, "coder", "t", "");
        put(swarm, OP, "outbox", SPECIFIER, "coder", "t", "approved: true\n");
    });
    mends("coder", None, "NO_TASK", |swarm| {
        put(swarm, "coder", "inbox/in_process", SPECIFIER, "coder", "forwarded", "dequeued_at: 2026-08-26T20:00:00Z\n");
        put(swarm, "coder", "sent", "coder", "QA", "forwarded", "");
    });
    mends("coder", None, "TASK_NAME: left-behind", |swarm| {
        cards(swarm, &[("left-behind", "coder"), ("also", "coder")]);
    });
}

#[test]
fn a_half_completed_batch_is_simply_finished() {
    let swarm = project();
    put(&swarm, "qa", "inbox/completed/batch_1", "coder", "QA", "one", CLAIMED);
    put(&swarm, "qa", "inbox/in_process/batch_1", "coder", "QA", "two", CLAIMED);
    swarm.next("qa").ok();
    swarm.done("qa").ok().prints("COMPLETED_BATCH: ");
    assert_eq!(swarm.mail("qa", "inbox/completed/batch_1").len(), 2);
}
