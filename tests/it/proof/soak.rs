//! A long run of many agents at once, whose helpers and daemon are killed at random. It is too slow for CI.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::chaos::{Chaos, PATIENCE};
use super::dice::Dice;
use super::{draft, header, number_from};
use crate::fixture::{OP, Swarm};

const CARDS_AT_ONCE: usize = 6;

struct Soak {
    chaos: Chaos,
    roles: Vec<String>,
}

impl std::ops::Deref for Soak {
    type Target = Chaos;

    fn deref(&self) -> &Chaos {
        &self.chaos
    }
}

impl Soak {
    fn agent(&self, index: usize) -> Option<()> {
        let (who, to) = (&self.roles[index], &self.roles[(index + 1) % self.roles.len()]);
        let dice = &mut Dice(index as u64);
        loop {
            // Mostly the daemon delivers. Now and then an agent asks with nothing in its inbox, and races it.
            while self.swarm.mail(who, "inbox/new").is_empty() && !self.is_over.load(Relaxed) && !dice.one_in(400) {
                sleep(Duration::from_millis(40));
            }
            let claim = self.helper(dice, who, "ready_for_next", None)?;
            match claim.value("TASK_NAME") {
                None => {}
                Some(_) if claim.value("MERGE_ONLY").is_some() => {
                    drop(self.helper(dice, who, "done_with_current", Some("NO_CURRENT_"))?);
                }
                Some(task) => {
                    self.swarm
                        .sh(who, &format!("echo {task} >> {who}.log && git add -A && git commit -qm {task}"))
                        .ok();
                    draft(&self.swarm, who, to, task);
                    self.helper(dice, who, "swarm_handoff tmp/draft", None)?;
                    self.handoffs.fetch_add(1, Relaxed);
                }
            }
        }
    }

    fn live_mail(&self) -> usize {
        let inboxes = self.roles.iter().flat_map(|role| [(role.as_str(), "inbox/new"), (role, "inbox/in_process")]);
        let places = inboxes.chain(["outbox", "pending_approval", "failed"].map(|folder| (OP, folder)));
        places.map(|(who, folder)| self.swarm.mail(who, folder).len()).sum()
    }

    /// Feeds the cards in, and returns when all is done or nothing moves.
    fn operator(&self, cards: usize) {
        let (dice, mut made, mut moved, mut calm) = (&mut Dice(u64::MAX - 1), 0, (0, Instant::now()), 0);
        while calm < 20 && moved.1.elapsed() < PATIENCE {
            let board =
                std::fs::read_to_string(self.swarm.root.join(".swarmforge/board/tasks.tsv")).unwrap_or_default();
            // Finished cards leave the board in time, and unfinished ones never do.
            let done = made - board.lines().filter(|card| !card.contains("\tdone\t")).count();
            if made < cards && made - done < CARDS_AT_ONCE {
                self.helper(dice, OP, &format!("swarmctl task new t{made}"), Some("Duplicate"));
                made += 1;
            }
            let handoffs = self.handoffs.load(Relaxed);
            if handoffs / 500 > moved.0 / 500 {
                eprintln!("{handoffs} handoffs");
            }
            moved = if handoffs > moved.0 { (handoffs, Instant::now()) } else { moved };
            calm = if done == cards && self.live_mail() == 0 { calm + 1 } else { 0 };
            sleep(Duration::from_millis(100));
        }
    }

    /// Lost and duplicated, by three witnesses: each role's inbox, its commits as they landed, and the journal.
    fn count(&self, cards: usize) -> (usize, usize) {
        let mut seen: BTreeMap<(&str, String, String), usize> = BTreeMap::new();
        let mut see =
            |witness, role: &str, task: &str| *seen.entry((witness, role.into(), task.into())).or_default() += 1;
        for role in &self.roles {
            for file in self.swarm.mail(role, "inbox") {
                let witness = if header(&file, "non-forwarding").is_empty() { "mail" } else { "copy" };
                see(witness, role, &header(&file, "task"));
            }
            let log = std::fs::read_to_string(self.swarm.root.join(format!("{role}.log"))).unwrap_or_default();
            for task in log.lines() {
                see("commit", role, task);
            }
        }
        let stages = ["delivered", "claimed", "completed", "sent"];
        for stage in stages {
            for event in self.swarm.events(stage) {
                see(stage, event["role"].as_str().unwrap(), event["tasks"][0]["name"].as_str().unwrap());
            }
        }
        let (mut lost, mut duplicated) = (0, 0);
        for (index, role) in self.roles.iter().enumerate() {
            let gets_copies = index == 0 || sends_copies(index + 1) && index + 1 < self.roles.len();
            let witnesses = stages.into_iter().chain(["mail", "commit"]).chain(gets_copies.then_some("copy"));
            for key in
                witnesses.flat_map(|witness| (0..cards).map(move |card| (witness, role.clone(), format!("t{card}"))))
            {
                let times = seen.remove(&key).unwrap_or(0);
                (lost, duplicated) = (lost + usize::from(times == 0), duplicated + times.saturating_sub(1));
            }
        }
        (lost, duplicated + seen.values().sum::<usize>())
    }
}

fn sends_copies(role: usize) -> bool {
    role % 5 == 3
}

#[test]
#[ignore = "takes minutes; see docs/reliability.md"]
fn nothing_is_lost_duplicated_or_stuck() {
    let roles = number_from("SWARMFORGE_TEST_ROLES", 30) as usize;
    let cards = (number_from("SWARMFORGE_TEST_HANDOFFS", 5000) as usize).div_ceil(roles);
    let row = |role| format!("r{role} task {}", if sends_copies(role) { "back-one" } else { "forward-only" });
    let rows: Vec<_> = (0..roles).map(row).collect();
    let soak = &Soak {
        chaos: Chaos::new(Swarm::with(&rows.iter().map(String::as_str).collect::<Vec<_>>(), "notify = 'true'")),
        roles: (0..roles).map(|role| format!("r{role}")).collect(),
    };
    let started = Instant::now();
    std::thread::scope(|scope| {
        for role in 0..roles {
            scope.spawn(move || soak.agent(role));
        }
        scope.spawn(|| soak.daemon(2000));
        let fed = scope.spawn(|| soak.operator(cards)).join();
        soak.is_over.store(true, Relaxed);
        fed.unwrap();
    });
    soak.swarm.deliver();
    soak.swarm.ctl("land").ok();
    let ((lost, duplicated), stuck) = (soak.count(cards), soak.live_mail());
    let Chaos { handoffs, helper_kills, daemon_kills, .. } = &soak.chaos;
    println!(
        "{roles} roles, {handoffs:?} handoffs, {helper_kills:?} helpers and {daemon_kills:?} daemons killed, {} s\n\
         lost {lost}, duplicated {duplicated}, stuck {stuck}",
        started.elapsed().as_secs()
    );
    assert_eq!((lost, duplicated, stuck), (0, 0, 0));
    assert!(helper_kills.load(Relaxed) > 0 && daemon_kills.load(Relaxed) > 0);
    // The last daemon was killed too, which `doctor` would report.
    soak.swarm.ctl("down").ok();
    soak.swarm.ctl("doctor").ok().lacks("left the lock");
    assert_eq!(soak.swarm.sh(OP, "find .git -name '*.lock'; git for-each-ref refs/swarmforge/pins").out, "");
}
