//! What people expect of a command line, and text that must stay text.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use unicode_width::UnicodeWidthStr;

use crate::fixture::{OP, Ran, Swarm, TIMEOUT, available, eventually};

const READERS: [&str; 8] =
    ["status", "attention", "queue --all", "log", "task list", "anchor list", "context", "checkpoint list"];

#[test]
fn odd_names_work_or_are_refused_and_corrupt_nothing() {
    let swarm = Swarm::with(&["a", "b"], "approve = ['a']");
    let new = |name: &str| {
        let mut command = swarm.command(OP, "swarmctl");
        command.args(["task", "new", "--", name]);
        Ran::run(name, command)
    };
    for name in ["a\tb", "a\nb", "../up", "a/b", "-rf", ".hidden", "\x1b[31m", " ", &"x".repeat(81)] {
        new(name).exits(2).warns("Next: ").lacks("\x1b");
    }
    assert!(!swarm.has(OP, ".swarmforge/board"));
    for name in ["two words", "it's \"quoted\"", "日本語のタスク", "a,b..c~^:?*[", "$(touch pwned)"] {
        new(name).ok();
        new(&name.to_uppercase()).exits(1).warns("Duplicate");
        swarm.next("a").ok().prints(&format!("TASK_NAME: {name}\n"));
        for decision in ["retry", "approve"] {
            swarm.sh("a", "git add -A && git commit -q --allow-empty -m Work").ok();
            swarm.send("a", "b", name).ok();
            swarm.ctl(&format!("{decision} {}", swarm.waiting("approval"))).ok();
        }
        swarm.next("b").ok();
        swarm.sh("b", "done_with_current --force dropped").ok();
        assert_eq!(swarm.lane(name), "b");
        swarm.sh(OP, &swarm.ctl("status").commands("swarmctl task cancel")[0]).ok();
        swarm.dismiss_leftovers();
    }
    assert!(swarm.read(OP, ".swarmforge/board/tasks.tsv").is_empty() && !swarm.has(OP, "pwned"));
    swarm.git(OP, "fsck --no-dangling");
}

#[test]
fn escapes_from_agents_and_operators_never_reach_the_terminal() {
    let swarm = Swarm::with(&["a", "b"], "approve = ['a']\nrole.b.writes = []");
    let evil = "evil\x1b]0;title\x07\u{9b}2J\rtext";
    let script = "swarmctl task new t --text \"$E\"; swarmctl anchor add --priority high \"$E\"; swarmctl say \"$E\"; ready_for_next; \
                  echo \"$E\" > \"$E\"; git add -A; git commit -qm \"$E\"; echo \"$E\" > tmp/q; pack_dashboard_request clarify tmp/q; \
                  printf 'type: git_handoff\\nto: b\\n' > tmp/d; swarm_handoff tmp/d --brief tmp/q --status partial --reason \"$E\"; \
                  swarmctl show 50_2 ; swarmctl show \"$(ls ../../.swarmforge/handoffs/pending_approval)\"; swarmctl check --role b \"../b/$E\"; \
                  swarmctl \"$E\"; swarmctl show \"$E\"; swarmctl pause \"$E\"; swarm_handoff \"$E\"";
    let readers = READERS.map(|reader| format!("; swarmctl {reader}; swarmctl {reader} --json")).concat();
    let mut shell = swarm.command("a", "sh");
    shell.args(["-c", &format!("{script}{readers}")]).env("E", evil);
    let output = assert_cmd::Command::from_std(shell).timeout(TIMEOUT).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.matches("evil").count() > 20, "{text}");
    assert_eq!(text.lines().find(|line| line.contains(|c: char| c.is_control() && c != '\t')), None);
}

#[test]
fn tables_fit_80_columns() {
    let swarm = Swarm::pack("six");
    let name = "a long name with 日本語 in it, which goes on and on until it is nearly too long";
    swarm.ctl(&format!("task new '{name}' --under a-long-milestone/a-long-phase/a-long-plan")).ok();
    swarm.next("specifier").ok();
    swarm.commit("specifier", "x", "x").ok();
    swarm.send("specifier", "coder", "x").ok();
    for reader in ["status", "attention", "queue --all", "log", "task list", "doctor"] {
        let out = swarm.ctl(reader).ok().out;
        assert!(out.lines().all(|line| line.width() <= 80), "{out}");
    }
    let status = swarm.ctl("status").out;
    let column = |line: &str, cell: &str| line[..line.rfind(cell).unwrap()].width();
    let lines: Vec<_> = status.lines().collect();
    assert!(lines[1].contains('…') && column(lines[0], "QUEUED") == column(lines[1], "0"), "{status}");
}

#[test]
fn colour_shows_only_on_a_terminal_and_without_no_color() {
    if !available("tmux") {
        return;
    }
    let swarm = Swarm::abc("");
    swarm.ctl("status").ok().lacks("\x1b");
    for (variables, coloured) in [("", true), ("NO_COLOR=1", false)] {
        let tmux = |args: &str| swarm.sh(OP, &format!("tmux -f /dev/null -S $HOME/{coloured} {args}")).ok().out;
        tmux(&format!("new-session -d -x 80 -y 24 '{variables} swarmctl status --watch'"));
        eventually("status is drawn", || tmux("capture-pane -p").contains("0 tasks under way"));
        swarm.ctl(&format!("task new {coloured}")).ok();
        eventually("status follows", || tmux("capture-pane -p").contains("1 task under way"));
        let screen = tmux("capture-pane -p -e");
        tmux("kill-server");
        assert_eq!(screen.contains('\x1b'), coloured, "{screen}");
        swarm.ctl(&format!("task cancel {coloured}")).ok();
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let swarm = Swarm::abc("");
    for args in [&["log", "--follow"][..], &["status", "--watch"], &["completions", "zsh"], &["--help"]] {
        let mut child =
            swarm.command(OP, "swarmctl").args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn log_follow_prints_what_happens_next() {
    let swarm = Swarm::abc("");
    let mut child =
        swarm.command(OP, "swarmctl").args(["log", "--follow", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("initialised"));
    swarm.ctl("task new t").ok();
    assert!(lines.next().unwrap().unwrap().contains("created"));
    drop(lines);
    assert!(child.wait().unwrap().success());
}

#[test]
fn near_misses_completions_and_man_pages() {
    let swarm = Swarm::folder("anywhere");
    swarm.ctl("stauts").exits(2).warns("status");
    swarm.sh(OP, "bash -c 'source <(swarmctl completions bash); COMP_WORDS=(swarmctl app); COMP_CWORD=1; _swarmctl swarmctl app swarmctl; echo $COMPREPLY'").ok().prints("approve");
    swarm.ctl("man pages").ok();
    assert!(swarm.read(OP, "pages/swarmctl-task-new.1").contains("lineage") && swarm.has(OP, "pages/ready_for_next.1"));
}
