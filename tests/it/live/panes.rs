//! `up`, `attach`, `restart` and `down`, and what each client is started with.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Live;
use super::agent::{Agent, STUB};
use crate::fixture::{OP, Swarm, available, eventually};

#[test]
fn each_agent_starts_in_its_worktree_with_its_prompt_arguments_and_environment() {
    let settings = "[role.b]\nargs = ['--model', 'big; one', '{prompt}']\nenv = { COLOUR = \"it's $green\" }";
    let Some(live) = Live::cast(Swarm::repo(), settings) else { return };
    fs::write(live.home().join(".tmux.conf"), "set -g status-left USERS-OWN\n").unwrap();
    live.write(OP, "swarmforge/roles/b.prompt", "Mind the `$(quotes)` and {role}.\n");
    assert_eq!(live.role("b")["state"], "idle", "a role that was never started is not dead");
    live.up().ok().prints("b (scripted): ").prints("unguarded").prints("The daemon is running.");
    live.shows("b", ">");

    let args = live.agent("b").args();
    assert!(args[0].contains("Mind the `$(quotes)` and {role}.") && args[0].contains("# How this team works"));
    assert_eq!(args[1..], ["--model", "big; one", "{prompt}"]);
    let seen = live.agent("b").shell("echo \"$SWARMFORGE_ROLE $COLOUR $PWD\"; ready_for_next.sh").stdout;
    assert_eq!(String::from_utf8_lossy(&seen), format!("b it's $green {}\nNO_TASK\n", live.dir("b").display()));

    assert_eq!(live.tmux("list-windows -F '#W'"), "a\nb\n");
    assert!(!live.tmux("show-options -g status-left").contains("USERS-OWN"));
    live.ctl("task new 'job #{x}' --text Job").ok();
    let border =
        || live.tmux(&format!("display-message -p -t {} '#{{E:pane-border-format}} #{{@summary}}'", live.pane("a")));
    eventually("tmux shows the state", || border().contains("a (scripted) working: job ##{x}  1 working, 1 idle"));
    live.ctl("doctor").ok().prints("b: its pane is ready");
}

#[test]
fn one_agents_death_stops_no_other_and_up_restarts_only_it() {
    let Some(live) = Live::start("") else { return };
    live.commit("a", "work.txt", "work").ok();
    live.send("a", "b", "job").ok();
    eventually("b has merged", || live.agent("b").mind().outputs.len() == 1);
    let (head, a, daemon) = (live.head("b"), live.agent("a").pid(), live.daemon_pid());
    live.sh(OP, &format!("kill -KILL {}", live.agent("b").pid())).ok();
    live.becomes("b", "dead");
    live.alerts("dead");
    live.ctl("doctor").exits(1).prints("swarmctl restart b");
    live.let_time_pass();

    live.up().ok().prints("a (scripted): already running").lacks("b (scripted): already");
    eventually("b has started again", || live.agent("b").mind().starts == 2);
    assert!(String::from_utf8_lossy(&live.agent("b").shell("ready_for_next.sh").stdout).contains("TASK_NAME: job"));
    assert_eq!((live.head("b"), live.agent("a").pid(), live.daemon_pid()), (head, a, daemon));

    live.ctl("restart B").ok();
    eventually("b has started a third time", || live.agent("b").mind().starts == 3);
    live.tmux(&format!("kill-pane -t {}", live.pane("b")));
    live.becomes("b", "dead");
    live.ctl("restart b").ok();
    live.becomes("b", "working");
}

#[test]
fn down_stops_everything_and_up_carries_on() {
    let Some(live) = Live::start("") else { return };
    live.note("a", "b", "hello").ok();
    live.claims("b");
    live.shows("b", "ok");
    live.done("b").ok();
    assert!(live.read(OP, ".swarmforge/sessions/b/pane.txt").contains("You have new handoff mail"));
    live.ctl("attach b").exits(1).warns("needs a terminal");

    live.ctl("down").ok().prints("Stopped");
    eventually("the agent has ended", || {
        live.sh(OP, &format!("ps -o stat= -p {} | grep -v Z", live.agent("b").pid())).out.is_empty()
    });
    assert!(live.attention().is_empty() && live.status()["daemon"]["running"] == false);
    live.ctl("down").ok().prints("not running");
    live.ctl("attach").exits(1).warns("swarmctl up");
    live.ctl("restart b").exits(1).warns("swarmctl up");

    live.note("a", "b", "while it was down").ok().lacks("daemon");
    live.up().ok();
    live.claims("b");
    live.ctl("uninstall").ok().prints("Stopped the swarm");
    assert_eq!(live.status()["daemon"]["running"], false);
}

#[test]
fn attach_shows_the_roles_pane_even_from_inside_another_tmux() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().transcript.push("this is b".into());
    let outer = format!("tmux -u -f /dev/null -S {}/outer", live.sockets.path().display());
    live.sh(OP, &format!("{outer} new-session -d -x 120 -y 30 'swarmctl attach b'")).ok();
    let shows = |text: &str| eventually(text, || live.sh(OP, &format!("{outer} capture-pane -p")).out.contains(text));
    ["this is b", "b (scripted) idle", "2 idle"].into_iter().for_each(shows);
    assert!(!live.sh(OP, &format!("{outer} capture-pane -p")).out.contains("dead"));
    live.tmux(&format!("split-window -t {} 'swarmctl attach a'", live.pane("b")));
    shows("a (scripted) idle");
    assert_eq!(live.tmux("list-clients").lines().count(), 1, "inside the swarm it only turns to the pane");
    live.kill_daemon();
    shows("handoffd is dead");
}

#[test]
fn a_long_path_with_odd_characters_works_and_a_copy_is_another_swarm() {
    let Some(live) =
        Live::cast(Swarm::folder(&format!("it's #{{a}} é;/{}", "long".repeat(50))).seeded("git init -q"), "")
    else {
        return;
    };
    let deep = live.home().join("tmp".repeat(60));
    fs::create_dir(&deep).unwrap();
    live.sh(OP, &format!("TMUX_TMPDIR={0} TMPDIR={0} swarmctl up --detach", deep.display())).ok();
    assert!(live.read(OP, ".swarmforge/tmux-socket").len() <= 104);
    live.note("a", "b", "hello").ok();
    live.claims("b");
    live.sh(OP, "mkdir -p ~/copy/.swarmforge && cp roles.tsv ~/copy && cp .swarmforge/tmux-socket ~/copy/.swarmforge && cd ~/copy && swarmctl down").ok().prints("not running");
    assert_eq!(live.role("b")["state"], "working");
}

#[test]
fn a_client_that_is_missing_or_exits_is_named_and_the_rest_start() {
    if !available("tmux") {
        return;
    }
    let settings = "[agent.quits]\ncommand = ['sh', '-c', 'echo no such flag; sleep 1; exit 3']\n\
        [agent.odd]\ncommand = ['sh', '-c', 'printf \"ask: \"; sleep 900']";
    let live = Live::new(Swarm::repo(), &["a no-such-client", "b quits", "c odd"], settings);
    let ran = live
        .up()
        .exits(1)
        .warns("'no-such-client' is not installed")
        .warns("exited with status 3")
        .warns("no such flag");
    ran.prints("c (odd): started, but its input box is not recognised");
    assert_eq!(["a", "b", "c"].map(|role| live.role(role)["state"].clone()), ["idle", "dead", "idle"]);
    live.ctl("doctor").exits(1).prints("[agent.odd]");
}

#[test]
fn every_exit_status_is_reported_and_a_kill_is_told_from_an_exit() {
    if !available("tmux") {
        return;
    }
    let settings = "[agent.quits]\ncommand = ['sh', '-c', 'sleep 1; exit 3']\n\
        [agent.killed]\ncommand = ['sh', '-c', 'sleep 1; kill -9 $$']";
    let live = Live::new(Swarm::repo(), &["a killed", "b quits", "c quits", "d quits", "e quits"], settings);
    let said = live.up().exits(1).warns("a (killed) is dead: its agent was killed").err;
    assert_eq!(said.matches("exited with status 3").count(), 4, "{said}");
}

#[test]
fn the_end_of_a_long_complaint_is_kept_though_tmux_is_behind() {
    let Some(live) = Live::start("") else { return };
    live.sh(OP, "mkfifo ~/go").ok();
    live.write(OP, "../home/stub.sh", "printf '> '; read try < ~/go; seq 1500; echo \"gave up in try $try\"; exit 1");
    let server = live.tmux("display-message -p '#{pid}'");
    let server = server.trim();
    let is_kept = |attempt: &u32| {
        live.ctl("restart a").ok();
        live.sh(OP, &format!("kill -STOP {server}; echo {attempt} > ~/go; sleep 0.2; kill -CONT {server}")).ok();
        live.becomes("a", "dead");
        live.ctl("attention --json").out.contains(&format!("gave up in try {attempt}"))
    };
    // Left to itself, tmux loses most of these. What is still on its way through the kernel is lost about once in 100.
    let kept = (1..=8).filter(is_kept).count();
    assert!(kept >= 6, "{kept} of 8");
}

/// Scripted agents that answer to these names, so that the built-in profiles apply.
pub fn posing_as(names: &[&str], settings: &str) -> Option<Live> {
    available("tmux").then_some(())?;
    let rows: Vec<_> = names.iter().map(|name| format!("{name} {name}")).collect();
    let mut live = Live::new(Swarm::repo(), &Vec::from_iter(rows.iter().map(String::as_str)), settings);
    for name in names {
        let program = live.root.join(".swarmforge/bin").join(name);
        let hook = format!("echo '{{\"hook_event_name\":\"SessionStart\"}}' | swarm_hook {name} > /dev/null");
        fs::write(&program, format!("#!/bin/sh\n{hook}\nset -- \"$HOME\" \"$@\"\n{STUB}")).unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        live.agents.insert(name.to_string(), Agent::new(&live.home(), name));
        live.agent(name).mind().dialog = *name != "aider";
        live.agent(name).mind().transcript = vec![" enter to confirm".into()];
    }
    Some(live)
}

#[test]
fn the_known_clients_get_hooks_permissions_and_grants() {
    let settings = "[role.claude]\npermissions = 'unattended'\n[role.gemini]\nargs = ['--yolo']";
    let Some(live) = posing_as(&["claude", "codex", "gemini"], settings) else { return };
    live.up().ok().prints("codex (codex): at a dialog");
    let line = |role| {
        live.steady(
            &live.agent(role).args().into_iter().filter(|arg| !arg.contains('\n')).collect::<Vec<_>>().join(" "),
        )
    };
    assert_eq!(
        line("claude"),
        "--permission-mode bypassPermissions --add-dir ROOT/.swarmforge --settings ROOT/.swarmforge/sessions/claude/claude.json"
    );
    assert!(
        line("codex").starts_with(
            "--no-daemon --sandbox workspace-write --ask-for-approval on-request --add-dir ROOT/.git/worktrees/codex \
         --add-dir ROOT/.git --add-dir ROOT/.swarmforge -c hooks.PreCompact="
        ),
        "{}",
        line("codex")
    );
    assert!(
        line("gemini").starts_with("--prompt-interactive --policy ") && line("gemini").ends_with("/policies --yolo")
    );
    assert!(live.read("gemini", ".gemini/settings.json").contains("swarm_hook gemini"));
    assert_eq!(live.git("gemini", "status --porcelain"), "");
    assert_eq!(live.role("codex")["pane"]["guarded"], true);
    live.ctl("down").ok();
    assert!(!live.has("gemini", ".gemini"));
    assert!([".claude", ".claude.json", ".codex", ".gemini"].iter().all(|name| !live.home().join(name).exists()));
}

#[test]
fn a_permission_flag_of_the_users_displaces_only_its_counterpart() {
    let Some(live) = posing_as(&["codex"], "") else { return };
    for (args, expected) in [
        ("'-a', 'never'", "--sandbox workspace-write --add-dir"),
        ("'--sandbox=danger-full-access'", "--ask-for-approval on-request --add-dir"),
        ("'-s', 'read-only'", "--ask-for-approval on-request -c"),
        ("'-c', 'sandbox_mode=\"read-only\"'", "--ask-for-approval on-request -c"),
        ("'--yolo'", "--add-dir"),
    ] {
        live.settings(&format!("[role.codex]\nargs = [{args}]"));
        live.up().ok();
        let given = live.agent("codex").args()[2..].join(" ");
        assert!(given.starts_with(expected), "{args}: {given}");
        live.ctl("down").ok();
    }
}

#[test]
fn what_a_client_gets_or_makes_in_its_worktree_is_never_staged() {
    let Some(live) = posing_as(&["claude", "gemini"], "") else { return };
    live.commit("gemini", ".gemini/.gitignore", "cache/\n").ok();
    live.up().ok();
    live.git("claude", "worktree add -q .claude/worktrees/helper");
    assert!(live.has("gemini", ".gemini/settings.json"));
    assert_eq!(["claude", "gemini"].map(|role| live.git(role, "status --porcelain")), ["", ""]);
}

#[test]
fn an_unknown_client_is_woken_only_once_its_screen_stands_still() {
    let Some(live) = posing_as(&["aider"], "") else { return };
    live.agent("aider").mind().spinning = true;
    live.up().ok().prints("unguarded");
    live.ctl("task new job --text Job").ok();
    live.logs("deferred aider: its pane shows a running turn");
    assert!(live.agent("aider").mind().bytes.is_empty());
    live.agent("aider").mind().spinning = false;
    live.claims("aider");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn every_demo_plays_in_panes() {
    if !available("tmux") {
        return;
    }
    let endings = [
        ("four", "Landed greet-by-name"),
        ("hierarchy", "Landed fix-greeting"),
        ("team", "Landed add-shout"),
        ("phases", "Landed "),
    ];
    for (pack, ending) in endings {
        let (place, sockets) = (Swarm::folder("anywhere"), tempfile::tempdir_in("/tmp").unwrap());
        let line = format!("TMPDIR=$PWD TMUX_TMPDIR={} swarmctl demo --tmux --pack {pack}", sockets.path().display());
        place.sh(OP, &line).ok().prints(ending).prints("The daemon woke an agent").lacks("pane 0 times");
        assert_eq!(place.sh(OP, &format!("ls -A; find {} -type s", sockets.path().display())).out, "");
    }
}

#[test]
fn a_socket_that_is_denied_is_not_taken_for_a_dead_swarm() {
    let is_root = rustix::process::geteuid().is_root();
    let Some(live) = Live::start("").filter(|_| !is_root || available("setpriv")) else { return };
    let socket = live.read(OP, ".swarmforge/tmux-socket");
    // The file's mode stands in for a sandbox. It binds root only without this capability.
    let bound = if is_root { "setpriv --bounding-set -dac_override" } else { "" };
    let confined = |line: &str| {
        live.sh("a", &format!("chmod 0 {0}; {bound} {line}; code=$?; chmod 600 {0}; exit $code", socket.trim()))
    };
    confined("swarmctl attach").exits(1).warns("is denied").lacks("not running");
    confined("swarmctl status").ok().lacks("dead");
    live.write("a", "tmp/draft", "type: note\nto: b\nmessage: hello\n");
    confined("swarm_handoff tmp/draft").ok();
    live.claims("b");
}

/// The variables are those with which Gemini CLI runs every shell command.
#[test]
fn a_client_that_switches_git_hooks_off_still_runs_those_of_its_worktree_and_no_others() {
    let swarm = Swarm::folder("l'été [1]").seeded("git init -q");
    let Some(live) = Live::cast(swarm, "role.a.writes = ['docs/']") else { return };
    live.settings(&(live.read(OP, ".swarmforge/config.toml") + "env.GIT_CONFIG_PARAMETERS = '{git_hooks}'\n"));
    live.up().ok();
    let in_shell = |line: &str| {
        let exports = r#"eval "$(grep ^export ../../.swarmforge/sessions/a/start.sh)""#;
        let off = "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=";
        live.sh("a", &format!("{exports}; {off}; {line}"))
    };
    in_shell("echo x > README.md && git commit -qam Stray").blocked("writes");
    assert_eq!(in_shell("git init -q ~/other && git -C ~/other config core.hooksPath").ok().out, "\n");
}
