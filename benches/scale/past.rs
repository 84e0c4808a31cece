//! History at ten times the size. It is made by writing again, under other names, what one real task has left.

use std::fs;
use std::io::{BufWriter, Write};

use crate::fixture::{OP, Swarm};
use crate::measure::{Dashboard, in_both, medians, medians_of, row, run};

/// The name of the task that is copied. It is in the task's id too.
const MODEL: &str = "model";

fn with_one_landed_task() -> Swarm {
    let swarm = Swarm::with(&["a", "b"], "branches = 'task'\n");
    land(&swarm, MODEL);
    swarm
}

fn land(swarm: &Swarm, task: &str) {
    swarm.start("a", task);
    swarm.pass("a", "b", task);
    swarm.sh("b", "swarm_handoff --next").ok();
    swarm.ctl(&format!("land {task}")).ok();
}

/// Gives the board so many more cards that have landed, each with its record.
fn add_cards(swarm: &Swarm, count: usize) {
    let board = swarm.read(OP, ".swarmforge/board/tasks.tsv");
    let copies: String = (0..count).map(|number| board.replace(MODEL, &format!("past-{number}"))).collect();
    swarm.write(OP, ".swarmforge/board/tasks.tsv", board + &copies);
    let records = swarm.root.join(".swarmforge/state/tasks");
    let record = fs::read_to_string(fs::read_dir(&records).unwrap().next().unwrap().unwrap().path()).unwrap();
    for number in 0..count {
        let name = format!("past-{number}");
        fs::write(records.join(format!("{name}.json")), record.replace(MODEL, &name)).unwrap();
    }
}

pub fn journal() {
    let swarms = [1_000_000, 100_000].map(|events| {
        let swarm = with_one_landed_task();
        let story = swarm.read(OP, ".swarmforge/journal.jsonl");
        let tasks = events / story.lines().count();
        let file = fs::File::options().append(true).open(swarm.root.join(".swarmforge/journal.jsonl")).unwrap();
        let mut journal = BufWriter::new(file);
        for number in 0..tasks {
            journal.write_all(story.replace(MODEL, &format!("past-{number}")).as_bytes()).unwrap();
        }
        journal.flush().unwrap();
        add_cards(&swarm, tasks);
        land(&swarm, "latest");
        swarm
    });
    let dashboards = swarms.each_ref().map(Dashboard::start);
    let first = swarms.each_ref().map(|swarm| run(swarm, OP, "swarmctl log --task latest", "landed"));
    row(
        "1,000,000 journal events: the first `log --task`, which indexes them",
        "100,000",
        first.map(|cost| cost.processor),
    );
    for (task, age) in [("latest", "the last task"), (MODEL, "the first task")] {
        let line = format!("swarmctl log --task {task}");
        // It is so quick that a few rounds would show mostly noise.
        let times = medians_of(300, |_| swarms.each_ref().map(|swarm| run(swarm, OP, &line, "landed").processor));
        row(&format!("1,000,000 journal events: `log --task` of {age}"), "100,000", times);
        let times = medians(|_| dashboards.each_ref().map(|one| one.cost(&format!("/task?id={task}&"), "landed")));
        row(&format!("1,000,000 journal events: the page of {age}"), "100,000", times);
    }
}

pub fn completed() {
    let swarms = [10_000, 1000].map(|count| {
        let swarm = with_one_landed_task();
        for folder in ["inbox/completed", "sent"] {
            let file = swarm.mail("a", folder).remove(0);
            let message = fs::read_to_string(&file).unwrap();
            for number in 0..count {
                let copy = message.replace(MODEL, &format!("past-{number}"));
                fs::write(file.with_file_name(format!("50_past_{number}.handoff")), copy).unwrap();
            }
        }
        add_cards(&swarm, count);
        swarm.start("a", "claimed");
        swarm.ctl("task new queued").ok();
        swarm.deliver();
        swarm
    });
    let times = in_both(&swarms, OP, "swarmctl doctor", "every message is in its place");
    row("10,000 completed messages and tasks: `doctor`", "1,000", times);
}

/// With task branches, every task leaves a ref to commits that the trunk has only in squashed form.
pub fn landed() {
    let swarms = [10_000, 1000].map(|count| {
        let swarm = with_one_landed_task();
        add_cards(&swarm, count);
        let trunk = swarm.head(OP);
        let tip = |number| {
            format!("commit refs/swarmforge/tasks/past-{number}\ncommitter B <b@example.invalid> {number} +0000\ndata 0\nfrom {trunk}\n")
        };
        fs::write(swarm.home().join("import"), (0..count).map(tip).collect::<String>()).unwrap();
        swarm.sh(OP, "git fast-import --quiet < ~/import").ok();
        swarm
    });
    let times = medians(|round| swarms.each_ref().map(|swarm| whole_task(swarm, &format!("task-{round}"))));
    row("10,000 landed tasks: all commands of one more, from `task new` to `land`", "1,000", times);
}

fn whole_task(swarm: &Swarm, task: &str) -> f64 {
    let mut time = run(swarm, OP, &format!("swarmctl task new {task}"), "").processor;
    for role in ["a", "b"] {
        time += run(swarm, role, "ready_for_next", task).processor;
        swarm.write(role, &format!("{task}.txt"), role);
        for line in ["git add -A", "git commit -qm Work", "swarm_handoff --next"] {
            time += run(swarm, role, line, "").processor;
        }
    }
    time + run(swarm, OP, "swarmctl land", "Landed").processor
}
