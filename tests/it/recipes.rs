//! Each recipe of `docs/recipes.md`, run as printed. A test has its recipe's title as its name.

use toml_edit::{DocumentMut, Table};

use crate::fixture::{OP, Ran, Swarm, available, eventually};
use crate::live::Live;
use crate::live::stand_ins::WORK;
use crate::pull_requests::forge::{Forge, MergeMethod};

const PAGE: &str = include_str!("../../docs/recipes.md");
const TEAM: [&str; 4] = ["specifier", "coder", "coder_2", "reviewer"];

/// The code blocks of one recipe that have not run yet. Each begins with its language.
struct Recipe(std::vec::IntoIter<&'static str>);

impl Recipe {
    fn titled(title: &str) -> Self {
        let (_, text) = recipes().find(|(its_title, _)| *its_title == title).expect(title);
        Self(blocks(text).into_iter())
    }

    #[track_caller]
    fn next_block(&mut self, language: &str) -> &'static str {
        let (its_language, body) = self.0.next().expect("another block").split_once('\n').unwrap();
        assert_eq!(its_language, language, "{body}");
        body
    }

    /// The next block is commands, each of which must succeed.
    #[track_caller]
    fn commands(&mut self, live: &Live) -> Ran {
        live.operate(self.next_block("sh"))
    }

    /// The next block is keys to set.
    #[track_caller]
    fn settings(&mut self, swarm: &Swarm) {
        let mut settings: DocumentMut = swarm.read(OP, ".swarmforge/config.toml").parse().unwrap();
        set_keys(&mut settings, &self.next_block("toml").parse::<DocumentMut>().unwrap());
        swarm.settings(&settings.to_string());
        swarm.ctl("attention").ok().lacks("invalid");
    }

    /// The next block is a whole roster.
    #[track_caller]
    fn roster(&mut self, swarm: &Swarm) {
        swarm.write(OP, "roles.tsv", self.next_block("text"));
    }
}

/// Each recipe's title and text.
fn recipes() -> impl Iterator<Item = (&'static str, &'static str)> {
    PAGE.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap())
}

fn blocks(text: &str) -> Vec<&str> {
    text.split("```").skip(1).step_by(2).collect()
}

fn set_keys(table: &mut Table, keys: &Table) {
    for (key, item) in keys {
        match item.as_table() {
            Some(inner) => set_keys(table.entry(key).or_insert(toml_edit::table()).as_table_mut().unwrap(), inner),
            None => table[key] = item.clone(),
        }
    }
}

/// The project of the quick start, with no task and no agent running.
fn team(workers: &[&str], reaction: &str) -> Live {
    let swarm = Swarm::repo();
    swarm.ctl("init --pack team --check 'make test'").ok();
    Live::with_stand_ins(swarm, workers, reaction)
}

/// Makes a task, which the coder builds in a file of its name and hands to the reviewer.
fn build(swarm: &Swarm, task: &str) {
    swarm.ctl(&format!("task new {task} --route quick")).ok();
    swarm.works("coder", task, task);
}

#[test]
fn run_overnight() {
    let Some(live) = available("tmux").then(|| team(&TEAM, WORK)) else { return };
    let (mut recipe, evening) = (Recipe::titled("Run overnight"), live.head(OP));
    recipe.settings(&live);
    recipe.commands(&live);
    for task in ["typo", "login", "logout"] {
        eventually(&format!("{task} lands"), || live.state(task) == "landed");
    }
    recipe.commands(&live).prints("3 tasks landed");

    assert!(live.attention().is_empty() && live.flags_of("specifier").contains("bypassPermissions"));
    let mut landed = live.subjects(&format!("{evening}.."));
    landed.retain(|subject| subject != "Add typo");
    assert_eq!(landed, ["Add login", "Add logout"]);
    assert!(live.has(OP, "typo-coder") && !live.has(OP, "typo-specifier") && live.has(OP, "logout-specifier"));
}

#[test]
fn review_and_undo() {
    let (live, mut recipe) = (team(&[], ""), Recipe::titled("Review and undo"));
    for task in ["login", "search", "other"] {
        build(&live, task);
        live.passes("reviewer", task);
    }
    recipe.commands(&live).prints("state: finished").prints("+login by coder");
    live.works("coder", "login", "empty-password").prints("Reject an empty password");
    live.passes("reviewer", "login");

    recipe.commands(&live).prints("b/empty-password").lacks("b/login");
    assert!(live.has(OP, "login") && live.has(OP, "empty-password") && !live.has(OP, "search"));

    live.ctl("land other").ok();
    let before = live.head(OP);
    recipe.commands(&live).prints("make test");
    live.ctl("land").ok().prints("Nothing to land");
    assert_eq!((live.state("login"), live.subjects(&format!("{before}..")).len()), ("reverted".into(), 1));
    assert_eq!(
        ["login", "empty-password", "search", "other"].map(|file| live.has(OP, file)),
        [false, false, false, true]
    );
}

#[test]
fn add_workers() {
    let workers = [&TEAM[..], &["coder_3"]].concat();
    let Some(live) = available("tmux").then(|| team(&workers, "ready_for_next")) else { return };
    let mut recipe = Recipe::titled("Add workers");
    live.operate("swarmctl up --detach");
    let running = TEAM.map(|worker| live.pid_of(worker));

    recipe.roster(&live);
    recipe.commands(&live).prints("coder_3");
    assert_eq!(TEAM.map(|worker| live.pid_of(worker)), running);
    live.operate("for task in one two three; do swarmctl task new $task --route quick; done");
    for worker in ["coder", "coder_2", "coder_3"] {
        eventually(&format!("{worker} has a task"), || live.worker(worker)["state"] == "working");
    }
}

#[test]
fn choose_a_model() {
    let Some(live) = available("tmux").then(|| team(&TEAM, "true")) else { return };
    let mut recipe = Recipe::titled("Choose a model");
    live.operate("swarmctl up --detach");
    live.start("specifier", "login");
    live.write("specifier", "half-done", "x");

    recipe.settings(&live);
    recipe.commands(&live).prints("reviewer: its agent is out of date");
    for (worker, model) in TEAM.into_iter().zip(["sonnet", "sonnet", "sonnet", "opus"]) {
        assert!(live.flags_of(worker).contains(&format!("--model {model}")), "{worker}");
    }
    live.ctl("status").ok().lacks("out of date");
    assert!(live.state("login") == "working" && live.has("specifier", "half-done"));
}

#[test]
fn follow_upstream() {
    let (live, mut recipe) = (team(&[], ""), Recipe::titled("Follow upstream"));
    live.operate("git clone -q --bare . ~/remote && git remote add origin ~/remote && git push -qu origin main");
    build(&live, "landed");
    live.passes("reviewer", "landed");
    live.ctl("land").ok();
    build(&live, "unfinished");
    live.operate(
        "git clone -q ~/remote ~/other; cd ~/other; touch theirs; git add -A; git commit -qm Theirs; git push",
    );

    recipe.commands(&live).prints("1 commit behind origin/main");
    assert_eq!((live.state("landed"), live.attention()), ("landed".into(), vec![]));
    live.passes("reviewer", "unfinished");
    assert!(live.has("reviewer", "theirs"));

    recipe.commands(&live);
    let pushed = live.git(OP, "-C ~/remote log -3 --format=%s");
    assert_eq!(pushed, "Change unfinished\nChange landed\nTheirs");
}

#[test]
fn open_pull_requests() {
    let Some(live) = available("gh").then(|| team(&[], "")) else { return };
    let (forge, mut recipe) = (Forge::behind(&live), Recipe::titled("Open pull requests"));
    forge.issue(12, "ann", "Sign in", "Users want a password.");
    build(&live, "unpushed");
    live.passes("reviewer", "unpushed");
    live.ctl("land").ok();
    recipe.settings(&live);
    recipe.commands(&live);
    assert_eq!((live.state("unpushed"), live.attention()), ("landed".into(), vec![]));
    live.works("coder", "login", "login").prints("Users want a password.");
    live.passes("reviewer", "login");

    recipe.commands(&live).prints("Opened pull request #1 for login").prints("make test");
    assert!(forge.pull(1, |pull| pull.body.contains("Closes #12")) && !live.has(OP, "login"));

    forge.merge(&live, 1, MergeMethod::Squash);
    recipe.commands(&live).prints("Landed login");
    assert_eq!((live.state("login"), live.head(OP)), ("landed".into(), forge.tip("main").unwrap()));
}

#[test]
fn cap_the_cost() {
    let (live, mut recipe) = (team(&[], ""), Recipe::titled("Cap the cost"));
    recipe.settings(&live);
    live.ctl("task new login --route quick").ok();
    live.claims("coder", "login");
    live.converse("coder", "1").spend([2_000_000, 0, 100_000]);
    live.commit("coder", "login", "x").ok();
    live.hand_on("coder").ok().prints("HELD budget");
    live.is_idle("reviewer");

    recipe.commands(&live).prints("$7.50").prints("Granted 2,000,000 more tokens");
    live.passes("reviewer", "login");

    live.converse("specifier", "1").spend([18_000_000, 0, 0]);
    live.ctl("task new search").ok();
    live.next("specifier").ok().prints("NO_TASK").warns("today's budget is spent");
    recipe.commands(&live);
    live.claims("specifier", "search");
}

#[test]
fn move_from_role_branches() {
    let roles = ["specifier", "coder", "refactorer", "architect"];
    let Some(live) = available("tmux").then(|| Live::with_stand_ins(Swarm::pack("four"), &roles, "true")) else {
        return;
    };
    let finish = |task: &str| {
        live.ctl(&format!("task new {task} --approved")).ok();
        for role in roles {
            live.works(role, task, &format!("{task}-{role}"));
        }
    };
    let mut recipe = Recipe::titled("Move from role branches");
    finish("old");
    recipe.commands(&live).prints("Landed old");
    for role in roles {
        while live.next(role).ok().value("MERGE_ONLY").is_some() {
            live.done(role).ok();
        }
    }
    recipe.commands(&live);
    recipe.settings(&live);
    recipe.commands(&live).warns("have no effect");
    assert!(live.read(OP, "swarmforge/constitution.prompt").contains("Every task has its own commits"));
    assert_eq!(live.git(OP, "status --porcelain"), "");

    let before = live.head(OP);
    finish("new");
    live.ctl("land").ok().prints("make test");
    assert_eq!(live.subjects(&format!("{before}..")).len(), 1);
    assert!(live.state("old") == "landed" && live.has(OP, "old-architect") && live.has(OP, "new-architect"));
}

/// It reads this file, so that it also holds where a test skips for want of tmux or `gh`.
#[test]
fn every_block_of_every_recipe_is_run() {
    let mut run = 0;
    for (title, text) in recipes() {
        let start = format!("\n#[test]\nfn {}() {{\n", title.to_lowercase().replace(' ', "_"));
        let (_, rest) = include_str!("recipes.rs").split_once(&start).unwrap_or_else(|| panic!("no test for {title}"));
        let test = rest.split("\n}\n").next().unwrap();
        assert!(test.contains(&format!("Recipe::titled({title:?})")), "the test of {title} runs another recipe");
        assert_eq!(test.matches(" recipe.").count(), blocks(text).len(), "the blocks of {title}");
        run += blocks(text).len();
    }
    assert_eq!(run, blocks(PAGE).len(), "a block stands outside every recipe");
}
