//! With the real clients: `usage` has the model's own counts, and a fresh agent knows nothing of the last task.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Real, isolated};
use crate::fixture::OP;
use crate::live::model::{Exchange, Step};
use crate::usage::counts;

/// These write down no counts for the request that sums a conversation up.
const SILENT_ON_COMPACTION: [&str; 2] = ["gemini", "grok"];

/// For each client, a model other than its default: as the role names it, and as a request does.
fn chosen_model(client: &str) -> (&'static str, &'static str) {
    match client {
        "claude" => ("sonnet", "\"model\":\"claude-sonnet"),
        "gemini" => ("gemini-chosen", "/gemini-chosen:"),
        "opencode" => ("mock/chosen", "\"model\":\"chosen\""),
        _ => ("chosen", "\"model\":\"chosen\""),
    }
}

fn sum<'e>(exchanges: impl Iterator<Item = &'e Exchange>) -> Value {
    let add = |[input, cached, output]: [usize; 3], Exchange { usage, .. }: &Exchange| {
        [input + usage.input, cached + usage.cached, output + usage.output]
    };
    json!(exchanges.fold([0; 3], add))
}

impl Real {
    /// With task branches, and these keys for each role.
    fn start_with(clients: [&'static str; 2], keys: impl Fn(&str) -> String) -> Self {
        let real = Self::cast(clients);
        let mut settings = format!("branches = 'task'\n{}", real.live.read(OP, ".swarmforge/config.toml"));
        for client in clients {
            settings = settings.replace(&format!("writes = ['/{client}.txt']"), &keys(client));
        }
        real.live.commit(OP, ".swarmforge/config.toml", &settings).ok();
        real.live.up().ok();
        for client in clients {
            real.trust(client);
        }
        real
    }

    fn exchanges(&self, client: &str) -> Vec<Exchange> {
        self.model.with(client, |talk| talk.exchanges.clone())
    }

    /// Makes a task in which each role commits a file. Its name, its text, the files and the commits all have this word.
    fn give(&self, word: &str) {
        for client in self.clients {
            let file = format!("{word}-{client}.txt");
            let write = Step::Write(self.live.dir(client).join(&file).display().to_string(), word.into());
            let commit = Step::Shell(format!("git add {file} && git commit -m 'Add {word}'"));
            self.plan(client, vec![write, commit, Step::Shell("swarm_handoff.sh --next".into())]);
        }
        self.live.ctl(&format!("task new {word} --text 'Write about the {word}'")).ok();
    }

    fn finishes(&self, task: &str) {
        self.until(&format!("{task} is finished"), || self.live.lane(task) == "done");
    }

    /// The user asks for a compaction. Returns the requests that it took.
    fn compacts(&self, client: &str) -> Vec<Exchange> {
        let before = self.exchanges(client).len();
        for keys in [if client == "gemini" { "-l /compress" } else { "-l /compact" }, "Enter"] {
            self.live.tmux(&format!("send-keys -t {} {keys}", self.live.pane(client)));
            std::thread::sleep(Duration::from_secs(1));
        }
        self.until(&format!("{client} compacts"), || self.exchanges(client).len() > before);
        // A client may find the model's summary too short, and ask again after a while.
        let mut seen = before;
        while std::mem::replace(&mut seen, self.exchanges(client).len()) < seen {
            std::thread::sleep(Duration::from_secs(8));
        }
        self.rests(client);
        self.exchanges(client).split_off(before)
    }

    /// A task, a compaction, a kill, a restart, and another task.
    fn counts_as_the_model_does(clients: [&'static str; 2]) {
        let real = Self::start_with(clients, |client| format!("model = '{}'", chosen_model(client).0));
        let live = &real.live;
        let steps_so_far =
            || clients.map(|client| real.exchanges(client).into_iter().filter(|it| it.is_step).collect::<Vec<_>>());
        let at_start = steps_so_far();
        real.give("walrus");
        real.finishes("walrus");
        for client in clients {
            real.rests(client);
            let fill = &live.role(client)["context"];
            let last = real.exchanges(client).into_iter().rfind(|exchange| exchange.is_step).unwrap();
            let reported = (last.usage.input + last.usage.cached + last.usage.output) as u64;
            // Grok Build adds its own guess at the size of what it has put into the context since.
            let slack = if client == "grok" { 200 } else { 0 };
            assert!(fill["tokens"].as_u64().unwrap().abs_diff(reported) <= slack, "{client}: {fill} for {reported}");
            assert!(last.request.contains(chosen_model(client).1), "{client} asks for the role's model");
        }
        let steps = steps_so_far();
        let of_task = steps.iter().zip(&at_start).flat_map(|(all, first)| &all[first.len()..]);
        assert_eq!(live.spent("walrus"), sum(of_task), "every step of the task's turns counts for it");

        let compactions = clients.map(|client| real.compacts(client));
        for client in clients {
            let before = real.exchanges(client).len();
            let pid = live.tmux(&format!("display-message -p -t {} '#{{pane_pid}}'", live.pane(client)));
            live.sh(OP, &format!("kill -KILL -{}", pid.trim())).ok();
            live.ctl(&format!("restart {client}")).ok();
            real.until(&format!("{client} has begun again"), || real.exchanges(client).len() > before + 1);
            real.rests(client);
        }
        real.give("heron");
        real.finishes("heron");
        for (index, (client, compaction)) in clients.into_iter().zip(compactions).enumerate() {
            real.rests(client);
            let is_recorded = !SILENT_ON_COMPACTION.contains(&client);
            let is_compaction = |it: &Exchange| compaction.iter().any(|other| other.usage.input == it.usage.input);
            let all = real.exchanges(client);
            let recorded: Vec<_> =
                all.iter().filter(|it| if is_compaction(it) { is_recorded } else { it.is_step }).collect();
            let role = &live.usage("")["roles"][index];
            assert_eq!(
                (counts(role), &role["complete"]),
                (sum(recorded.iter().copied()), &json!(is_recorded)),
                "{client}"
            );
            println!(
                "{client}: usage equals {} of {} requests; {} were for the compaction",
                recorded.len(),
                all.len(),
                compaction.len()
            );
        }
        assert_eq!(live.events("usage_unknown"), Vec::<Value>::new());
    }

    /// Two tasks are queued at once, and nobody touches the swarm until both are finished.
    fn forgets_between_tasks(clients: [&'static str; 2]) {
        let real = Self::start_with(clients, |_| "session = 'task'".into());
        real.give("walrus");
        real.give("heron");
        real.finishes("heron");
        for client in clients {
            real.until(&format!("{client} has been replaced twice"), || {
                real.live.log().matches(&format!("restarted {client}")).count() == 2
            });
            let all = real.exchanges(client);
            let has = |exchange: &Exchange, word: &str| exchange.request.contains(&format!("Write about the {word}"));
            let second: Vec<_> = all.iter().filter(|exchange| has(exchange, "heron")).collect();
            assert!(second.len() >= 4 && all.iter().any(|exchange| has(exchange, "walrus")), "{client} has done both");
            for Exchange { request, .. } in second {
                let trace = request.find("walrus").map(|at| &request[request.floor_char_boundary(at - 300)..at + 6]);
                assert_eq!(trace, None, "{client}");
            }
            println!("{client}: no request of the second task has a trace of the first");
        }
        assert_eq!(real.live.lane("walrus"), "done");
        assert_eq!((real.live.notifications("dead"), real.live.events("usage_unknown")), (vec![], vec![]));
    }
}

macro_rules! with_real_clients {
    ($($test:ident: $scene:ident $clients:expr;)*) => {$(
        #[test]
        #[ignore = "installs and runs the real agent clients"]
        fn $test() {
            if isolated(concat!("usage::", stringify!($test))) {
                Real::$scene($clients);
            }
        }
    )*};
}

with_real_clients! {
    claude_and_codex_are_counted: counts_as_the_model_does ["claude", "codex"];
    gemini_and_copilot_are_counted: counts_as_the_model_does ["gemini", "copilot"];
    grok_and_opencode_are_counted: counts_as_the_model_does ["grok", "opencode"];
    claude_and_codex_start_fresh: forgets_between_tasks ["claude", "codex"];
    gemini_and_copilot_start_fresh: forgets_between_tasks ["gemini", "copilot"];
    grok_and_opencode_start_fresh: forgets_between_tasks ["grok", "opencode"];
}
