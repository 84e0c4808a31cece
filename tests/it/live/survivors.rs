//! One agent in each worktree, and none once the swarm is down.

use std::fs;

use super::Live;
use super::agent::STUB;
use crate::fixture::{OP, Swarm, eventually};

impl Live {
    fn runs(&self, pid: &str) -> bool {
        !self.sh(OP, &format!("ps -o stat= -p {pid} | grep -v Z")).out.is_empty()
    }

    /// Started and ready, with agents that ignore a hang-up and first run this.
    fn stubborn(first: &str) -> Option<Self> {
        let live = Self::cast(Swarm::repo(), "")?;
        fs::write(live.home().join("stub.sh"), format!("trap '' HUP\n{first}\n{STUB}").replace("900", "120")).unwrap();
        live.up().ok();
        live.shows("b", ">");
        Some(live)
    }

    fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.home().join(name)).unwrap().trim().to_owned()
    }
}

#[test]
#[cfg(target_os = "linux")]
fn down_ends_agents_and_their_servers_or_names_them() {
    let servers = "[ $SWARMFORGE_ROLE = b ] && { nohup sleep 120 & echo $! > ~/near; setsid sleep 121 & echo $! > ~/far; } >/dev/null 2>&1";
    let Some(live) = Live::stubborn(servers) else { return };
    let said = live.ctl("down").ok().warns("`sleep 121`");
    assert!(![live.agent("a").pid(), live.agent("b").pid(), live.noted("near")].iter().any(|pid| live.runs(pid)));
    let kill = format!("kill {}", live.noted("far"));
    said.warns(&format!("To end them: {kill}\n"));
    live.sh(OP, &kill).ok();
}

#[test]
fn a_restart_leaves_no_agent_behind() {
    let Some(live) = Live::stubborn("") else { return };
    let (a, b) = (live.agent("a").pid(), live.agent("b").pid());
    live.ctl("restart b").ok();
    assert!(live.runs(&a) && !live.runs(&b));
}

#[test]
fn up_finds_its_agents_again_after_the_socket_is_removed() {
    let Some(live) = Live::start("") else { return };
    live.sh(OP, "rm -r \"$(dirname \"$(cat .swarmforge/tmux-socket)\")\"").ok();
    live.up().ok().prints("b (scripted): already running");
    live.note("a", "b", "hello").ok();
    live.claims("b");
    assert_eq!(live.agent("b").mind().starts, 1);
}

#[test]
fn up_in_a_moved_project_ends_the_old_agents_and_in_a_copy_it_does_not() {
    let Some(mut live) = Live::start("") else { return };
    let old = live.agent("b").pid();
    live.sh(OP, "cp -r . ../copy && cd ../copy && swarmctl down").ok();
    assert!(live.runs(&old));

    let moved = live.root.with_file_name("moved");
    fs::rename(std::mem::replace(&mut live.swarm.root, moved.clone()), moved).unwrap();
    live.ctl("doctor --fix");
    live.up().ok().warns("ended the agents");
    assert!(!live.runs(&old));
    eventually("b has started again", || live.agent("b").mind().starts == 2);
    live.note("a", "b", "hello").ok();
    live.claims("b");
}

#[test]
fn a_restart_gives_the_agent_the_callers_environment() {
    let Some(live) = Live::cast(Swarm::repo(), "") else { return };
    let sockets = live.sockets.path().display();
    let first = format!("KEY=old GONE=1 VIRTUAL_ENV=$PWD/.venv TMUX_TMPDIR={sockets} swarmctl up --detach");
    live.sh(OP, &first).ok().warns("the agents inherit VIRTUAL_ENV=");
    live.sh(OP, "KEY='new \"$x\" #{y};\né' swarmctl restart b").ok().lacks("VIRTUAL_ENV");
    eventually("b has started again", || live.agent("b").mind().starts == 2);
    let seen = live.agent("b").shell("printf %s \"$KEY|$GONE|$VIRTUAL_ENV\"").stdout;
    assert_eq!(String::from_utf8_lossy(&seen), "new \"$x\" #{y};\né||");
    live.sh(OP, "grep -r 'new \"' .swarmforge").exits(1);
}

#[test]
fn up_runs_a_new_setup_and_puts_the_projects_scripts_on_path() {
    let Some(live) = Live::cast(Swarm::repo(), "") else { return };
    live.settings(&(live.read(OP, ".swarmforge/config.toml") + "[worktree]\nsetup = 'touch tmp/ready'\n"));
    let scripts = "mkdir swarmforge/scripts && cd swarmforge/scripts && echo 'echo theirs' | tee swarm_tool.sh > ready_for_next.sh";
    live.sh(OP, &format!("{scripts} && chmod +x *")).ok();
    live.write(OP, "swarmforge/constitution.prompt", "Be good.");
    live.write(OP, "swarmforge/roles/b.prompt", "Review.");
    live.up().ok();
    live.shows("b", ">");
    assert!(live.has("b", "tmp/ready") && live.agent("b").args()[0].contains("swarm_handoff.sh --next"));
    assert_eq!(live.agent("b").shell("swarm_tool.sh; ready_for_next.sh").stdout, b"theirs\nNO_TASK\n");
}

#[test]
fn down_from_a_window_of_the_swarm_ends_the_agents_too() {
    let Some(live) = Live::stubborn("") else { return };
    live.tmux("new-window 'swarmctl down'");
    eventually("the agents have ended", || !["a", "b"].iter().any(|role| live.runs(&live.agent(role).pid())));
}
