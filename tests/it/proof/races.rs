//! The same command several times at once, and commands that cross.

use std::sync::Barrier;

use super::{assert_healthy, draft};
use crate::fixture::{OP, Ran, Swarm};

const ROUNDS: usize = 8;

fn at_once(swarm: &Swarm, commands: &[(&str, &str)]) -> Vec<Ran> {
    let start = &Barrier::new(commands.len());
    std::thread::scope(|scope| {
        let run = |&(who, line)| scope.spawn(move || (start.wait(), swarm.sh(who, line)).1);
        commands.iter().map(run).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn saying(runs: &[Ran], text: &str) -> usize {
    runs.iter().filter(|ran| ran.all().contains(text)).count()
}

#[test]
fn of_several_claims_sends_or_finishes_at_once_one_takes_effect() {
    for mode in ["task", "batch"] {
        let swarm = Swarm::with(&["a", &format!("b {mode}"), "c"], "");
        for round in 0..ROUNDS {
            let task = format!("t{round}");
            swarm.start("a", &task);
            for role in ["a", "b"] {
                swarm.commit(role, role, &task).ok();
            }
            draft(&swarm, "a", "b", &task);
            let sends = at_once(&swarm, &[("a", "swarm_handoff tmp/draft"); 3]);
            assert_eq!((saying(&sends, "HANDOFF QUEUED:"), saying(&sends, "ALREADY_QUEUED:")), (1, 2), "{sends:#?}");

            let (claim, deliver) = (("b", "ready_for_next"), (OP, "handoffd --once"));
            let claims = at_once(&swarm, &[claim, deliver, claim, deliver, claim]);
            assert!(claims.iter().all(|ran| ran.code == Some(0)), "{claims:#?}");
            assert!(claims[0].out == claims[2].out && claims[0].out == claims[4].out, "{claims:#?}");
            assert!(swarm.only("b", "inbox/in_process").contains(&task) && swarm.mail("b", "inbox/new").is_empty());
            swarm.send("b", "c", &task).ok();

            // Sent before the finishes, the second note is what a repeated one could close unread.
            swarm.note("a", "b", "first").ok();
            swarm.next("b").ok().prints("first");
            swarm.note("a", "b", "second").ok();
            swarm.deliver();
            let finishes = at_once(&swarm, &[("b", "done_with_current"); 3]);
            assert_eq!((saying(&finishes, "MAIL_WAITING"), saying(&finishes, "NO_CURRENT_")), (1, 2), "{finishes:#?}");
            swarm.sh("b", "ready_for_next && done_with_current").ok().prints("second");
        }
        assert_eq!(swarm.git("b", "rev-list --count --merges HEAD"), ROUNDS.to_string());
        assert_eq!(swarm.mail("b", "inbox/completed").len(), 3 * ROUNDS);
        assert_healthy(&swarm);
    }
}

#[test]
fn batches_claimed_within_one_second_all_finish() {
    let swarm = Swarm::with(&["a", "b batch"], "");
    let round = "printf 'type: note\\nto: b\\nmessage: hi\\n' > ../a/tmp/d && (cd ../a && swarm_handoff tmp/d)";
    swarm.sh("b", &format!("for n in $(seq 10); do {round} && ready_for_next && done_with_current || exit; done")).ok();
    let batches = std::fs::read_dir(swarm.dir("b").join(".swarmforge/handoffs/inbox/completed")).unwrap();
    assert_eq!((batches.count(), swarm.mail("b", "inbox/completed").len()), (10, 10));
}

#[test]
fn of_an_approval_and_a_retry_at_once_one_wins() {
    let swarm = Swarm::abc("approve = ['a']");
    for round in 0..ROUNDS {
        let task = format!("t{round}");
        swarm.start("a", &task);
        swarm.send("a", "b", &task).ok();
        let id = swarm.waiting("approval");
        let runs = at_once(&swarm, &[(OP, &format!("swarmctl approve {id}")), (OP, &format!("swarmctl retry {id}"))]);
        swarm.deliver();
        let places = [swarm.mail("b", "inbox/new").len(), swarm.mail("a", "inbox/in_process").len()];
        assert_eq!(places.iter().sum::<usize>(), 1, "{runs:#?}");
        assert_eq!(places, [0, 1].map(|index| usize::from(runs[index].code == Some(0))), "{runs:#?}");
        swarm.ctl(&format!("task cancel {task}")).ok();
    }
}

#[test]
fn a_cancel_that_crosses_a_send_or_a_claim_leaves_no_mail_behind() {
    let swarm = Swarm::abc("");
    for round in 0..2 * ROUNDS {
        let task = format!("t{round}");
        swarm.start("a", &task);
        swarm.commit("a", "work", &task).ok();
        draft(&swarm, "a", "b", &task);
        let cancel = format!("sleep 0.0{}; swarmctl task cancel {task}", round % 8);
        let runs = at_once(&swarm, &[(OP, &cancel), ("a", "swarm_handoff tmp/draft; cd ../b; ready_for_next")]);
        runs[0].clone().ok();
        for role in ["a", "b"] {
            swarm.next(role).ok().prints("NO_TASK");
        }
    }
    swarm.dismiss_leftovers();
    assert_healthy(&swarm);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build has crash points")]
fn mail_that_was_finished_since_a_delivery_was_killed_is_not_delivered_again() {
    let swarm = Swarm::abc("");
    for write in 1.. {
        swarm.note("a", "b,c", "hello").ok();
        let survived = super::killed_at(&swarm, OP, "handoffd --once", write).is_some();
        for role in ["b", "c"] {
            swarm.sh(role, "ready_for_next && done_with_current").ok().prints("hello");
            swarm.deliver();
            assert_eq!((swarm.mail(role, "inbox/new").len(), swarm.mail(role, "inbox").len()), (0, write));
        }
        if survived {
            return assert!(write > 10);
        }
    }
}

#[test]
fn a_truncated_message_is_set_aside_and_the_one_behind_it_arrives() {
    let swarm = Swarm::abc("");
    swarm.write(OP, ".swarmforge/handoffs/outbox/00_cut.handoff", "id: 1\nfrom: a\nto");
    swarm.write("b", ".swarmforge/handoffs/inbox/new/00_torn.handoff", "\0\0\0\0");
    swarm.note("a", "b", "hello").ok();
    swarm.next("b").ok().prints("hello");
    let reasons: Vec<_> = swarm.attention().iter().map(|item| item["summary"].to_string()).collect();
    assert!(reasons.len() == 2 && reasons[0].contains("line 3") && reasons[1].contains("binary"), "{reasons:?}");
}
