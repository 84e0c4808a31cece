//! A git that is killed while it holds the locks for a pin.

use std::os::unix::process::CommandExt;

use super::{assert_healthy, draft, script};
use crate::fixture::{OP, Ran, Swarm};

/// Lets the real `git update-ref` take its locks, and then kills it with `$VICTIM`.
const FATAL_GIT: &str = r#"PATH=${PATH#*:}
case " $* " in *" update-ref "*) ;; *) exec git "$@";; esac
mkfifo ~/in ~/out
git "$@" < ~/in > ~/out &
exec 3> ~/in 4< ~/out
{ echo start; cat; echo prepare; } >&3
read -r started <&4; read -r prepared <&4
kill -9 $!; wait
kill -9 ${VICTIM:-$$}"#;

/// Only git, and the helper's whole process group.
const VICTIMS: [&str; 2] = ["", "0"];

fn kill_in_update(swarm: &Swarm, who: &str, line: &str, victim: &str) {
    script(&swarm.home().join("fatal/git"), FATAL_GIT);
    let mut shell = swarm.command(who, "sh");
    shell.args(["-c", &format!("PATH=$HOME/fatal:$PATH VICTIM={victim} exec {line}")]).process_group(0);
    Ran::run(line, shell);
}

fn leftovers(swarm: &Swarm) -> String {
    swarm.sh(OP, "find .git -name '*.lock' -o -name swarmforge-ref-update").out
}

fn with_a_commit_to_send() -> Swarm {
    let swarm = Swarm::abc("");
    swarm.start("a", "one");
    swarm.commit("a", "src/lib.rs", "from a\n").ok();
    swarm
}

#[test]
fn the_next_helper_removes_the_locks_of_a_killed_unpinning() {
    for victim in VICTIMS {
        let swarm = with_a_commit_to_send();
        swarm.send("a", "b", "one").ok();
        kill_in_update(&swarm, "b", "ready_for_next", victim);
        assert!(swarm.has(OP, ".git/packed-refs.lock"));
        swarm.next("b").ok().prints("TASK_NAME: one");
        assert_eq!(leftovers(&swarm), "");
        assert_eq!(swarm.git(OP, "for-each-ref refs/swarmforge/pins"), "");
        assert_healthy(&swarm);
    }
}

#[test]
fn a_commit_is_pinned_after_a_killed_pinning() {
    let swarm = with_a_commit_to_send();
    draft(&swarm, "a", "b", "one");
    kill_in_update(&swarm, "a", "swarm_handoff tmp/draft", "0");
    assert!(leftovers(&swarm).contains("refs/swarmforge/pins/b/"));
    swarm.send("a", "b", "one").ok();
    assert_eq!(leftovers(&swarm), "");
    assert_eq!(swarm.git(OP, "for-each-ref --format='%(objectname)' refs/swarmforge/pins"), swarm.head("a"));
}

#[test]
fn a_lock_from_before_the_killed_git_stays() {
    let swarm = with_a_commit_to_send();
    swarm.sh(OP, "touch -t 200001010000 .git/packed-refs.lock").ok();
    draft(&swarm, "a", "b", "one");
    kill_in_update(&swarm, "a", "swarm_handoff tmp/draft", "0");
    swarm.send("a", "b", "one").ok();
    assert_eq!(leftovers(&swarm), ".git/packed-refs.lock\n");
}
