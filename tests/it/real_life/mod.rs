//! The promises in real repositories: no silent loss, no fallen guard, no dead end.

mod advice;
mod attention;
mod awkward;
mod conversions;
mod filters;
mod git_settings;
mod guards;
mod layouts;
mod losses;
mod mistakes;
mod processes;
mod submodules;

use std::collections::BTreeSet;
use std::process::Child;

use crate::fixture::{OP, Ran, Swarm};
use crate::task_branches::TASK_BRANCHES;

/// The first line of the settings, for each kind of branches.
const KINDS: [&str; 2] = ["", TASK_BRANCHES];

/// The chain a, b, once with each kind of branches.
fn both(settings: &str) -> impl Iterator<Item = Swarm> {
    both_after("true", settings)
}

/// The same, where this line has run in the repository before `init`.
fn both_after(line: &str, settings: &str) -> impl Iterator<Item = Swarm> {
    KINDS.into_iter().map(move |kind| {
        let swarm = Swarm::repo();
        swarm.sh(OP, line).ok();
        swarm.chain(&format!("{kind}{settings}"))
    })
}

impl Swarm {
    /// Sets up the chain a, b, and leaves the main checkout clean.
    fn chain(self, settings: &str) -> Self {
        let swarm = self.init(&["a", "b"], settings);
        swarm.sh(OP, "git add -A && git commit -qm Prompts").ok();
        swarm
    }

    fn has_task_branches(&self) -> bool {
        self.read(OP, ".swarmforge/config.toml").contains(TASK_BRANCHES)
    }

    /// b finishes the task that it holds, and the operator lands it.
    #[track_caller]
    fn finish_and_land(&self) -> Ran {
        self.hand_on("b").ok();
        if !self.has_task_branches() {
            self.next("a").ok().prints("MERGE_ONLY");
            self.done("a").ok();
        }
        self.ctl("land").ok()
    }

    /// Takes the task that a holds to the trunk.
    #[track_caller]
    fn land_from_a(&self, task: &str) -> Ran {
        self.hand_on("a").ok();
        self.claims("b", task);
        self.finish_and_land()
    }

    /// Leaves b with a true merge to make at its next claim: of a's handoff, or of the trunk into the task. The two
    /// sides each come of a line that changes files.
    #[track_caller]
    fn diverge(&self, task: &str, by_a: &str, by_other: &str) {
        let commit = "git add -A && git commit -qm 'feat: change it'";
        self.start("a", task);
        self.sh("a", &format!("{by_a} && {commit}")).ok();
        self.hand_on("a").ok();
        if self.has_task_branches() {
            self.sh(
                OP,
                &format!(
                    "{by_other} && git reset -q -- tasks && git add -A -- . ':!tasks' && git commit -qm 'feat: other'"
                ),
            )
            .ok();
            self.ctl("sync").ok();
        } else {
            self.sh("b", &format!("{by_other} && {commit}")).ok();
        }
    }
}

impl Ran {
    /// The first command in backquotes that holds these words.
    #[track_caller]
    fn quoted(&self, words: &str) -> String {
        let all = self.all();
        let mut commands = all.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
        commands.find(|command| command.contains(words)).unwrap_or_else(|| panic!("no `{words}`: {self:#?}")).to_owned()
    }
}

/// A process that is killed when the test ends, however it ends.
struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The variants of the first enum in a source file, in lower case and with `separator` between their words.
fn variants(source: &str, separator: &str) -> BTreeSet<String> {
    let items = syn::parse_file(source).unwrap().items;
    let first = items.into_iter().find_map(|item| if let syn::Item::Enum(found) = item { Some(found) } else { None });
    let word_start = regex::Regex::new(r"\B[A-Z]").unwrap();
    let name = |variant: &syn::Variant| {
        word_start.replace_all(&variant.ident.to_string(), format!("{separator}$0")).to_lowercase()
    };
    first.unwrap().variants.iter().map(name).collect()
}

/// Things that no advice mentions, and so must not change.
struct Bystanders(String);

impl Bystanders {
    /// Gives the role c, which takes no part, an edit and a new file, and the operator a branch and a stash.
    fn of(swarm: &Swarm) -> Self {
        swarm.sh("c", "echo stashed > README.md && git stash -q && git branch bystander").ok();
        swarm.sh("c", "echo edited > README.md && echo new > bystander.txt").ok();
        swarm.sh(OP, "echo mine > bystander.txt").ok();
        Self(Self::look(swarm))
    }

    fn look(swarm: &Swarm) -> String {
        let line =
            "git rev-parse HEAD bystander refs/stash && git status --porcelain && cat README.md ../../bystander.txt";
        swarm.sh("c", line).ok().out
    }

    #[track_caller]
    fn assert_untouched(&self, swarm: &Swarm, case: &str) {
        assert_eq!(Self::look(swarm), self.0, "{case}");
    }
}
