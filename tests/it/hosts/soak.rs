//! The soak with several machines: each in a network namespace, with a cluster of three nodes, partitions and kills.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use crate::fixture::{OP, Swarm, eventually};
use crate::proof::dice::Dice;
use crate::proof::number_from;

const NODES: [&str; 3] = ["n1", "n2", "n3"];
const HOSTS: [&str; 3] = ["one", "two", "three"];
const HUB: &str = "hub";
const WORKERS: [&str; 3] = ["code", "code_2", "review"];
const TASKS_AT_ONCE: usize = 24;
/// With nothing landed for this long, the rest is stuck.
const PATIENCE: Duration = Duration::from_secs(300);

fn machines() -> impl Iterator<Item = &'static str> {
    NODES.into_iter().chain(HOSTS).chain([HUB])
}

fn address(machine: &str) -> String {
    format!("10.77.0.{}", machines().position(|known| known == machine).unwrap() + 1)
}

fn namespace(machine: &str) -> String {
    format!("swarm-soak-{}-{machine}", std::process::id())
}

fn ip(args: &str) {
    assert!(Command::new("ip").args(args.split(' ')).status().unwrap().success(), "ip {args}; this test needs root");
}

/// A namespace for each machine, and one more with the bridge between them. It has no way out.
struct Network;

impl Network {
    fn build() -> Self {
        let (network, switch) = (Self, namespace("switch"));
        ip(&format!("netns add {switch}"));
        ip(&format!("-n {switch} link add bridge0 up type bridge"));
        for machine in machines() {
            let own = namespace(machine);
            ip(&format!("netns add {own}"));
            ip(&format!("-n {switch} link add to-{machine} up master bridge0 type veth peer name eth0 netns {own}"));
            ip(&format!("-n {own} address add {}/24 dev eth0", address(machine)));
            ip(&format!("-n {own} link set eth0 up"));
            ip(&format!("-n {own} link set lo up"));
        }
        network
    }

    /// Its packets vanish, and no connection is closed.
    fn cut_off(&self, machine: &str) {
        ip(&format!("-n {} link set to-{machine} nomaster", namespace("switch")));
    }

    fn reconnect(&self, machine: &str) {
        ip(&format!("-n {} link set to-{machine} master bridge0", namespace("switch")));
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for machine in machines().chain(["switch"]) {
            Command::new("ip").args(["netns", "delete", &namespace(machine)]).status().unwrap();
        }
    }
}

fn on(machine: &str, swarm: &Swarm, line: &str) -> Command {
    let mut command = swarm.command(OP, "ip");
    command.args(["netns", "exec", &namespace(machine), "sh", "-c", &format!("exec {line}")]);
    command
}

/// The one long-lived process of each machine: a node of the cluster, or a daemon.
struct Processes<'s> {
    projects: &'s BTreeMap<&'static str, Swarm>,
    running: BTreeMap<&'static str, Child>,
}

impl Processes<'_> {
    fn start(&mut self, machine: &'static str) {
        let mut command = match self.projects.get(machine) {
            Some(project) => on(machine, project, "handoffd"),
            None => {
                let routes = NODES.map(|node| format!("nats://{}:6222", address(node))).join(",");
                let cluster =
                    format!("--cluster_name soak --cluster nats://{}:6222 --routes {routes}", address(machine));
                let line = format!("nats-server -n {machine} -js -sd ~/{machine} -l ~/{machine}.log {cluster}");
                on(machine, &self.projects[HUB], &line)
            }
        };
        self.running.entry(machine).or_insert_with(|| command.stderr(Stdio::null()).spawn().unwrap());
    }

    fn kill(&mut self, machine: &str) {
        if let Some(mut process) = self.running.remove(machine) {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for Processes<'_> {
    fn drop(&mut self) {
        machines().for_each(|machine| self.kill(machine));
    }
}

/// A fault begins about every ten seconds, and they may overlap. Returns how many there were of each kind.
fn chaos(network: &Network, processes: &mut Processes, is_over: &AtomicBool) -> BTreeMap<&'static str, usize> {
    let dice = &mut Dice(number_from("SWARMFORGE_TEST_FIRST_SEED", 0));
    let mut counts = BTreeMap::new();
    let mut until: BTreeMap<&str, Instant> = BTreeMap::new();
    while !is_over.load(Relaxed) {
        sleep(Duration::from_secs(1));
        for (machine, _) in until.extract_if(.., |_, end| *end < Instant::now()) {
            network.reconnect(machine);
            processes.start(machine);
        }
        let (kind, victims, longest) = match dice.below(400) {
            0..=1 => ("stores wiped", NODES.to_vec(), 1),
            2..=4 => ("nodes killed", vec![dice.pick(&NODES)], 10),
            5..=7 => ("partitions", vec![dice.pick(&NODES)], 20),
            8..=9 => ("partitions", vec![HUB], 15),
            10..=14 => ("partitions", vec![dice.pick(&HOSTS)], 40),
            15..=24 => ("hub daemons killed", vec![HUB], 2),
            25..=44 => ("host daemons killed", vec![dice.pick(&HOSTS)], 4),
            _ => continue,
        };
        *counts.entry(kind).or_default() += 1;
        for machine in &victims {
            if kind == "partitions" {
                network.cut_off(machine);
            } else {
                processes.kill(machine);
            }
            until.insert(machine, Instant::now() + Duration::from_secs(dice.below(longest) as u64));
        }
        for node in victims.iter().filter(|_| kind == "stores wiped") {
            fs::remove_dir_all(processes.projects[HUB].home().join(node)).unwrap();
        }
    }
    counts
}

fn agent(host: &Swarm, who: &str, is_over: &AtomicBool) {
    let role = who.split('_').next().unwrap();
    while !is_over.load(Relaxed) {
        if host.mail(who, "inbox/new").is_empty() && host.mail(who, "inbox/in_process").is_empty() {
            sleep(Duration::from_millis(50));
            continue;
        }
        let claim = host.next(who).ok();
        let Some(task) = claim.value("TASK_NAME") else { continue };
        host.sh(
            who,
            &format!(
                "mkdir -p work/{role} && echo {task} >> work/{role}/{task} && git add -A && git commit -qm {task}"
            ),
        )
        .ok();
        let sent = host.hand_on(who);
        // The operator may have given the task to another meanwhile.
        assert!(sent.code == Some(0) || sent.err.contains("ready_for_next.sh"), "{sent:?}");
    }
}

fn landings(hub: &Swarm) -> Vec<String> {
    hub.git(OP, "log --format='%(trailers:key=Task,valueonly)' main").split_whitespace().map(String::from).collect()
}

/// Feeds the tasks in, and reassigns those of silent hosts. Returns when all have landed or nothing moves.
fn operator(hub: &Swarm, tasks: usize) {
    let (mut made, mut moved) = (0, (0, Instant::now()));
    while moved.0 < tasks && moved.1.elapsed() < PATIENCE {
        while made < tasks && made - moved.0 < TASKS_AT_ONCE {
            hub.ctl(&format!("task new t{made}")).ok();
            made += 1;
        }
        for item in hub.attention() {
            if item["kind"] == "late_result" || (item["kind"] == "silent_host" && item["task"].is_string()) {
                // The host may be back by now.
                hub.sh(OP, item["commands"][0].as_str().unwrap());
            }
        }
        sleep(Duration::from_secs(1));
        let landed = landings(hub).len();
        if landed > moved.0 {
            moved = (landed, Instant::now());
        }
    }
}

/// Lost and duplicated, by three witnesses: the files on the trunk, its trailers, and the journal.
fn count(hub: &Swarm, tasks: usize) -> (usize, usize) {
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let files = hub.git(OP, "grep '' main -- work");
    let files = files.lines().map(|line| line.split(':').nth(1).unwrap().to_owned());
    let sends = hub.events("sent").into_iter().map(|event| format!("{} {}", event["role"], event["tasks"][0]["name"]));
    for sign in files.chain(sends).chain(landings(hub)) {
        *seen.entry(sign).or_default() += 1;
    }
    let signs = |task| {
        let of_role = move |role| [format!("work/{role}/t{task}"), format!("\"{role}\" \"t{task}\"")];
        ["code", "review"].into_iter().flat_map(of_role).chain([format!("t{task}")])
    };
    let lost = (0..tasks).flat_map(signs).filter(|sign| !seen.contains_key(sign)).count();
    (lost, seen.values().map(|times| times - 1).sum())
}

fn projects() -> BTreeMap<&'static str, Swarm> {
    let url = NODES.map(|node| format!("nats://{}:4222", address(node))).join(",");
    let cluster = format!("[cluster]\nurl = '{url}'\ninsecure = true\nreplicas = 3\nsilent_after = '8s'\n");
    let checks = "[[check]]\nname = 'tests'\nrun = 'test -d work'\n";
    let hub = Swarm::team(&["code 0", "review 0"], &format!("notify = 'true'\n[land]\nauto = true\n{checks}{cluster}"));
    let clone = |name| {
        let host = Swarm::folder(name);
        host.git(OP, &format!("clone -q --no-local '{}' .", hub.root.display()));
        (name, host)
    };
    let hosts = HOSTS.map(clone);
    let projects: BTreeMap<_, _> = hosts.into_iter().chain([(HUB, hub)]).collect();
    for project in projects.values() {
        // Other tests turn git's maintenance off. A long run needs it, and must bear it in the background.
        project.sh(OP, "git config --global --unset gc.auto && git config --global --unset maintenance.auto").ok();
    }
    projects
}

/// Ends the other threads also when this one fails.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
#[ignore = "it takes long, and needs root for its network namespaces"]
fn soak_with_hosts() {
    let tasks = number_from("SWARMFORGE_TEST_TASKS", 1000) as usize;
    let network = Network::build();
    let projects = projects();
    let hub = &projects[HUB];
    let mut processes = Processes { projects: &projects, running: BTreeMap::new() };
    NODES.into_iter().chain([HUB]).for_each(|machine| processes.start(machine));
    for name in HOSTS {
        let join = format!("swarmctl join --name {name} --workers code=2,review=1 --no-start");
        eventually("it has joined", || on(name, &projects[name], &join).output().unwrap().status.success());
        processes.start(name);
    }

    let (began, is_over) = (Instant::now(), &AtomicBool::new(false));
    let faults = thread::scope(|scope| {
        let faults = scope.spawn(|| chaos(&network, &mut processes, is_over));
        for (host, who) in HOSTS.into_iter().flat_map(|host| WORKERS.map(|who| (&projects[host], who))) {
            scope.spawn(move || agent(host, who, is_over));
        }
        let finish = Finish(is_over);
        operator(hub, tasks);
        drop(finish);
        faults.join().unwrap()
    });
    let stuck = tasks.saturating_sub(landings(hub).len());
    let (lost, duplicated) = count(hub, tasks);
    let [reassigned, late, refused] =
        ["reassigned", "late_result", "result_refused"].map(|event| hub.events(event).len());
    println!("{tasks} tasks in {} s: {faults:?}", began.elapsed().as_secs());
    println!("{reassigned} reassigned, {late} late results saved, {refused} refused");
    println!("{lost} lost, {duplicated} duplicated, {stuck} stuck");
    let account = |project: &Swarm| project.sh(OP, "swarmctl status; tail -30 .swarmforge/daemon/handoffd.log").all();
    assert!(
        (lost, duplicated, stuck, refused) == (0, 0, 0, 0),
        "{}",
        projects.values().map(account).collect::<String>()
    );
}
