//! Live work in git at ten times the size: commits, paths and refs. And a check that prints too much.

use crate::fixture::{OP, Swarm};
use crate::measure::{self, figure, in_both, medians, row, run};

pub fn commits() {
    let rounds = |count: usize| {
        let swarm = Swarm::abc("[role.a]\nwrites = ['files/']\n");
        swarm.start("a", "long");
        let files = measure::files(100);
        measure::import(&swarm, "a", (0..count).map(|n| vec![(files[n % 100].0.clone(), format!("version {n}"))]));
        swarm.write("a", "tmp/draft", "type: git_handoff\nto: b\npriority: 50\ntask: long\n");
        let status = run(&swarm, OP, "swarmctl status", &format!("{count} commits"));
        [status.processor, run(&swarm, "a", "swarm_handoff tmp/draft", "HANDOFF QUEUED").processor]
    };
    let [status, send, few_status, few_send] = medians(|_| {
        let ([status, send], [few_status, few_send]) = (rounds(2000), rounds(200));
        [status, send, few_status, few_send]
    });
    row("2,000 commits by one role: `status`", "200", [status, few_status]);
    row("2,000 commits by one role: a send", "200", [send, few_send]);
}

pub fn paths() {
    let swarms = [20_000, 2000].map(|count| {
        let swarm = Swarm::abc("[role.a]\nwrites = ['src/']\n");
        swarm.start("a", "wide");
        for (path, contents) in measure::files(count) {
            swarm.write("a", &path, contents);
        }
        swarm.git("a", "add files");
        swarm
    });
    row("20,000 paths: a blocked commit", "2,000", in_both(&swarms, "a", "git commit -qm Wide", "BLOCKED"));
}

/// Each branch has a commit of its own, on a commit of the trunk that no other starts from.
pub fn refs() {
    let init = |count: usize| {
        let swarm = Swarm::repo();
        let commit = |branch: &str, mark: usize| {
            format!("commit refs/heads/{branch}\nmark :{mark}\ncommitter B <b@example.invalid> {mark} +0000\ndata 0\n")
        };
        let mut script = format!("reset refs/heads/main\nfrom {}\n", swarm.head(OP));
        for mark in (1..=count).map(|number| 1_700_000_000 + 2 * number) {
            script += &format!("{}{}from :{mark}\n", commit("main", mark), commit(&format!("side-{mark}"), mark + 1));
        }
        std::fs::write(swarm.home().join("import"), script).unwrap();
        swarm.sh(OP, "git fast-import --quiet < ~/import").ok();
        run(&swarm, OP, "swarmctl init --pack two", "").processor
    };
    row("1,990 refs: `init`", "199", medians(|_| [1990, 199].map(init)));
}

pub fn check_output() {
    let swarm = Swarm::abc("[[check]]\nname = 'loud'\nrun = 'yes a line of output | head -c 1000000000'\n");
    swarm.sh("a", "swarmctl verify").ok();
    let size: f64 = swarm.sh(OP, "cat .swarmforge/checks/a/* | wc -c").ok().out.trim().parse().unwrap();
    figure("a check that prints 1 GB: its log", &format!("{:.1} MB", size / 1e6));
}
