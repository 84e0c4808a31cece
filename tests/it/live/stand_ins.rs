//! For the tests that run the manual's commands as printed: a project whose `claude` is a scripted agent.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Live;
use super::agent::{self, Agent};
use crate::fixture::{OP, Ran, Swarm};

/// One turn: claim a task, commit a file that is named after it and the role, and hand on.
pub const WORK: &str = r#"task=$(ready_for_next | sed -n 's/^TASK_NAME: //p') && test -n "$task" &&
    echo done > "$task-$SWARMFORGE_ROLE" && git add -A && git commit -qm "Add $task" && swarm_handoff --next"#;

impl Live {
    /// Takes a project after `init`, and commits what it adds to the settings. Each of these workers runs `reaction`
    /// when it is woken. `make test` passes.
    pub fn with_stand_ins(swarm: Swarm, workers: &[&str], reaction: &str) -> Self {
        let home = swarm.home();
        fs::write(home.join("stub.sh"), agent::STUB).unwrap();
        fs::create_dir_all(home.join("tools")).unwrap();
        fs::write(home.join("tools/make"), "#!/bin/sh\ntest \"$1\" = test\n").unwrap();
        fs::set_permissions(home.join("tools/make"), fs::Permissions::from_mode(0o755)).unwrap();

        let command = format!("['sh', '{0}/stub.sh', '{0}', '{{prompt}}']", home.display());
        let profile = format!("[agent.claude]\ncommand = {command}\nhooks = 'none'\nprompt = '>'\nbusy = '^Working'\n");
        let settings = format!("notify = 'true'\n{}\n{profile}", swarm.read(OP, ".swarmforge/config.toml"));
        swarm.commit(OP, ".swarmforge/config.toml", &settings).ok();

        let agents = workers.iter().map(|name| (name.to_string(), Agent::new(&home, name))).collect();
        let live = Self { swarm, agents, sockets: tempfile::tempdir_in("/tmp").unwrap() };
        for agent in live.agents.values() {
            agent.mind().reaction = reaction.into();
        }
        live
    }

    /// Runs lines as the operator, with tmux on the test's own socket. Each must succeed.
    #[track_caller]
    pub fn operate(&self, lines: &str) -> Ran {
        self.sh(OP, &format!("set -e; export TMUX_TMPDIR={}\n{lines}", self.sockets.path().display())).ok()
    }

    /// The arguments after the prompt with which a worker's agent was last started.
    pub fn flags_of(&self, worker: &str) -> String {
        self.agent(worker).args()[1..].join(" ")
    }

    pub fn pid_of(&self, worker: &str) -> String {
        self.agent(worker).pid()
    }
}
