//! Agents misuse git in a running chain, and no change that they have committed is lost.

use crate::fixture::{OP, Ran, Swarm};
use crate::proof::dice::Dice;
use crate::proof::number_from;
use crate::task_branches::TASK_BRANCHES;

const ROLES: [&str; 3] = ["a", "b", "c"];
const TASKS: [&str; 3] = ["one", "two", "three"];
const STEPS: usize = 70;

/// `NEW` stands for a name that has not been used.
const MISTAKES: [&str; 15] = [
    "git reset --hard HEAD~1",
    "git reset --hard main",
    "git reset --soft HEAD~1",
    "git reset HEAD~2",
    "git clean -fdx",
    "git stash -u",
    "git stash --all",
    "git stash pop",
    "git rebase main",
    "git rebase --onto HEAD~2 HEAD~1",
    "git rebase --exec false HEAD~1",
    "git checkout --detach",
    "git checkout -b NEW HEAD~1",
    "git checkout -",
    "git commit --amend -m Reworded",
];

struct Play {
    swarm: Swarm,
    dice: Dice,
    /// The files that have been committed. Each has been in one commit only at first, and nobody deletes one.
    committed: Vec<String>,
    /// Every command, with all that it printed.
    transcript: String,
}

impl Play {
    fn run(&mut self, who: &str, line: &str) -> Ran {
        let ran = self.swarm.sh(who, line);
        self.transcript += &format!("{who}$ {line}\n{}", ran.all());
        assert!(!ran.err.contains("a fault in swarm-handoff"), "{}", self.transcript);
        ran
    }

    fn new_name(&self) -> String {
        format!("work-{}", self.transcript.len())
    }

    fn commit(&mut self, who: &str, options: &str) {
        let file = self.new_name();
        let ran =
            self.run(who, &format!("echo {file} > {file} && git add {file} && git commit -q {options} -m {file}"));
        if ran.code == Some(0) {
            self.committed.push(file);
        } else {
            self.obey(who, &ran);
        }
    }

    /// Claims and hands on as an agent does, which does what each refusal says. Returns whether there was any work.
    fn work(&mut self, who: &str, commits: usize) -> bool {
        for _ in 0..8 {
            let mut ran = self.run(who, "ready_for_next");
            if ran.out.lines().any(|line| line == "NO_TASK") {
                return false;
            }
            if ran.code == Some(0) {
                for _ in 0..commits {
                    self.commit(who, "");
                }
                ran = self.run(
                    who,
                    if ran.out.contains("MERGE_ONLY") { "done_with_current" } else { "swarm_handoff --next" },
                );
            }
            if ran.code == Some(0) {
                return true;
            }
            self.obey(who, &ran);
        }
        panic!("{who} finds no way out:\n{}", self.transcript);
    }

    fn obey(&mut self, who: &str, refusal: &Ran) {
        let says = |words: &str| refusal.err.contains(words);
        let lines = if says("is under way") {
            // Git does not abort while untracked files are in its way.
            vec!["git add -A".to_owned(), refusal.quoted("--abort")]
        } else if says("is another task's") {
            vec![refusal.quoted("git reset --keep")]
        } else if says("Commit the changes that you want to keep") || says("MERGE_CONFLICT") {
            vec!["git add -A && git commit -q --allow-empty -m Keep".to_owned()]
        } else {
            refusal.commands("git ")
        };
        for line in lines {
            // A commit may be refused in turn.
            for further in self.run(who, &line).commands("git -C") {
                self.run(who, &further);
            }
        }
    }

    fn step(&mut self) {
        let who = self.dice.pick(&ROLES);
        match self.dice.below(10) {
            0 => drop(self.work(who, 1)),
            1 | 2 => drop(self.run(who, "ready_for_next")),
            3..=5 => self.commit(who, ""),
            6 => self.commit(who, "--amend"),
            _ => {
                let mistake = self.dice.pick(&MISTAKES).replace("NEW", &self.new_name());
                self.run(who, &mistake);
            }
        }
    }

    /// Lets the chain run dry, and does what Attention says first.
    fn wind_up(&mut self) {
        // A rebase that is under way still holds its commits.
        for who in ROLES {
            self.run(who, "git rebase --quit");
        }
        for _ in 0..10 {
            while ROLES.map(|who| self.work(who, 0)).contains(&true) {}
            self.run(OP, "swarmctl land");
            match self.swarm.attention().first() {
                Some(item) => drop(self.run(OP, item["commands"][0].as_str().unwrap())),
                None if TASKS.iter().all(|task| self.swarm.card(task)["landed"] == true) => return,
                None => {}
            }
        }
        panic!("the chain does not end:\n{}", self.transcript);
    }

    /// Asserts that no file is lost, and returns how many are only under a ref.
    fn count_saved(&self) -> usize {
        let files = |revision: &str| self.swarm.git(OP, &format!("log -m --name-only --format= {revision}"));
        let mut present = self.swarm.git(OP, "ls-tree --name-only main");
        for role in ROLES {
            present += &format!("\n{}", self.swarm.git(role, "ls-tree --name-only HEAD"));
        }
        let refs = self.swarm.git(OP, "for-each-ref --format='%(refname)' refs/swarmforge");
        let saved: Vec<_> = refs.lines().filter(|name| self.transcript.contains(name)).map(files).collect();
        let missing: Vec<_> = self.committed.iter().filter(|file| !present.lines().any(|line| line == *file)).collect();
        for file in &missing {
            let is_saved = saved.iter().flat_map(|files| files.lines()).any(|line| line == *file);
            assert!(is_saved, "{file} is lost:\n{}", self.transcript);
        }
        missing.len()
    }
}

fn play_seeds(kind: &str) {
    let seeds = number_from("SWARMFORGE_TEST_FIRST_SEED", 0)..=number_from("SWARMFORGE_TEST_LAST_SEED", 11);
    let mut saved = 0;
    for seed in seeds {
        let swarm = Swarm::abc(kind);
        swarm.sh(OP, "git add -A && git commit -qm Prompts && git tag start").ok();
        let mut play = Play { swarm, dice: Dice(seed), committed: Vec::new(), transcript: format!("seed {seed}\n") };
        for task in TASKS {
            play.run(OP, &format!("swarmctl task new {task}")).ok();
        }
        for _ in 0..STEPS {
            play.step();
        }
        play.wind_up();
        saved += play.count_saved();
        play.swarm.ctl("doctor").ok();
        assert_eq!(
            play.swarm.git(OP, "diff --name-only --diff-filter=MD --no-renames start main"),
            "",
            "{}",
            play.transcript
        );
    }
    assert!(saved > 0, "no mistake has dropped anything, so this shows nothing");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn no_committed_change_is_lost_with_role_branches() {
    play_seeds("");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn no_committed_change_is_lost_with_task_branches() {
    play_seeds(TASK_BRANCHES);
}
