//! Every command that changes state, each at a moment when it has the most to do.

use super::sweep::{self, Scene};
use super::{draft, jail};
use crate::fixture::{OP, Swarm};

/// Three tests for each scene before the semicolon, and for each after it all but that of read-only folders.
macro_rules! sweeps {
    ($($scene:ident),* ; $($other:ident),*) => {
        $(sweeps!($scene killed full_disk read_only);)*
        $(sweeps!($other killed full_disk);)*
    };
    ($scene:ident killed $($obstacle:ident)*) => {
        mod $scene {
            use super::{jail, sweep};

            #[test]
            #[ignore = "long: `cargo sweeps` runs it"]
            fn killed() {
                sweep::kills(super::$scene());
            }

            $(#[test]
            #[ignore = "long: `cargo sweeps` runs it"]
            fn $obstacle() {
                jail::run(|| sweep::$obstacle(super::$scene()));
            })*
        }
    };
}

pub(super) use sweeps;

sweeps! {
    send_batch, send_held, send_note, send_back_a_conflict, claim_batch, claim_return, merge, done_batch, done_at_the_top,
    ask, answer, say, reply, task_new, task_set, cancel_held, cancel_in_conflict, approve, retry_held,
    retry_claimed, retry_failed, skip, recall, hotfix, land, sync, pause, confirm, allow, anchor_add, anchor_remove,
    restore, verify, doctor, init, uninstall;
    // What the daemon may not write has failed, and waits for the operator: see `sandbox`.
    deliver
}

pub fn scene(swarm: Swarm, who: &'static str, line: impl Into<String>) -> Scene {
    Scene { swarm, who, line: line.into(), refusal: None, again: None, sequel: None, has_steps: true }
}

pub fn ctl(swarm: Swarm, args: &str) -> Scene {
    scene(swarm, OP, format!("swarmctl {args}"))
}

impl Scene {
    pub fn or(self, refusal: &'static str) -> Self {
        Self { refusal: Some(refusal), ..self }
    }

    /// The delivery pass pins what a sender could not.
    pub fn then_deliver(self) -> Self {
        Self { sequel: Some("handoffd --once"), ..self }
    }

    /// `land` keeps a finished commit under the ref that its finisher could not write.
    pub fn then_land(self) -> Self {
        Self { sequel: Some("swarmctl land"), ..self }
    }

    /// A role drops the merge of work that it no longer has.
    fn then_b_asks(self) -> Self {
        Self { sequel: Some("cd .worktrees/b && ready_for_next"), ..self }
    }
}

fn pair(settings: &str) -> Swarm {
    Swarm::with(&["a", "b"], settings)
}

/// The tasks one and two are on their way to b, which takes batches.
fn two_sent() -> Swarm {
    let swarm = Swarm::with(&["a", "b batch back-one", "c"], "");
    for task in ["one", "two"] {
        swarm.start("a", task);
        swarm.commit("a", task, task).ok();
        swarm.send("a", "b", task).ok();
    }
    swarm
}

/// a has committed its work on the task, and written its draft.
fn drafted(settings: &str) -> Swarm {
    let swarm = pair(settings);
    swarm.start("a", "one");
    swarm.commit("a", "src/lib.rs", "from a\n").ok();
    draft(&swarm, "a", "b", "one");
    swarm
}

fn sent(settings: &str) -> Swarm {
    let swarm = drafted(settings);
    swarm.sh("a", "swarm_handoff tmp/draft").ok();
    swarm
}

fn in_conflict() -> Swarm {
    let swarm = sent("");
    swarm.commit("b", "src/lib.rs", "from b\n").ok();
    swarm.next("b").exits(1).warns("MERGE_CONFLICT:");
    swarm
}

fn delegated() -> Swarm {
    let swarm = pair("flow = 'hierarchy'\n[role.a]\norchestrator = true\n");
    swarm.start("a", "one");
    swarm.send("a", "b", "one").ok();
    swarm.next("b").ok();
    swarm.commit("b", "result", "b\n").ok();
    swarm
}

fn claimed_id(swarm: &Swarm, role: &str) -> String {
    swarm.mail(role, "inbox/in_process")[0].file_stem().unwrap().to_str().unwrap().to_owned()
}

fn send_batch() -> Scene {
    let swarm = two_sent();
    swarm.next("b").ok().prints("COUNT: 2");
    swarm.commit("b", "three", "b\n").ok();
    draft(&swarm, "b", "c", "one");
    scene(swarm, "b", "swarm_handoff tmp/draft").then_deliver()
}

fn send_held() -> Scene {
    scene(drafted("approve = ['a']"), "a", "swarm_handoff tmp/draft").then_deliver()
}

fn send_note() -> Scene {
    let swarm = pair("");
    swarm.write("a", "tmp/draft", "type: note\nto: b\nmessage: hello\n");
    scene(swarm, "a", "swarm_handoff tmp/draft")
}

fn send_back_a_conflict() -> Scene {
    let swarm = in_conflict();
    draft(&swarm, "b", "a", "one");
    scene(swarm, "b", "swarm_handoff tmp/draft --status fail --reason clash").then_b_asks()
}

fn claim_batch() -> Scene {
    let swarm = two_sent();
    swarm.commit("b", "own", "b\n").ok();
    scene(swarm, "b", "ready_for_next")
}

fn claim_return() -> Scene {
    let swarm = delegated();
    swarm.send("b", "a", "one").ok();
    swarm.deliver();
    swarm.ctl("say hello").ok();
    scene(swarm, "a", "ready_for_next")
}

fn merge() -> Scene {
    let swarm = drafted("");
    swarm.commit("b", "own", "b\n").ok();
    let line = format!("merge_and_process a {}", swarm.head("a"));
    Scene { has_steps: false, ..scene(swarm, "b", line) }
}

fn done_batch() -> Scene {
    let swarm = Swarm::with(&["a", "b batch"], "");
    swarm.note("a", "b", "one").ok();
    swarm.note("a", "b", "two").ok();
    swarm.next("b").ok().prints("COUNT: 2");
    scene(swarm, "b", "done_with_current").or("NO_CURRENT_BATCH")
}

fn done_at_the_top() -> Scene {
    let swarm = claim_return().swarm;
    swarm.next("a").ok();
    scene(swarm, "a", "done_with_current").or("NO_CURRENT_TASK").then_land()
}

/// The last handoff of a card, to two roles.
fn deliver() -> Scene {
    let swarm = Swarm::abc("");
    swarm.start("a", "one");
    swarm.pass("a", "b", "one");
    swarm.pass("b", "c", "one");
    swarm.send("c", "a,b", "one").ok();
    scene(swarm, OP, "handoffd --once")
}

fn ask() -> Scene {
    let swarm = pair("");
    swarm.write("a", "tmp/question", "Which?");
    scene(swarm, "a", "pack_dashboard_request clarify tmp/question")
}

fn answer() -> Scene {
    let Scene { swarm, line, .. } = ask();
    let id = swarm.sh("a", &line).ok().out;
    ctl(swarm, &format!("answer {} This", id.trim())).or("is already answered")
}

fn say() -> Scene {
    ctl(pair(""), "say hello")
}

fn reply() -> Scene {
    let swarm = pair("");
    let id = swarm.sh(OP, "pack_dashboard_request create --body hello").ok().out;
    swarm.write("a", "tmp/reply", "Hello.");
    scene(swarm, "a", format!("pack_dashboard_request answer {} tmp/reply", id.trim()))
}

fn task_new() -> Scene {
    ctl(pair(""), "task new one --text 'Do it'").or("Duplicate task name")
}

fn task_set() -> Scene {
    ctl(drafted(""), "task set one --under v1/login --scope src/")
}

fn cancel_held() -> Scene {
    ctl(sent("approve = ['a']"), "task cancel one").or("Unknown task")
}

fn cancel_in_conflict() -> Scene {
    ctl(in_conflict(), "task cancel one").or("Unknown task").then_b_asks()
}

fn held(decision: &str) -> Scene {
    let swarm = Swarm::with(&["a", "b task back-one", "c"], "approve = ['b']");
    swarm.start("a", "one");
    swarm.pass("a", "b", "one");
    swarm.send("b", "c", "one").ok().prints("HELD");
    let id = swarm.waiting("approval");
    ctl(swarm, &format!("{decision} {id}")).or("that message is")
}

fn approve() -> Scene {
    held("approve")
}

fn retry_held() -> Scene {
    held("retry --comment Again")
}

fn retry_claimed() -> Scene {
    let swarm = drafted("");
    let id = claimed_id(&swarm, "a");
    ctl(swarm, &format!("retry {id} --comment 'Go on'"))
}

fn retry_failed() -> Scene {
    let swarm = drafted("");
    let id = claimed_id(&swarm, "a");
    swarm.ctl(&format!("skip {id}")).ok();
    ctl(swarm, &format!("retry {id} --comment Again")).or("that message is")
}

/// A second `skip` means more, namely to take the message out of `failed/`. So the operator looks first.
fn skip() -> Scene {
    let swarm = in_conflict();
    let line = format!("swarmctl skip {}", claimed_id(&swarm, "b"));
    let again = Some(format!("handoffd --once; swarmctl attention --json | grep -q failed_mail || {line}"));
    Scene { again, ..scene(swarm, OP, line).then_b_asks() }
}

fn recall() -> Scene {
    scene(delegated(), "a", "swarmctl recall one --force").or("has no open delegation")
}

fn hotfix() -> Scene {
    ctl(delegated(), "hotfix --reason urgent src/lib.rs")
}

fn land() -> Scene {
    let swarm = sent("");
    swarm.next("b").ok();
    swarm.pass("b", "a", "one");
    swarm.commit(OP, "own", "operator\n").ok();
    ctl(swarm, "land")
}

fn sync() -> Scene {
    let swarm = pair("");
    swarm.commit(OP, "own", "operator\n").ok();
    ctl(swarm, "sync")
}

fn pause() -> Scene {
    ctl(pair(""), "pause")
}

fn confirm() -> Scene {
    ctl(pair(""), "confirm")
}

fn allow() -> Scene {
    ctl(pair(""), "allow a writes --reason needed")
}

fn anchor_add() -> Scene {
    ctl(pair(""), "anchor add 'Times are UTC'")
}

fn anchor_remove() -> Scene {
    let Scene { swarm, line, .. } = anchor_add();
    swarm.sh(OP, &line).ok();
    ctl(swarm, "anchor remove anchor-1").or("Unknown anchor")
}

fn restore() -> Scene {
    let swarm = pair("");
    swarm.write("a", "notes", "first\n");
    let saved = swarm.ctl("checkpoint create a").ok().out;
    swarm.write("a", "notes", "second\n");
    Scene { has_steps: false, ..ctl(swarm, &format!("checkpoint restore {}", saved.trim())) }
}

fn verify() -> Scene {
    scene(pair("[[check]]\nname = 'tests'\nrun = 'true'\n"), "a", "swarmctl verify")
}

fn doctor() -> Scene {
    let swarm = sent("");
    swarm.deliver();
    swarm.git("b", "clean -qxfd");
    ctl(swarm, "doctor --fix")
}

fn init() -> Scene {
    ctl(Swarm::repo(), "init --pack two")
}

fn uninstall() -> Scene {
    ctl(drafted(""), "uninstall --purge")
}
