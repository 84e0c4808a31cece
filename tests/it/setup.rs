//! `swarmctl init`, `uninstall`, and the installation as `doctor` sees it.

use crate::fixture::{OP, Swarm};

#[test]
fn init_writes_the_default_pack_and_is_safe_to_repeat() {
    let swarm = Swarm::repo();
    swarm.write(OP, "swarmforge/roles/coder.prompt", "mine\n");
    swarm.sh(OP, "cd src && swarmctl init").ok().prints("Ready: specifier > coder > refactorer > architect");
    assert_eq!(swarm.read(OP, "roles.tsv"), include_str!("../../roles.tsv"));
    assert_eq!(swarm.git(OP, "status --porcelain"), "?? .swarmforge/\n?? roles.tsv\n?? swarmforge/");
    assert_eq!(swarm.git(OP, "ls-files -o --exclude-standard .swarmforge"), ".swarmforge/config.toml");
    assert!(
        swarm.git("architect", "branch --show-current") == "swarmforge-architect"
            && !swarm.has(OP, ".swarmforge/board")
    );

    let everything = "find . -type f ! -path './.git/objects/*' | sort | xargs cksum";
    let before = swarm.sh(OP, everything).out;
    swarm.sh("coder", "swarmctl init --pack two").ok().prints("has a roster already").lacks("Wrote").lacks("Created");
    assert_eq!(swarm.sh(OP, everything).out, before);
    assert_eq!(swarm.read(OP, "swarmforge/roles/coder.prompt"), "mine\n");
}

#[test]
fn init_chooses_agents_and_writes_nothing_when_it_refuses() {
    let swarm = Swarm::repo();
    swarm.ctl("init --pack two --agent codex,claener=gemini").exits(1).warns("nearest: 'cleaner'");
    swarm.ctl("init --pack tow").exits(2).warns("two");
    assert_eq!(swarm.git(OP, "status --porcelain --ignored"), "");
    swarm.ctl("init --pack two --agent cleaner=my-agent,Codex").ok();
    assert_eq!([swarm.role("coder")["agent"].clone(), swarm.role("cleaner")["agent"].clone()], ["codex", "my-agent"]);

    let unborn = Swarm::folder("unborn");
    unborn.sh(OP, "git init -q && swarmctl init").exits(1).warns("no commit yet").warns("git commit --allow-empty");
    let hierarchy = Swarm::repo();
    hierarchy.write(OP, "roles.tsv", "role,receive\na\nb,batch\n");
    hierarchy.settings("flow = 'hierarchy'");
    hierarchy.ctl("init").exits(1).warns("a hierarchy has no batch mode");
}

#[test]
fn init_adopts_a_roster_and_warns_of_a_column_it_does_not_know() {
    let swarm = Swarm::repo();
    swarm.write(OP, "roles.tsv", "role,notes\nWriter,drafts\nEditor,checks\n");
    swarm.ctl("init").ok().warns("unknown column 'notes'").prints("Wrote swarmforge/roles/Editor.prompt");
    swarm.note("Writer", "editor", "an adopted roster gets no pack's limits").ok();
}

#[test]
fn a_worktree_gets_its_copies_and_its_set_up_once_that_succeeds() {
    let swarm = Swarm::repo();
    swarm.commit(OP, ".gitignore", ".env\n*.local\nruns\n").ok();
    swarm.write(OP, ".env", "KEY=1\n");
    swarm.write(OP, "src/a.local", "x");
    swarm.write(OP, "roles.tsv", "role\na\nb\n");
    swarm.settings("[worktree]\ncopy = ['.env', '*.local', 'absent', '../home']\nsetup = 'test -e $HOME/ready && cat .env >> runs'");
    swarm
        .ctl("init")
        .exits(1)
        .prints("Setting up a")
        .prints("`copy` names absent")
        .warns("set-up command")
        .warns("swarmctl init");
    swarm.sh(OP, "touch $HOME/ready && swarmctl init && swarmctl init").ok();
    assert!(["a", "b"].iter().all(|role| swarm.read(role, "runs") == "KEY=1\n" && swarm.has(role, "src/a.local")));
    assert!(!swarm.has(OP, "runs") && !swarm.has(OP, ".worktrees/home"));
}

#[test]
fn a_new_role_gets_a_worktree_and_the_mail_that_came_before_it() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.sh(OP, "echo late >> roles.tsv && git commit -qam 'A new role'").ok();
    swarm.note("a", "late", "early").ok();
    swarm.deliver();
    swarm.waiting("broken");
    swarm.ctl("init").ok().prints("Created the worktree .worktrees/late");
    swarm.next("late").ok().prints("early");
    swarm.done("late").ok();
}

#[test]
fn doctor_restores_a_deleted_worktree_and_what_git_clean_removed() {
    for damage in ["git -C .worktrees/b clean -qfdx", "rm -rf .worktrees/b"] {
        let swarm = Swarm::abc("");
        swarm.start("a", "t");
        swarm.pass("a", "b", "t");
        swarm.note("a", "b", "waiting").ok();
        swarm.deliver();
        swarm.sh(OP, damage).ok();
        swarm.waiting("broken");
        swarm.ctl("doctor").exits(1);
        swarm.ctl("doctor --fix").ok().prints("2 messages that vanished");
        swarm.next("b").ok().prints("TASK_NAME: t");
        swarm.send("b", "c", "t").ok().prints("MAIL_WAITING");
        assert!(swarm.attention().is_empty());
    }
}

#[test]
fn doctor_sets_a_damaged_record_aside() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.write(OP, ".swarmforge/state/live.json", "{ half");
    swarm.next("a").exits(1).warns("is damaged").warns("swarmctl doctor --fix");
    swarm.ctl("doctor --fix").ok();
    swarm.next("a").ok().prints("TASK_NAME: t");
}

#[test]
fn a_damaged_line_of_the_board_is_reported_and_kept() {
    let swarm = Swarm::abc("");
    swarm.write(OP, ".swarmforge/board/tasks.tsv", "half a card\n");
    swarm.start("a", "t");
    swarm.waiting("broken");
    swarm.ctl("doctor --fix").exits(1).prints("half a card");
}

#[test]
fn the_queue_stays_in_a_sparse_worktrees_cone() {
    let swarm = Swarm::abc("");
    swarm.git("b", "sparse-checkout set src");
    swarm.ctl("doctor").exits(1).prints("sparse");
    swarm.ctl("doctor --fix").ok();
    swarm.note("a", "b", "safe").ok();
    swarm.deliver();
    swarm.git("b", "sparse-checkout reapply");
    swarm.next("b").ok().prints("safe");
}

#[test]
fn a_project_that_has_moved_is_mended() {
    let mut swarm = Swarm::abc("role.b.writes = []");
    swarm.start("a", "t");
    let moved = swarm.root.with_file_name("moved");
    std::fs::rename(&swarm.root, &moved).unwrap();
    swarm.root = moved;
    swarm.ctl("doctor --fix").ok();
    swarm.pass("a", "b", "t");
    swarm.commit("b", "x", "x").blocked("writes");
}

#[test]
fn uninstall_lists_what_has_not_landed_and_purge_saves_it() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.commit("a", "committed.txt", "one").ok();
    swarm.write("a", "untracked.txt", "two");
    swarm
        .ctl("uninstall")
        .ok()
        .prints("Not landed: the task t (with a)")
        .prints("1 commit and 1 uncommitted file in the worktree a");
    assert!(swarm.has("a", "untracked.txt"));
    let purged = swarm.ctl("uninstall --purge").ok();
    let saved = purged.out.split("saved as ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(swarm.git(OP, &format!("show {saved}:committed.txt {saved}:untracked.txt")), "onetwo");
    assert!(!swarm.has(OP, ".worktrees") && swarm.sh(OP, "ls -A .swarmforge").out == "config.toml\n");
    swarm.ctl("init").ok();
    assert!(swarm.has("a", "committed.txt"), "the branch is taken up again");
}

#[test]
fn purge_refuses_to_delete_work_in_a_submodule_or_a_nested_repository() {
    let submodule = "git submodule -q update --init";
    for (work, folder) in [
        (format!("{submodule} && echo x > vendor/README.md"), "vendor"),
        (format!("{submodule} && git -C vendor commit -q --allow-empty -m Mine && git commit -qam Bump"), "vendor"),
        ("git init -q inner && echo x > inner/file".into(), "inner"),
        (submodule.into(), ""),
    ] {
        let swarm = Swarm::repo();
        let library = "git config --global protocol.file.allow always && git clone -q . ../library";
        swarm.sh(OP, &format!("{library} && git submodule -q add ../library vendor")).ok();
        let swarm = swarm.init(&["a", "b"], "");
        swarm.sh("a", &work).ok();
        if !folder.is_empty() {
            let refusal = swarm.ctl("uninstall --purge").exits(2).warns(&format!("a/{folder} is a repository"));
            assert!(swarm.has("a", &format!("{folder}/.git")) && swarm.has(OP, ".git/swarmforge"));
            swarm.sh(OP, refusal.err.split('`').nth(1).unwrap()).ok();
        }
        swarm.ctl("uninstall --purge").ok();
        assert!(!swarm.has(OP, ".worktrees"));
    }
}

#[test]
fn purge_saves_the_worktree_of_a_former_role_and_leaves_the_users_own() {
    let swarm = Swarm::abc("");
    swarm.write("c", "unsaved", "x");
    swarm.git(OP, "worktree add -q .worktrees/mine");
    swarm.write(OP, "roles.tsv", "role\na\nb\n");
    swarm.ctl("uninstall").ok();
    swarm.ctl("uninstall --purge").ok().prints("and 1 uncommitted file in the worktree c").prints("saved as");
    assert_eq!(swarm.sh(OP, "ls .worktrees").out, "mine\n");
}

#[test]
fn the_printed_git_add_works_where_gitignore_hides_the_settings() {
    let swarm = Swarm::repo();
    swarm.commit(OP, ".gitignore", ".swarmforge/\n").ok();
    let add = swarm.ctl("init").ok().commands("git add").remove(0);
    swarm.sh(OP, &format!("{add} -qm Swarm")).ok();
    assert_eq!(swarm.git(OP, "ls-files .swarmforge"), ".swarmforge/config.toml");
}

#[test]
fn doctor_cuts_a_copied_project_loose_from_its_original() {
    let mut swarm = Swarm::abc("");
    swarm.start("a", "t");
    let (original, before) = (swarm.root.clone(), swarm.head("a"));
    swarm.sh(OP, "cp -a . ../copy").ok();
    swarm.root.set_file_name("copy");
    swarm.ctl("doctor").exits(1).prints("copied");
    swarm.ctl("doctor --fix").ok();
    swarm.pass("a", "b", "t").prints("/copy/");
    swarm.root = original;
    assert_eq!((swarm.head("a"), swarm.lane("t")), (before, "a".into()));
    swarm.ctl("doctor").ok();
}
