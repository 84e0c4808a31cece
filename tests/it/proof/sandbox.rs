//! Agents that may write only their own worktree, the project's state and, at best, git's directory.

use super::jail::{self, Mount};
use super::{assert_healthy, draft, killed_at};
use crate::fixture::{OP, Ran, Swarm};

/// Runs `act` with the project read-only, but for the role's worktree, ROOT's state and these folders.
fn confined<T>(swarm: &Swarm, role: &str, grants: &[&str], act: impl FnOnce() -> T) -> T {
    let _all = Mount::read_only(&swarm.root);
    let granted = grants.iter().chain(&[".swarmforge"]).map(|grant| swarm.root.join(grant)).chain([swarm.dir(role)]);
    let _grants: Vec<_> = granted.map(|folder| Mount::writable(&folder)).collect();
    act()
}

fn boxed(swarm: &Swarm, role: &str, line: &str) -> Ran {
    confined(swarm, role, &[".git"], || swarm.sh(role, line))
}

#[test]
fn a_card_crosses_a_chain_of_sandboxes_with_no_daemon() {
    jail::run(|| {
        let swarm = Swarm::with(&["a", "b batch back-one", "c task back-all"], "");
        swarm.ctl("task new one").ok();
        for (role, to) in [("a", "b"), ("b", "c"), ("c", "a")] {
            confined(&swarm, role, &[".git"], || {
                swarm.next(role).ok().prints("TASK_NAME: one");
                swarm.commit(role, role, role).ok();
                swarm.send(role, to, "one").ok();
            });
        }
        for (role, copies) in [("a", 3), ("b", 1)] {
            for _ in 0..copies {
                boxed(&swarm, role, "ready_for_next && done_with_current").ok().prints("MERGE_ONLY: true");
            }
            assert_eq!(boxed(&swarm, role, "ready_for_next").ok().out, "NO_TASK\n");
            assert!(swarm.has(role, "c"));
        }
        assert_eq!(swarm.lane("one"), "done");
        swarm.sh(OP, "handoffd --once").ok().lacks("delivered");
        assert!(swarm.mail(OP, "outbox").is_empty());
        assert_healthy(&swarm);
    });
}

#[test]
fn tasks_with_branches_of_their_own_cross_a_chain_of_sandboxes_and_land() {
    jail::run(|| {
        let swarm = Swarm::with_queue("[worktree]\nsetup = 'true'\n");
        let turn = |role: &str, task: &str, file: &str| {
            confined(&swarm, role, &[".git"], || {
                swarm.claims(role, task);
                swarm.commit(role, file, task).ok();
                swarm.hand_on(role).ok().lacks("NOTICE");
                swarm.write(role, "left-behind", task);
            });
        };
        swarm.ctl("task new one").ok();
        swarm.ctl("task new two").ok();
        for (role, task, file) in [("a", "one", "left"), ("a", "two", "right"), ("b", "one", "1"), ("b", "two", "2")] {
            turn(role, task, file);
        }
        swarm.ctl("land").exits(1).prints("Landed one").prints("two goes back to a");
        boxed(&swarm, "a", "ready_for_next && git rm -q right && git commit -qm Mend && swarm_handoff --next").ok();
        turn("b", "two", "3");
        swarm.ctl("land").ok();
        assert_eq!(swarm.git(OP, "diff --name-only main~2 main"), "1\n2\n3\nleft");
        assert_healthy(&swarm);
    });
}

#[test]
fn with_gits_directory_read_only_a_task_is_sent_and_its_claim_names_the_grant() {
    jail::run(|| {
        let swarm = Swarm::with_queue("");
        swarm.start("a", "one");
        swarm.commit("a", "work", "a\n").ok();
        confined(&swarm, "a", &[], || swarm.hand_on("a")).ok().prints("HANDOFF QUEUED:");
        swarm.deliver();
        assert_eq!(swarm.git(OP, "rev-parse swarm/one"), swarm.head("a"));

        let failed = confined(&swarm, "b", &[], || swarm.next("b")).exits(1).warns("MERGE_FAILED:");
        failed.warns(&format!("must be able to write {}/.git", swarm.root.display()));
        swarm.waiting("failed_merge");
        boxed(&swarm, "b", "ready_for_next").ok().prints("TASK_NAME: one");
        assert_healthy(&swarm);
    });
}

#[test]
fn with_gits_directory_read_only_mail_flows_and_a_merge_names_the_grant() {
    jail::run(|| {
        let swarm = Swarm::abc("");
        swarm.start("a", "one");
        swarm.commit("a", "work", "a\n").ok();
        confined(&swarm, "a", &[], || swarm.send("a", "b", "one")).ok().prints("HANDOFF QUEUED:");
        swarm.deliver();
        assert!(swarm.git(OP, "for-each-ref refs/swarmforge").contains(&swarm.head("a")));

        let failed = confined(&swarm, "b", &[], || swarm.next("b")).exits(1).prints("TASK_NAME: one");
        failed.warns("MERGE_FAILED:").warns(&format!("must be able to write {}/.git", swarm.root.display()));
        swarm.waiting("failed_merge");
        boxed(&swarm, "b", "ready_for_next").ok().prints("TASK_NAME: one");
        assert_eq!(swarm.read("b", "work"), "a\n");

        confined(&swarm, "c", &[], || swarm.note("c", "a", "hello")).ok();
        confined(&swarm, "a", &[], || swarm.sh("a", "ready_for_next && done_with_current")).ok().prints("hello");
        assert_healthy(&swarm);
    });
}

/// The recipient cannot finish the sender's transaction, and must neither wait for it nor take it for undone.
#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build has crash points")]
fn a_send_killed_in_one_sandbox_takes_effect_once_whoever_comes_next() {
    jail::run(|| {
        let swarm = Swarm::abc("");
        swarm.start("a", "one");
        swarm.commit("a", "work", "a\n").ok();
        draft(&swarm, "a", "b", "one");
        let before = super::image::Image::take(&swarm.root);
        for write in 1.. {
            if confined(&swarm, "a", &[".git"], || killed_at(&swarm, "a", "swarm_handoff tmp/draft", write)).is_some() {
                assert!(write > 10);
                break;
            }
            boxed(&swarm, "b", "ready_for_next").ok();
            boxed(&swarm, "a", "swarm_handoff tmp/draft && ready_for_next").ok().prints("NO_TASK");
            confined(&swarm, "b", &[".git"], || {
                swarm.next("b").ok().prints("TASK_NAME: one");
                swarm.send("b", "c", "one").ok().prints("NO_TASK");
            });
            swarm.deliver();
            let places = [("a", "sent"), ("a", "inbox"), ("b", "inbox"), ("c", "inbox")];
            assert_eq!(places.map(|(role, folder)| swarm.mail(role, folder).len()), [1; 4], "write {write}");
            assert_healthy(&swarm);
            before.restore();
        }
    });
}

#[test]
fn one_unwritable_inbox_keeps_a_message_from_nobody_else() {
    jail::run(|| {
        let swarm = Swarm::abc("");
        swarm.note("a", "b,c", "hello").ok();
        let closed = Mount::read_only(&swarm.dir("b"));
        swarm.deliver();
        drop(closed);
        swarm.only("c", "inbox/new");
        swarm.ctl(&format!("retry {}", swarm.waiting("failed_mail"))).ok();
        swarm.next("b").ok().prints("hello");
        swarm.only("c", "inbox");
        assert_healthy(&swarm);
    });
}

#[test]
fn mail_that_the_daemon_failed_over_any_read_only_folder_arrives_once_after_a_retry() {
    jail::run(|| {
        let swarm = Swarm::abc("");
        swarm.start("a", "one");
        swarm.send_with("a", "b,c", "one", "--force both").ok();
        let before = super::image::Image::take(&swarm.root);
        swarm.deliver();
        for folder in before.written_folders() {
            before.restore();
            let closed = Mount::read_only(&folder);
            swarm.sh(OP, "handoffd --once").lacks("a fault in swarm-handoff");
            drop(closed);
            for item in swarm.attention() {
                swarm.sh(OP, item["commands"][0].as_str().unwrap()).ok();
            }
            swarm.deliver();
            assert_eq!(["b", "c"].map(|role| swarm.mail(role, "inbox").len()), [1, 1], "{folder:?}");
            assert_eq!(swarm.lane("one"), "b");
            assert_healthy(&swarm);
        }
    });
}

#[test]
fn a_checkpoint_that_would_leave_a_file_out_stops_what_would_discard_it() {
    jail::run(|| {
        let swarm = Swarm::abc("");
        let saved = swarm.ctl("checkpoint create a").ok().out;
        swarm.write("a", "README.md", "unsaved\n");
        let id = swarm.git("a", "hash-object README.md");
        let _closed = Mount::read_only(&swarm.root.join(".git/objects").join(&id[..2]));
        for command in [&format!("checkpoint restore {saved}"), "uninstall --purge"] {
            swarm.ctl(command).exits(1).warns("README.md");
            assert_eq!(swarm.read("a", "README.md"), "unsaved\n");
        }
    });
}

#[test]
fn a_pool_and_subtasks_work_from_sandboxes_with_no_daemon() {
    jail::run(|| {
        let swarm = Swarm::team(&["a 2", "b 2", "c 2"], "");
        swarm.sh(OP, "swarmctl task new whole && swarmctl task new next --after whole").ok();
        confined(&swarm, "a_2", &[".git"], || {
            swarm.claims("a_2", "whole");
            swarm.splits("a_2", "whole", &["one", "two"]);
            swarm.hand_on("a_2").ok();
        });
        for (worker, task) in [("b_2", "one"), ("b", "two"), ("c_2", "one"), ("c", "two"), ("c_2", "whole")] {
            confined(&swarm, worker, &[".git"], || swarm.works(worker, task, &format!("{task}-{worker}")));
        }
        swarm.ctl("land").ok();
        boxed(&swarm, "a_2", "ready_for_next && test -e one-b_2 -a -e two-c").ok().prints("TASK_NAME: next");
        assert!(swarm.mail(OP, "outbox").is_empty());
        assert_healthy(&swarm);
    });
}
