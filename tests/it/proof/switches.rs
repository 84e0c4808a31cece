//! Claims and landings with task branches that are killed while git is at work, and what must outlive any kill.

use std::os::unix::process::CommandExt;

use super::image::Image;
use super::{assert_healthy, killed_at, script};
use crate::fixture::{OP, Ran, Swarm};

/// Runs a command, and kills it together with its git at the Nth time that git runs a hook or a filter of the user's.
/// Returns whether there was such a time.
fn killed_in_git(swarm: &Swarm, who: &str, line: &str, moment: usize) -> bool {
    let count = "read -r left < ~/left; echo $((left - 1)) > ~/left; [ $left != 1 ] || kill -9 0";
    for hook in ["post-checkout", "post-index-change", "reference-transaction", "pre-commit", "commit-msg"] {
        script(&swarm.root.join(".git/hooks").join(hook), count);
    }
    script(&swarm.home().join("filter"), &format!("{count}\ncat"));
    swarm.write(OP, ".git/info/attributes", "*.slow filter=slow\n");
    swarm.sh(OP, "git config filter.slow.smudge ~/filter").ok();
    std::fs::write(swarm.home().join("left"), moment.to_string() + "\n").unwrap();
    // In a process group of its own, `kill 0` reaches the command and its children alone.
    let mut shell = swarm.command(who, "sh");
    shell.args(["-c", &format!("exec {line}")]).process_group(0);
    Ran::run(line, shell);
    let has_struck = swarm.sh(OP, "cat ~/left").out.trim().parse::<i64>().unwrap() <= 0;
    std::fs::write(swarm.home().join("left"), "0\n").unwrap();
    has_struck
}

/// Cuts a command short at each write, and then in each hook and filter. After each cut, `verify` must hold.
fn sweep(swarm: &Swarm, who: &str, line: &str, verify: impl Fn(&str)) {
    let before = Image::take(&swarm.root);
    let mut write = 1;
    while killed_at(swarm, who, line, write).is_none() {
        verify(&format!("write {write}"));
        before.restore();
        write += 1;
    }
    before.restore();
    let mut moment = 1;
    while killed_in_git(swarm, who, line, moment) {
        verify(&format!("moment {moment}"));
        before.restore();
        moment += 1;
    }
    assert!(write > 10 && moment > 4, "{write} writes, {moment} moments");
}

fn slow_task(swarm: &Swarm, task: &str) {
    swarm.start("a", task);
    swarm.write("a", &format!("{task}/1.slow"), task);
    swarm.commit("a", &format!("{task}/2.slow"), task).ok();
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_killed_claim_loses_no_file_and_mixes_no_tasks() {
    let swarm = Swarm::with_queue("");
    slow_task(&swarm, "one");
    swarm.pass_through("one");
    slow_task(&swarm, "two");
    swarm.hand_on("a").ok();
    swarm.commit("b", "unsent", "precious").ok();
    swarm.write("b", "README.md", "precious");
    swarm.write("b", "new/untracked", "precious");
    let tip = swarm.head("a");

    sweep(&swarm, "b", "ready_for_next", |cut| {
        swarm.claims("b", "two");
        assert_eq!((swarm.head("b"), swarm.git("b", "status --porcelain")), (tip.clone(), String::new()), "{cut}");
        let saved = "git grep -l precious $(git for-each-ref --format='%(refname)' refs/swarmforge/checkpoints) | cut -d: -f2 | sort -u";
        assert_eq!(swarm.sh(OP, saved).out, "README.md\nnew/untracked\nunsent\n", "{cut}");
        swarm.hand_on("b").ok();
    });
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_killed_landing_lands_each_task_once_and_leaves_the_operators_files() {
    let swarm = Swarm::with_queue("");
    let start = swarm.head(OP);
    for task in ["one", "two"] {
        slow_task(&swarm, task);
        swarm.pass_through(task);
    }
    swarm.write(OP, "README.md", "precious");
    swarm.write(OP, "untracked", "precious");

    sweep(&swarm, OP, "swarmctl land", |cut| {
        let trunk = swarm.git(OP, "rev-parse main");
        assert!(trunk == start || swarm.check_runs().contains(&trunk), "{cut}");
        Ran { line: format!("land after {cut}"), ..swarm.ctl("land") }.ok();
        assert_eq!(swarm.subjects(&format!("{start}..")), ["Change one/2.slow", "Change two/2.slow"], "{cut}");
        assert_eq!(swarm.git(OP, "status --porcelain"), "M README.md\n?? untracked", "{cut}");
        assert_eq!((swarm.read(OP, "README.md").as_str(), swarm.events("landed").len()), ("precious", 2), "{cut}");
        assert_healthy(&swarm);
    });
}
