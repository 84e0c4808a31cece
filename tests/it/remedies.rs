//! Doing what Attention and the operator's commands say to do.

use serde::Deserialize;

use crate::fixture::{OP, Ran, Swarm};

/// How the steps that remove a cancelled task's work begin.
const STEP_STARTS: [&str; 3] = ["git -C ", "SWARMFORGE_ROLE=operator git -C ", "swarmctl checkpoint create "];

/// An entry of `attention --json`.
#[derive(Debug, Deserialize)]
pub struct Item {
    pub id: String,
    pub kind: String,
    pub summary: String,
    pub task: Option<String>,
    pub commands: Vec<String>,
}

impl Item {
    /// The commands of a `leftover` item, without the last, which only dismisses it.
    #[track_caller]
    pub fn steps(&self) -> &[String] {
        let (dismissal, steps) = self.commands.split_last().expect("an item has commands");
        assert!(dismissal.starts_with("swarmctl skip "), "{self:#?}");
        assert!(steps.iter().all(|step| is_step(step)), "{self:#?}");
        steps
    }
}

fn is_step(line: &str) -> bool {
    STEP_STARTS.iter().any(|start| line.starts_with(start))
}

impl Ran {
    /// The steps that `task cancel` printed.
    pub fn steps(&self) -> Vec<String> {
        self.out.lines().map(str::trim).filter(|line| is_step(line)).map(String::from).collect()
    }
}

impl Swarm {
    /// The Attention items of one kind.
    pub fn items(&self, kind: &str) -> Vec<Item> {
        let all = self.attention().into_iter().map(|item| serde_json::from_value::<Item>(item).unwrap());
        all.filter(|item| item.kind == kind).collect()
    }

    /// The only Attention item of this kind. There may be others of other kinds.
    #[track_caller]
    pub fn item(&self, kind: &str) -> Item {
        let mut items = self.items(kind);
        assert_eq!(items.len(), 1, "expected one {kind}: {:#?}", self.attention());
        items.remove(0)
    }

    /// Runs shell lines in order, as the operator. Each must succeed.
    #[track_caller]
    pub fn run_steps(&self, steps: &[String]) {
        assert!(!steps.is_empty(), "there are no steps");
        for step in steps {
            self.sh(OP, step).ok();
        }
    }

    /// Follows the steps of each `leftover` item, which must then go by itself.
    #[track_caller]
    pub fn remove_leftovers(&self) {
        let mut followed = Vec::new();
        while let Some(item) = self.items("leftover").first() {
            assert!(!followed.contains(&item.id), "it is still there after its steps: {item:#?}");
            self.run_steps(item.steps());
            followed.push(item.id.clone());
        }
    }

    /// Takes each `leftover` item out of Attention, and leaves the work where it is.
    #[track_caller]
    pub fn dismiss_leftovers(&self) {
        for item in self.items("leftover") {
            self.sh(OP, item.commands.last().unwrap()).ok();
        }
    }

    /// Runs the one line with which a refused `land` offers to land a task without cancelled work.
    #[track_caller]
    pub fn land_as_offered(&self, refusal: &Ran) {
        let offers: Vec<_> = refusal.err.lines().map(str::trim).filter(|line| line.starts_with("git -C ")).collect();
        assert_eq!(offers.len(), 1, "{refusal:#?}");
        self.sh(OP, offers[0]).ok();
    }
}
