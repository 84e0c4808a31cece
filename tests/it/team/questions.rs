//! What passes between a delegator and its delegates: questions, briefs and notes.

use crate::fixture::{OP, Swarm};

const ASKING: &str = "flow = 'hierarchy'\n[role.'*']\nquestions = 'delegator'\n";

fn delegated() -> Swarm {
    let swarm = Swarm::team(&["a", "b 2"], ASKING);
    swarm.start("a", "one");
    swarm.hand_on("a").ok();
    swarm.claims("b_2", "one");
    swarm
}

#[test]
fn a_question_goes_to_the_delegator_and_stays_until_it_is_answered() {
    let swarm = delegated();
    let id = swarm.asks("b_2");
    assert!(swarm.attention().is_empty());
    assert_eq!(swarm.worker("b_2")["reason"], "it has asked a a question");
    swarm.next("a").ok().prints(&format!("QUESTION: {id} from b_2, about one\n  Which colour?")).prints("NO_TASK");
    swarm.start("a", "two");
    swarm.hand_on("a").ok();
    let reply = swarm.next("a").ok().command_after("Write your answer").replace("FILE", "tmp/a");
    swarm.refuses("b", &format!("echo Red > tmp/a && {reply}"), "Unknown pending request");
    swarm.sh("a", &format!("echo Blue > tmp/a && {reply} && {reply}")).ok().prints("ANSWERED");
    swarm.is_idle("a");
    swarm.claims("b", "two").lacks("ANSWER");
    swarm.claims("b_2", "one").prints("ANSWER: Blue").prints("(from a)");
    assert_eq!(swarm.events("answered").len(), 1);
}

#[test]
fn one_that_stays_unanswered_reaches_the_operator_and_a_cancel_withdraws_it() {
    let swarm = delegated();
    swarm.asks("b_2");
    swarm.let_hours_pass(1);
    assert!(swarm.item("question").summary.starts_with("a has not answered this: Which colour?"));
    swarm.ctl("answer one Green").ok();
    swarm.next("a").ok().lacks("QUESTION");
    swarm.claims("b_2", "one").prints("ANSWER: Green");
    swarm.asks("b_2");
    swarm.ctl("task cancel one").ok();
    swarm.next("a").ok().lacks("QUESTION");
}

#[test]
fn with_nobody_above_it_goes_to_the_operator_and_about_a_subtask_to_who_gave_the_whole() {
    let swarm = Swarm::team(&["a", "b", "c"], ASKING);
    swarm.start("a", "whole");
    swarm.asks("a");
    swarm.ctl(&format!("answer {} Any", swarm.waiting("question"))).ok();
    swarm.passes("a", "whole");
    swarm.claims("b", "whole");
    swarm.splits("b", "whole", &["part"]);
    swarm.hand_on("b").ok();
    swarm.passes("c", "part");
    swarm.claims("b", "part");
    swarm.asks("b");
    swarm.next("a").ok().prints("from b, about part");
}

#[test]
fn a_brief_travels_down_until_a_role_gives_another() {
    let swarm = Swarm::team(&["a", "b", "c", "d"], ASKING);
    let with_brief =
        |who, words| swarm.sh(who, &format!("echo {words} > tmp/b && swarm_handoff --next --brief tmp/b")).ok();
    swarm.start("a", "one");
    with_brief("a", "First-words");
    swarm.passes("b", "one").prints("First-words");
    swarm.claims("c", "one").prints("First-words");
    with_brief("c", "Other-words");
    swarm.passes("d", "one").prints("Other-words").lacks("First-words");
    swarm.passes("c", "one").lacks("-words");
    swarm.claims("b", "one");
    swarm.sh("b", "swarm_handoff --to c").ok();
    swarm.claims("c", "one").prints("First-words").lacks("Other-words");
}

#[test]
fn a_delegators_note_reaches_whichever_worker_has_or_gets_the_task() {
    let swarm = delegated();
    swarm.start("a", "two");
    swarm.hand_on("a").ok();
    swarm.sh(OP, "handoffd --once").ok();
    swarm.note("a", "b", "Use UTC").ok();
    swarm.claims("b_2", "one").prints("NOTE: Use UTC");
    swarm.passes("b", "two").prints("note from a: Use UTC");
    swarm.is_idle("b");
    assert!(swarm.attention().is_empty());
}

#[test]
fn of_a_pool_the_worker_that_delegated_is_asked() {
    let swarm = Swarm::team(&["a 2", "b"], ASKING);
    swarm.start("a_2", "whole");
    swarm.splits("a_2", "whole", &["part"]);
    swarm.hand_on("a_2").ok();
    swarm.claims("b", "part");
    let id = swarm.asks("b");
    swarm.is_idle("a");
    swarm.next("a_2").ok().prints(&format!("QUESTION: {id}"));
}
