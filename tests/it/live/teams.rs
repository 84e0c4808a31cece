//! Whole packs at work in tmux, with agents that know nothing but what is printed to them.

use std::fs;
use std::time::{Duration, Instant};

use super::Live;
use super::agent::{self, Agent};
use crate::fixture::{OP, Swarm, available, eventually};

/// One turn. It takes each command from the output of the last. A task's text stands in for a model's judgement: `parts`
/// names subtasks, each after `+` if it needs the one before, and `needs` a file that must be there. The first worker
/// that gets a task with `hang` never goes on, and one with `meet` waits until a colleague has such a task too.
const OBEDIENT: &str = r#"
exec >> "$HOME/said.$SWARMFORGE_WORKER" 2>&1
value() { printf '%s\n' "$said" | sed -n "s/^$1: //p"; }
printed() { printf '%s\n' "$said" | sed -n "s/.*$1//p" | head -1; }
run() { echo "\$ $1"; result=$(eval "$1" 2>&1); code=$?; echo "$result"; return $code; }
commit() { mkdir -p "$(dirname "$1")"; echo "$task by $SWARMFORGE_ROLE" >> "$1"; git add -A; git commit -qm "Add $1"; }
while :; do
    run ready_for_next.sh || echo "$SWARMFORGE_WORKER: $result" >> "$HOME/trouble"
    said=$result; task=$(value TASK_NAME)
    reply=$(printed 'Write your answer to a file and run: ')
    if [ -n "$reply" ]; then echo Blue > tmp/answer; run "${reply% FILE} tmp/answer"; continue; fi
    [ -n "$task" ] || exit 0
    if [ -z "$(value SPLIT)$(value SUBTASK)" ] && [ "${SWARMFORGE_ROLE}" != reviewer ] && [ -z "$(value FINISH)" ]; then
        for file in $(value needs); do [ -e "$file" ] || echo "$task lacks $file" >> "$HOME/trouble"; done
        if [ -n "$(value hang)" ] && { mkdir "$HOME/hung" || [ -e "$HOME/hung/$SWARMFORGE_WORKER" ]; }; then
            echo half > half-done; touch "$HOME/hung/$SWARMFORGE_WORKER"; exit 0
        fi
        if [ -n "$(value meet)" ]; then
            touch "$HOME/met.$SWARMFORGE_WORKER"
            for _ in $(seq 600); do [ "$(ls "$HOME"/met.* | wc -l)" = 2 ] && break; sleep 0.1; done
        fi
        if [ -n "$(value ask)" ] && [ -z "$(value ANSWER)" ]; then
            echo 'Which colour?' > tmp/question; run 'pack_dashboard_request.sh clarify tmp/question'; exit 0
        fi
        commit "src/$task"
    fi
    for file in $(value NEEDS_FILE); do
        case $file in *PLAN.md | *VERIFICATION.md) ;; *) commit "$file" ;; esac
    done
    split=$(printed 'run this for each: ')
    [ "$(value SPLIT)" = required ] && parts=$(value "$(value LEVEL)") || parts=$(value parts)
    for part in $parts; do
        [ -n "$split" ] || break
        text=$(printf '%s\n' "$said" | grep -E '^(phase|plan|meet|ask): '); after=
        case $part in +*) after="--after $last"; [ -n "$(value LEVEL)" ] || text="needs: src/$last" ;; esac
        last=$task.${part#+}
        run "$(echo "$split" | sed "s/NAME/$last/; s/--text .*//") --text \"\$text\" $after"
    done
    step=$(printed 'Commit your part, then run: '); step=${step:-$(printed 'FINISH: .*run: ')}
    until run "$step"; do
        missing=$(echo "$result" | sed -n 's/^BLOCKED require: a file matching \(.*\) must exist first.$/\1/p')
        if [ -z "$missing" ]; then echo "$SWARMFORGE_WORKER: $result" >> "$HOME/trouble"; exit 1; fi
        echo "$missing" >> "$HOME/stopped"; commit "$missing"
    done
    case $result in *MAIL_WAITING*) ;; *) exit 0 ;; esac
done
"#;

impl Live {
    /// The pack with scripted agents and `auto`, not yet started. `workers` may include some that are added later.
    fn of_pack(pack: &str, workers: &[&str]) -> Option<Self> {
        available("tmux").then_some(())?;
        let swarm = Swarm::repo();
        swarm.ctl(&format!("init --pack {pack} --agent scripted --check 'test ! -e half-done'")).ok();
        let home = swarm.home();
        fs::write(home.join("stub.sh"), agent::STUB).unwrap();
        fs::write(home.join("turn.sh"), OBEDIENT).unwrap();
        let settings = swarm.read(OP, ".swarmforge/config.toml").replace("auto = false", "auto = true");
        let profile =
            format!("command = ['sh', '{0}/stub.sh', '{0}']\nprompt = '>'\nbusy = '^Working'\n", home.display());
        swarm.settings(&format!("notify = 'cat >> ~/notified'\n{settings}\n[agent.scripted]\n{profile}"));
        swarm.sh(OP, "git add -A && git commit -qm Swarm").ok();
        let agents = workers.iter().map(|name| (name.to_string(), Agent::new(&home, name))).collect();
        let live = Self { swarm, agents, sockets: tempfile::tempdir_in("/tmp").unwrap() };
        live.react_with("sh ~/turn.sh");
        Some(live)
    }

    fn react_with(&self, line: &str) {
        for agent in self.agents.values() {
            agent.mind().reaction = line.into();
        }
    }

    fn in_home(&self, file: &str) -> String {
        fs::read_to_string(self.home().join(file)).unwrap_or_default()
    }

    /// Plays the operator with `act`, until every card has landed. It gives up when the journal has long stood still.
    fn run_to_the_end(&self, mut act: impl FnMut(&serde_json::Value)) {
        let mut moved = (0, Instant::now());
        while self.ctl("task list --json").ok().json().as_array().unwrap().iter().any(|card| card["state"] != "landed")
        {
            self.attention().iter().for_each(&mut act);
            let journal = self.read(OP, ".swarmforge/journal.jsonl").len();
            if journal != moved.0 {
                moved = (journal, Instant::now());
            }
            assert_eq!(self.in_home("trouble"), "");
            assert!(moved.1.elapsed() < Duration::from_secs(120), "stuck:\n{}{}", self.ctl("status").out, self.log());
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_team_pack_lands_twenty_tasks_with_dependencies_and_subtasks_and_a_killed_worker() {
    let Some(live) = Live::of_pack("team", &["specifier", "coder", "coder_2", "reviewer"]) else { return };
    let before = live.head(OP);
    for number in 1..=20 {
        let (mut text, mut options) = (format!("Task {number}\n"), String::new());
        for earlier in [number - 4, number - 8].into_iter().filter(|earlier| *earlier > 0 && number % 4 != 1) {
            options += &format!(" --after t{earlier}");
            text += &format!("needs: src/t{earlier}{}\n", if earlier % 5 == 0 { ".c" } else { "" });
        }
        match number {
            5 | 10 | 15 | 20 => text += "parts: a b +c\n",
            3 => text += "hang: yes\n",
            _ if number % 2 == 0 => options += " --route quick",
            _ => {}
        }
        live.ctl(&format!("task new t{number} --text '{text}'{options}")).ok();
    }
    live.up().ok();
    let mut killed = None;
    let mut reassigned = false;
    let hung = || fs::read_dir(live.home().join("hung")).ok()?.next()?.ok()?.file_name().into_string().ok();
    eventually("a coder hangs", || {
        for item in live.items("approval") {
            live.sh(OP, &item.commands[0]).ok();
        }
        killed = hung();
        killed.is_some()
    });
    let killed = killed.unwrap();
    live.sh(OP, &format!("kill -KILL {}", live.agent(&killed).pid())).ok();
    live.run_to_the_end(|item| {
        let mut commands = item["commands"].as_array().unwrap().iter().map(|command| command.as_str().unwrap());
        match item["kind"].as_str().unwrap() {
            "approval" => drop(live.sh(OP, commands.next().unwrap()).ok()),
            "dead" if item["role"] == killed => {
                if let Some(reassign) = commands.find(|command| command.contains("--reassign")) {
                    let saved = live.sh(OP, reassign).ok().saved_ref();
                    assert_eq!(live.git(OP, &format!("show {saved}:half-done")), "half");
                    assert!(!std::mem::replace(&mut reassigned, true));
                }
            }
            _ => panic!("the operator is needed for {item:#}"),
        }
    });
    assert!(reassigned);
    assert_eq!(live.subjects(&format!("{before}..")).len(), 20);
    for number in 1..=20 {
        let files: &[&str] = if number % 5 == 0 { &[".a", ".b", ".c"] } else { &[""] };
        for task in files.iter().map(|part| format!("t{number}{part}")) {
            assert_eq!(live.read(OP, &format!("src/{task}")), format!("{task} by coder\n"));
        }
    }
    assert!(live.events("blocked").is_empty());
    eventually("the operator is told of each task, and of no subtask", || live.notifications("finished").len() == 20);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_phases_pack_takes_a_milestone_down_to_parallel_builders_and_back() {
    let Some(live) = Live::of_pack("phases", &["coordinator", "governance", "validator", "builder", "builder_2"])
    else {
        return;
    };
    let before = live.head(OP);
    live.ctl("task new m --text 'milestone: one +two\nphase: p\nplan: x y\nmeet: yes\nask: yes'").ok();
    live.up().ok();
    live.run_to_the_end(|item| panic!("the operator is needed for {item:#}"));
    assert_eq!(live.subjects(&format!("{before}..")).len(), 1);
    let stops = [
        "tasks/m.one.p/PLAN.md",
        "tasks/m.one/VERIFICATION.md",
        "tasks/m.two.p/PLAN.md",
        "tasks/m.two/VERIFICATION.md",
    ];
    assert_eq!(live.in_home("stopped").lines().collect::<Vec<_>>(), stops);
    assert_eq!(live.events("blocked").len(), stops.len());
    let built = ["src/m.one.p.x", "src/m.one.p.y", "src/m.two.p.x", "src/m.two.p.y"];
    let landed = [&["PROJECT.md", "ROADMAP.md"][..], &built, &stops].concat();
    assert_eq!(live.git(OP, "show --name-only --format="), landed.join("\n"));
    assert!(live.home().join("met.builder").exists() && live.home().join("met.builder_2").exists());
    assert!(live.events("answered").iter().map(|event| &event["by"]).eq(["validator"; 4].iter()));
}

#[test]
fn no_more_workers_are_woken_than_there_are_tasks_and_a_running_pool_grows_and_shrinks() {
    let Some(live) = Live::of_pack("team", &["specifier", "coder", "coder_2", "coder_3", "reviewer"]) else { return };
    live.react_with("ready_for_next.sh");
    let resize = |count: usize| {
        live.write(
            OP,
            "roles.tsv",
            format!("role\tagent\tworkers\nspecifier\tscripted\ncoder\tscripted\t{count}\nreviewer\tscripted\n"),
        );
    };
    let wakes = || ["coder", "coder_2", "coder_3"].map(|name| live.agent(name).prompts().len());
    let port = |name: &str| {
        String::from_utf8(live.agent(name).shell("echo $SWARMFORGE_ROLE $SWARMFORGE_PORT").stdout).unwrap()
    };
    live.up().ok();
    resize(3);
    live.up().ok().warns("Created the worktree .worktrees/coder_3").prints("coder_2 (scripted): already running");
    assert!(
        port("coder_3").starts_with("coder ") && port("coder_3") != port("coder_2") && port("coder_2") != port("coder")
    );

    live.ctl("task new one --route quick").ok();
    live.claims("coder");
    live.ctl("task new slow").ok();
    live.claims("specifier");
    assert_eq!(wakes(), [1, 0, 0]);
    // One that cannot be woken does not keep the task from the next.
    live.agent("coder_2").mind().dialog = true;
    live.logs("pane coder_2 dialog");
    live.ctl("task new two --route quick").ok();
    live.claims("coder_3");
    assert_eq!(wakes(), [1, 0, 1]);
    live.agent("coder_2").mind().dialog = false;

    resize(1);
    live.logs("stopped coder_2");
    assert_eq!((live.pane("coder_2").is_empty(), live.pane("coder_3").is_empty()), (true, false));
    assert!(live.agent("coder_3").shell("swarm_handoff.sh --next").status.success());
    live.logs("stopped coder_3");
    live.claims("reviewer");
    live.up().ok().lacks("coder_");
    assert!(live.attention().is_empty());
}
