//! The docs, checked against the programs.

use std::path::Path;

use crate::fixture::{OP, Swarm, available, eventually};
use crate::live::Live;
use crate::live::stand_ins::WORK;

const PROGRAMS: [&str; 8] = [
    "swarmctl",
    "swarm_handoff",
    "ready_for_next",
    "merge_and_process",
    "done_with_current",
    "pack_dashboard_request",
    "handoffd",
    "swarm_hook",
];

fn doc(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap_or_default()
}

fn describe(place: &Swarm, command: &str, page: &mut String) {
    let help = place.sh(OP, &format!("COLUMNS=100 {command} --help")).ok().all();
    assert!(
        help.contains("Examples:") || command.starts_with("pack_dashboard_request "),
        "`{command} --help` has no example"
    );
    let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
    *page += &format!(
        "\n{} {command}\n\n```text\n{}\n```\n",
        if command.contains(' ') { "###" } else { "##" },
        lines.join("\n")
    );
    let is_list = |part: &&str| {
        part.starts_with("Commands:")
            || (command == "swarmctl" && !part.starts_with("Options:") && !part.starts_with("Examples:"))
    };
    let lists = help.split("\n\n").filter(is_list);
    let rows = lists.flat_map(str::lines).filter(|line| line.starts_with("  ") && !line.starts_with("   "));
    for name in rows.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        describe(place, &format!("{command} {name}"), page);
    }
}

#[test]
fn the_command_reference_is_the_programs_own_help() {
    let mut page = "# Commands\n\nThis page is the programs' own `--help`. To write it anew: `UPDATE_DOCS=1 cargo test --test it manual`.\n".to_owned();
    let place = Swarm::folder("anywhere");
    for program in PROGRAMS {
        describe(&place, program, &mut page);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md"), &page).unwrap();
    }
    assert!(
        doc("docs/commands.md") == page,
        "docs/commands.md is out of date; run: UPDATE_DOCS=1 cargo test --test it manual"
    );
}

#[test]
fn the_help_has_every_command_in_one_group() {
    let place = Swarm::folder("anywhere");
    let completions = place.ctl("completions fish").ok().out;
    let offered =
        completions.lines().filter_map(|line| line.split_once("needs_command\" -f -a \"")?.1.split('"').next());
    let commands: Vec<_> = offered.filter(|name| *name != "help").collect();
    assert!(commands.contains(&"prune"), "{completions}");
    let help = place.ctl("--help").ok().prints("Give it work, and land the results:\n  task ").out;
    for name in commands {
        assert_eq!(help.matches(&format!("\n  {name} ")).count(), 1, "{name} in\n{help}");
    }
}

#[test]
fn the_rules_page_has_every_rule() {
    let listed = Swarm::abc("").ctl("allow a nonsense --reason x").exits(1).err;
    let liftable = listed.split("one of: ").nth(1).unwrap().trim_end().trim_end_matches('.').split(", ");
    for rule in liftable.chain(["runtime-state", "conflict-markers", "unmerged", "settings"]) {
        assert!(doc("docs/rules.md").contains(&format!("\n| `{rule}` |")), "{rule}");
    }
}

#[test]
fn every_example_in_the_default_settings_is_valid() {
    let swarm = Swarm::pack("four");
    let is_setting = regex::Regex::new(r"^# (\[|[a-z_]+ = )").unwrap();
    let settings = swarm.read(OP, ".swarmforge/config.toml");
    let switched_on: Vec<_> =
        settings.lines().map(|line| if is_setting.is_match(line) { &line[2..] } else { line }).collect();
    let role_keys = settings.lines().filter_map(|line| line.strip_prefix("#   ")).collect::<Vec<_>>().join("\n");
    swarm.settings(
        &switched_on.join("\n").replace(
            "[role.coder]\nnotes = false\ndeny_commands = [\"git push\"]",
            &format!("[role.coder]\n{role_keys}"),
        ),
    );
    assert!(
        swarm.read(OP, ".swarmforge/config.toml").contains("\norchestration_files") && swarm.attention().is_empty()
    );
}

/// The quick start's blocks of commands, and a project in which they have run as far as `swarmctl up`.
fn quick_start(readme: &str) -> (Swarm, Vec<&str>) {
    let section = readme.split("\n## ").find(|section| section.starts_with("Quick start\n")).unwrap();
    let blocks: Vec<_> = section.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let swarm = Swarm::repo();
    swarm.sh(OP, &format!("set -e\n{}", blocks[0].split("swarmctl up").next().unwrap())).ok();
    (swarm, blocks)
}

#[test]
fn the_quick_start_lands_a_task() {
    if !available("tmux") {
        return;
    }
    let readme = doc("README.md");
    let (swarm, blocks) = quick_start(&readme);
    let [set_up, approve, land] = blocks[..] else { panic!("not every block is run: {blocks:#?}") };
    let live = Live::with_stand_ins(swarm, &["specifier", "coder", "coder_2", "reviewer"], WORK);
    let before = live.head(OP);
    live.operate(&set_up[set_up.find("swarmctl up").unwrap()..]);
    eventually("the specification waits", || live.state("login") == "held");
    live.operate(approve).prints("b/login-specifier");
    eventually("the task is finished", || live.state("login") == "finished");
    live.operate(land).prints("Landed login").prints("make test");
    assert_eq!(live.subjects(&format!("{before}..")), ["Add login"]);
    assert_eq!(live.git(OP, "show --name-only --format="), "login-coder\nlogin-reviewer\nlogin-specifier");
}

/// The README's picture of `status`.
#[test]
fn the_readme_shows_real_output() {
    let readme = doc("README.md");
    let (swarm, _) = quick_start(&readme);
    swarm.next("specifier").ok().prints("TASK_NAME: login");
    swarm.send("specifier", "coder", "login").ok();
    swarm.ctl(&format!("approve {}", swarm.waiting("approval"))).ok();
    swarm.next("coder").ok();
    swarm.commit("coder", "src/login.rs", "x").ok();
    swarm.write("coder", "src/session.rs", "x");
    swarm.start("specifier", "search");
    swarm.send("specifier", "coder", "search").ok();
    let shape = |text: &str| {
        regex::Regex::new(r"\b\d+[smh]\b *").unwrap().replace_all(&swarm.steady(text), "AGE ").into_owned()
    };
    let shown =
        readme.split("$ swarmctl status\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or_default();
    let real = swarm.ctl("status").ok().out;
    assert!(shape(&real) == shape(shown), "the README should show:\n{real}");
}

#[test]
fn every_source_file_that_the_architecture_page_names_exists() {
    let page = doc("docs/architecture.md");
    let named: Vec<_> = page.split('`').filter(|word| word.starts_with("src/") || word.starts_with("tests/")).collect();
    assert!(named.len() > 10, "{named:?}");
    for path in named {
        assert!(Path::new(env!("CARGO_MANIFEST_DIR")).join(path).exists(), "{path}");
    }
}

#[test]
fn the_page_on_teams_shows_a_real_tree() {
    let swarm = Swarm::repo();
    swarm.sh(OP, "swarmctl init --pack team && git add -A && git commit -qm Swarm").ok();
    swarm.ctl("task new login --park").ok();
    swarm.splits(OP, "login", &["form", "session --after form"]);
    for line in ["new logout --after login", "new typo --route quick", "start login"] {
        swarm.ctl(&format!("task {line}")).ok();
    }
    swarm.claims("specifier", "form");
    swarm.claims("coder_2", "typo");
    let real = swarm.ctl("task list --tree").ok().out;
    assert!(doc("docs/team.md").contains(&format!("--tree\n{real}```")), "the page should show:\n{real}");
}
