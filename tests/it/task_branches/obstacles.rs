//! What can stand in a landing's way. Each gets a clear message, and loses nothing.

use super::{CHECK, TASK_BRANCHES};
use crate::fixture::{OP, Swarm};

#[test]
fn without_a_trunk_nothing_is_claimed_or_landed_and_the_operator_is_told() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.ctl("task new two").ok();
    swarm.git(OP, "branch -m main renamed");
    swarm.next("a").exits(1).warns("there is no trunk: the branch 'main' does not exist").warns("End your turn");
    swarm.ctl("land").exits(1).warns("there is no trunk").warns("[land]");
    swarm.ctl("doctor").exits(1);
    swarm.waiting("no_trunk");
    swarm.settings(&format!("{TASK_BRANCHES}[land]\ntrunk = 'renamed'\n{CHECK}"));
    swarm.claims("a", "two");
    swarm.ctl("land").ok().prints("on renamed");
}

#[test]
fn a_detached_main_checkout_is_no_trunk_until_it_is_on_a_branch() {
    let swarm = Swarm::repo();
    swarm.git(OP, "switch -q --detach");
    swarm.ctl("init --pack team").ok().warns("there is no trunk");
    swarm.waiting("no_trunk");
    swarm.git(OP, "switch -q main");
    swarm.start("specifier", "one");
    swarm.git(OP, "switch -qc other");
    assert_eq!(swarm.status()["trunk"]["name"], "main");
}

#[test]
fn what_is_in_the_way_in_the_operators_checkout_is_left_alone() {
    for (obstacle, path, clear) in [
        ("echo mine > README.md", "README.md", "git checkout README.md"),
        ("echo mine > README.md && git add README.md", "README.md", "git reset --hard"),
        ("echo mine > new", "new", "rm new"),
        ("echo mine > new && echo new >> .git/info/exclude", "new", "rm new"),
    ] {
        for is_late in [false, true] {
            let swarm = Swarm::with_queue("");
            let start = swarm.head(OP);
            swarm.start("a", "one");
            swarm.write("a", "new", "x");
            swarm.commit("a", "README.md", "x").ok();
            swarm.pass_through("one");
            if is_late {
                swarm.during_the_check(obstacle);
            } else {
                swarm.sh(OP, obstacle).ok();
            }
            swarm.ctl("land").exits(1).warns("local files are in the way").warns(path);
            swarm.waiting("landing_blocked");
            assert_eq!(
                (swarm.head(OP), swarm.read(OP, path), swarm.check_runs().len()),
                (start, "mine\n".into(), usize::from(is_late))
            );

            swarm.sh(OP, &format!("{clear} && echo unrelated > docs/guide.md")).ok();
            swarm.ctl("land").ok();
            assert_eq!((swarm.git(OP, "status --porcelain").as_str(), swarm.attention().len()), ("M docs/guide.md", 0));
        }
    }
}

#[test]
fn the_trunk_is_moved_wherever_it_is_checked_out_or_if_it_is_not() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.finish("two", "two", "x");
    swarm.git(OP, "switch -qc elsewhere");
    swarm.write(OP, "one", "mine");
    swarm.ctl("land one").ok();
    assert_eq!([swarm.git(OP, "show main:one"), swarm.read(OP, "one")], ["x", "mine"]);
    swarm.git(OP, "worktree add -q ../second main");
    swarm.ctl("land two").ok();
    assert!(swarm.has(OP, "../second/two") && swarm.git(OP, "-C ../second status --porcelain").is_empty());
}

#[test]
fn a_trunk_in_mid_merge_or_mid_rebase_stays_where_it_is() {
    for (operation, start) in [("merge", "git merge side"), ("rebase", "git rebase side")] {
        let swarm = Swarm::with_queue("");
        swarm.finish("one", "one", "x");
        swarm.sh(OP, "git switch -qc side && echo side > README.md && git commit -qam Side && git switch -q main").ok();
        swarm.commit(OP, "README.md", "main").ok();
        swarm.sh(OP, start).exits(1);
        swarm.ctl("land").exits(1).warns(&format!("a {operation} is under way"));
        swarm.git(OP, &format!("{operation} --abort"));
        swarm.ctl("land").ok();
    }
}

#[test]
fn a_trunk_that_moves_during_the_checks_is_tested_again() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.during_the_check("echo x > own && git add own && git commit -qm Own");
    swarm.ctl("land").ok().prints("Building again");
    assert_eq!(swarm.subjects("-2"), ["Own", "Change one"]);
    assert_eq!(swarm.check_runs()[1], swarm.head(OP));

    swarm.finish("left", "left", "x");
    swarm.during_the_check("echo x > right && git add right && git commit -qm Right");
    swarm.ctl("land").exits(1).prints("left meets right");
    assert!(!swarm.has(OP, "left"));
}

#[test]
fn a_hook_that_refuses_one_landing_commit_stops_no_other() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.finish("two", "two", "x");
    swarm.ctl("task set two --title 'feat: two'").ok();
    swarm.hook(
        "commit-msg",
        "head -1 $1 | grep -q '^feat: ' || { echo 'say feat'; exit 1; }; echo 'Change-Id: I1' >> $1",
    );
    swarm.ctl("land").exits(1).prints("one waits for you").prints("say feat").prints("--title").prints("Landed two");
    swarm.waiting("landing_failed");
    swarm.ctl("task set one --title 'feat: one'").ok();
    swarm.ctl("land").ok();
    assert_eq!(swarm.subjects("-2"), ["feat: two", "feat: one"]);
    assert!(swarm.git(OP, "log -1 --format=%B").ends_with("Change-Id: I1") && swarm.state("one") == "landed");
}

#[test]
fn the_checks_see_exactly_the_commit_whatever_a_hook_or_an_earlier_check_has_left() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.hook("pre-commit", "touch bad; echo formatted > one && git add one");
    swarm.ctl("land").ok();
    assert_eq!((swarm.read(OP, "one").as_str(), swarm.check_runs()), ("formatted\n", vec![swarm.head(OP)]));
}

#[test]
fn landing_commits_are_signed_as_the_operators_are() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.sh(OP, "git config commit.gpgSign true && git config gpg.program false").ok();
    swarm.ctl("land").exits(1).warns("failed to sign").lacks("Task-Id");
    assert_eq!(swarm.attention()[0]["kind"], "landing_blocked");
    swarm.hook(
        "signer",
        "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo '-----BEGIN PGP SIGNATURE-----'",
    );
    swarm.sh(OP, "git config gpg.program $PWD/.git/hooks/signer").ok();
    swarm.ctl("land").ok();
    assert!(swarm.git(OP, "cat-file commit main").contains("\ngpgsig "));
}

#[test]
fn a_check_that_cannot_start_blames_no_task() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.settings(&format!("{TASK_BRANCHES}[[check]]\nname = 'tests'\nrun = 'no-such-program'\n"));
    swarm.ctl("land").exits(1).warns("'tests' cannot start").warns("no-such-program").lacks("goes back");
    swarm.waiting("red_trunk");
    swarm.ctl("init --check true").ok();
    swarm.waiting("to_land");
    swarm.ctl("land").ok();
}

#[test]
fn the_queue_makes_its_worktree_again_and_uninstall_removes_it() {
    let swarm = Swarm::with_queue("");
    for damage in ["true", "rm -r .worktrees/.landing", "rm .worktrees/.landing/.git", "rm -r .git/worktrees/*landing*"]
    {
        let task = format!("t{}", damage.len());
        swarm.sh(OP, damage).ok();
        swarm.finish(&task, &task, "x");
        swarm.ctl("land").ok();
    }
    swarm.ctl("uninstall --purge").ok().lacks("Not landed");
    assert!(!swarm.has(OP, ".worktrees") && swarm.git(OP, "worktree list").lines().count() == 1);
}

#[test]
fn a_local_file_holds_up_only_the_task_that_it_is_in_the_way_of() {
    let swarm = Swarm::with_queue("");
    for task in ["one", "two", "three"] {
        swarm.finish(task, task, "x");
    }
    swarm.write(OP, "one", "mine");
    swarm.ctl("land").exits(1).warns("in the way");
    assert_eq!(["one", "two", "three"].map(|task| swarm.state(task)), ["finished", "landed", "landed"]);
    assert!(
        swarm.attention()[0]["summary"].as_str().unwrap().starts_with("one cannot land")
            && swarm.read(OP, "one") == "mine"
    );
}

#[test]
fn what_one_check_mends_does_not_get_the_commit_past_the_next() {
    let swarm = Swarm::with_queue("[[check]]\nname = 'fix'\nroles = []\nrun = 'rm -f bad'\n");
    swarm.finish("bad", "bad", "x");
    swarm.ctl("land").exits(1).prints("bad is here");
}

#[test]
fn checks_that_have_run_under_old_settings_do_not_count() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.during_the_check(r#"printf "[[check]]\nname = 'new'\nrun = 'test ! -e one'\n" >> .swarmforge/config.toml"#);
    swarm.ctl("land").exits(1).warns("settings have changed");
    swarm.ctl("land").exits(1).prints("one goes back");
    assert_eq!(swarm.events("settings_changed").len(), 1);
}

#[test]
fn a_check_that_has_outlived_a_killed_landing_is_ended_by_the_next() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    let is_known = "test -s .worktrees/.landing/.swarmforge/check.lock.group";
    swarm.during_the_check(&format!(
        "echo $$ > ~/pid; until {is_known}; do sleep 0.05; done; kill -9 $LAND; exec sleep 900"
    ));
    assert_eq!(swarm.sh(OP, "LAND=$$ exec swarmctl land").code, None);
    let is_asleep = || swarm.sh(OP, "ps -o stat= -p $(cat ~/pid)").out.contains(['S', 'R']);
    assert!(is_asleep());
    swarm.ctl("land").ok();
    crate::fixture::eventually("the old check has ended", || !is_asleep());
}

#[test]
fn a_fault_of_gits_in_the_queue_reaches_attention() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.finish("two", "two", "x");
    swarm.sh(OP, "git merge -q swarm/one && touch .git/refs/heads/swarm/one.lock").ok();
    swarm.ctl("land").exits(1).warns("one.lock");
    swarm.waiting("landing_blocked");
    swarm.sh(OP, "rm .git/refs/heads/swarm/one.lock && swarmctl land").ok();
    assert!(swarm.attention().is_empty());
}
