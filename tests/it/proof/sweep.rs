//! Cutting a command short in every way at every step. Run again, it must have the effect of one undisturbed run.

use std::fs;

use super::image::Image;
use super::jail::{self, Mount};
use super::{killed_at, script};
use crate::fixture::{OP, Ran, Swarm};

/// Kills its caller after the Nth git command that writes.
const FATAL_GIT: &str = r#"PATH=${PATH#*:}
git "$@"; status=$?
case " $* " in *" update-ref "* | *" merge "* | *" checkout "* | *" commit "* | *" reset "* | *" push "* | *" fetch "* | *" read-tree "* | *" worktree "[ar]* | *-all" "[ce]*)
    read -r left < "$HOME/left"; echo $((left - 1)) > "$HOME/left"
    [ "$left" = 1 ] && kill -9 $PPID
esac
exit $status"#;

/// A project, and the command that is about to be run in it.
pub struct Scene {
    pub swarm: Swarm,
    pub who: &'static str,
    pub line: String,
    /// What the command may refuse with when its first run has taken effect after all.
    pub refusal: Option<&'static str>,
    /// What is run the second time, where that is not the same line.
    pub again: Option<String>,
    /// What the operator's shell runs afterwards, for the part of the work that the command may leave to another.
    pub sequel: Option<&'static str>,
    /// Whether it records a transaction, whose recovery can then be killed too.
    pub has_steps: bool,
}

impl Scene {
    fn effect_since(&self, before: &Image) -> Vec<String> {
        if let Some(line) = self.sequel {
            self.swarm.sh(OP, line).ok();
        }
        before.effect(&self.swarm)
    }
}

struct Sweep {
    scene: Scene,
    before: Image,
    undisturbed: Ran,
    effect: Vec<String>,
}

impl Sweep {
    fn new(scene: Scene) -> Self {
        let before = Image::take(&scene.swarm.root);
        let idle = before.effect(&scene.swarm);
        let undisturbed = scene.swarm.sh(scene.who, &scene.line);
        let effect = scene.effect_since(&before);
        assert!(effect != idle && !undisturbed.err.contains("error:"), "the scene does nothing: {undisturbed:?}");
        Self { scene, before, undisturbed, effect }
    }

    fn run(&self) -> Ran {
        self.scene.swarm.sh(self.scene.who, &self.scene.line)
    }

    fn killed_at(&self, write: usize) -> bool {
        killed_at(&self.scene.swarm, self.scene.who, &self.scene.line, write).is_none()
    }

    fn is_half_done(&self) -> bool {
        let record = fs::read(self.scene.swarm.root.join(".swarmforge/state/transactions/running"));
        record.is_ok_and(|record| !record.is_empty() && !record.starts_with(b"finished"))
    }

    /// Runs the command again, compares the outcome, and sets the scene anew.
    fn retry(&self, after: &str) {
        let Scene { swarm, who, line, refusal, again, .. } = &self.scene;
        let ran = swarm.sh(who, again.as_ref().unwrap_or(line));
        let is_late = refusal.is_some_and(|refusal| ran.all().contains(refusal));
        assert!(ran.code == self.undisturbed.code || is_late, "after {after}\nthe retry fails: {ran:#?}");
        let effect = self.scene.effect_since(&self.before);
        let only_in = |one: &[String], other: &[String]| -> String {
            let count = |lines: &[String], line| lines.iter().filter(|known| *known == line).count();
            one.iter().filter(|line| count(one, *line) > count(other, *line)).map(|line| format!("{line}\n")).collect()
        };
        assert!(
            effect == self.effect,
            "after {after}\n--- missing\n{}--- extra\n{}--- the retry\n{}",
            only_in(&self.effect, &effect),
            only_in(&effect, &self.effect),
            ran.all()
        );
        self.before.restore();
    }

    /// Runs the command while `obstacle` lives. If it fails it must say what to do. Returns whether it got through.
    fn hindered(&self, what: &str, obstacle: impl Sized) -> bool {
        let ran = self.run();
        drop(obstacle);
        let got_through = ran.code == self.undisturbed.code;
        let has_way_out = ["Next: ", "Get access to", "Free some space"].iter().any(|words| ran.all().contains(words));
        assert!(got_through || (ran.code == Some(1) && has_way_out), "with {what}: {ran:#?}");
        let ran = ran.lacks("a fault in swarm-handoff");
        self.retry(&format!("{what}, and\n{}", ran.all()));
        got_through && ran.err.lines().count() == self.undisturbed.err.lines().count()
    }
}

/// Kills the command at each write and after each git command that writes, and kills the recovery at each write too.
pub fn kills(scene: Scene) {
    let sweep = Sweep::new(scene);
    let swarm = &sweep.scene.swarm;
    sweep.before.restore();
    let (mut write, mut was_half_done, mut killed_recoveries) = (1, false, 0);
    while sweep.killed_at(write) {
        // Right after a transaction is recorded, its recovery has every step before it. Any command that takes the lock
        // recovers, and this one then has nothing of its own to do.
        let is_half_done = sweep.is_half_done();
        let recorded = (is_half_done && !was_half_done).then(|| Image::take(&swarm.root));
        sweep.retry(&format!("a kill at write {write}"));
        for second in (1..).take_while(|_| recorded.is_some()) {
            recorded.as_ref().unwrap().restore();
            let is_recovering =
                killed_at(swarm, OP, "swarmctl anchor remove none", second).is_none() && sweep.is_half_done();
            sweep.retry(&format!("a kill at write {write}, and one at write {second} of the recovery"));
            if !is_recovering {
                break;
            }
            killed_recoveries += 1;
        }
        (write, was_half_done) = (write + 1, is_half_done);
    }
    assert!(write > 1, "the command was never killed");
    assert_eq!(killed_recoveries > 0, sweep.scene.has_steps, "{killed_recoveries} recoveries were killed");
    sweep.retry("a whole run");

    script(&swarm.home().join("bin/git"), FATAL_GIT);
    for call in 1.. {
        let line = format!(r#"echo {call} > ~/left; PATH="$HOME/bin:$PATH" exec {}"#, sweep.scene.line);
        if swarm.sh(sweep.scene.who, &line).code.is_some() {
            break;
        }
        sweep.retry(&format!("a kill after git command {call}"));
    }
}

/// Lets the disk run out after each page that the command writes.
pub fn full_disk(scene: Scene) {
    let sweep = Sweep::new(scene);
    sweep.before.restore();
    let enough = (0..400).find(|pages| sweep.hindered(&format!("{pages} free pages"), jail::fill_disk(*pages)));
    assert!(enough.is_some(), "the command never got through");
}

/// Makes each folder that the command writes in read-only, one at a time.
pub fn read_only(scene: Scene) {
    let sweep = Sweep::new(scene);
    let folders = sweep.before.written_folders();
    sweep.before.restore();
    // A pin that cannot be removed is left on purpose: it only keeps its commit from the garbage collector.
    for folder in folders.into_iter().filter(|folder| !folder.parent().unwrap().ends_with("pins")) {
        sweep.hindered(&format!("{} read-only", folder.display()), Mount::read_only(&folder));
    }
}
