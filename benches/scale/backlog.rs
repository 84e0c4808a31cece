//! A backlog from its first claim to its last landing, with agents in panes that think for a fixed time.

use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::fixture::{OP, Swarm};
use crate::measure::Running;

const TASKS: usize = 200;
const THINKING: Duration = Duration::from_secs(2);

/// It does what the helpers print, and otherwise waits at its input box to be woken.
fn agent() -> String {
    format!(
        r#"while :; do
    while task=$(ready_for_next.sh | sed -n 's/^TASK_NAME: //p'); [ -n "$task" ]; do
        sleep {}
        echo "$task" > "src/$task.txt" && git add -A && git commit -qm "Do $task"
        done_with_current.sh | grep -q MAIL_WAITING || break
    done
    printf '> '
    read -r wake || exit
done"#,
        THINKING.as_secs()
    )
}

/// The ticks for which all cores together have been busy, and all their ticks.
fn machine_ticks() -> [f64; 2] {
    let stat = fs::read_to_string("/proc/stat").unwrap();
    let ticks: Vec<f64> = stat.split_whitespace().skip(1).take(8).map(|field| field.parse().unwrap()).collect();
    let (all, idle) = (ticks.iter().sum::<f64>(), ticks[3] + ticks[4]);
    [all - idle, all]
}

fn times_of(swarm: &Swarm, event: &str) -> Vec<Timestamp> {
    swarm.events(event).iter().map(|event| event["at"].as_str().unwrap().parse().unwrap()).collect()
}

pub fn run(workers: usize) {
    let swarm = Swarm::repo();
    let script = swarm.home().join("agent.sh");
    fs::write(&script, agent()).unwrap();
    swarm.write(OP, "roles.tsv", format!("role\tworkers\ncoder\t{workers}\n"));
    swarm.settings(&format!(
        "branches = 'task'\nnotify = 'true'\n[land]\nauto = true\n[[check]]\nname = 'tests'\nrun = 'true'\n\
         [agent.claude]\ncommand = ['sh', '{}']\nprompt = '>'\nhooks = 'none'\n",
        script.display()
    ));
    swarm.sh(OP, "swarmctl init && git add -A && git commit -qm Swarm").ok();
    for number in 0..TASKS {
        swarm.ctl(&format!("task new task-{number}")).ok();
    }
    let thinking = THINKING * TASKS.div_ceil(workers) as u32;

    let (before, began) = (machine_ticks(), Instant::now());
    let _running = Running::with_panes(&swarm);
    while swarm.read(OP, ".swarmforge/journal.jsonl").matches(r#""event":"landed""#).count() < TASKS {
        assert!(began.elapsed() < thinking * 10, "the backlog is stuck:\n{}", swarm.ctl("status").out);
        thread::sleep(Duration::from_millis(500));
    }
    let after = machine_ticks();
    assert_eq!(swarm.git(OP, "rev-list --count --grep=^Task-Id: main"), TASKS.to_string());

    let time = times_of(&swarm, "landed")[TASKS - 1].duration_since(times_of(&swarm, "claimed")[0]).as_secs_f64();
    let busy = (after[0] - before[0]) / (after[1] - before[1]) * 100.0;
    println!(
        "| {TASKS} tasks, a pool of {workers}, with the machine {busy:.0}% busy | {time:.1} s | the thinking alone | {} s | {:.2} |",
        thinking.as_secs(),
        time / thinking.as_secs_f64()
    );
}
