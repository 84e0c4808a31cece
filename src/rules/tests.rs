//! Every rule as a table: these settings and facts, that verdict.

use std::path::Path;

use super::handoff::Course;
use super::paths::{Delegated, PathKind, Touch, has_new_markers};
use super::*;
use crate::format::message::{Route, Status};
use crate::format::roster::Roster;
use crate::format::settings::Settings;
use crate::model::globs::Globs;
use crate::model::ids::{RoleName, Task};
use crate::model::rule::{Allowance, Rule, Severity};
use crate::text;

fn role(name: &str) -> RoleName {
    RoleName::parse(name).unwrap()
}

fn globs(patterns: &[&str]) -> Globs {
    Globs::try_from(patterns.iter().map(|pattern| pattern.to_string()).collect::<Vec<_>>()).unwrap()
}

/// Judges as `name` in the chain a, b, c, d.
fn with<T>(settings: &str, name: &str, test: impl FnOnce(Judge) -> T) -> T {
    let roster = Roster::parse("role\na\nb\nc\nd\n", Path::new("/p")).unwrap();
    let settings = Settings::parse(settings, &roster).unwrap();
    let role = RoleName::parse(name).ok();
    let (gate, worktree, tasks) = (Gate::Send, "/p/w".into(), vec![Task::named("t")]);
    test(Judge {
        settings: &settings,
        roster: &roster,
        gate,
        role: role.as_ref(),
        worktree,
        tasks,
        force: None,
        allowances: &[],
    })
}

fn rules(findings: Vec<Finding>) -> String {
    text::join(findings.iter().map(|finding| finding.rule), " ")
}

#[test]
fn level_severity_force_and_allowance() {
    // Each cell: plain, forced, allowed. B blocks, F is forced, A is allowed, W warns, L logs, - is silent.
    for (level, cells) in [
        ("strict", ["BBB", "BBB", "WWW", "---"]),
        ("standard", ["BBA", "BFA", "WWW", "---"]),
        ("minimal", ["LLL", "LLL", "LLL", "---"]),
    ] {
        for (severity, expected) in ["hard", "soft", "warn", "off"].into_iter().zip(cells) {
            for (rule, expected) in [(Rule::Writes, expected), (Rule::Unmerged, "BBB"), (Rule::Settings, "BBB")] {
                let allowances =
                    [Allowance { role: role("a"), rule, task: None, paths: Globs::default(), reason: "ok".into() }];
                let found: String = with(&format!("level = '{level}'\nrules.writes = '{severity}'"), "a", |judge| {
                    [
                        judge.clone(),
                        Judge { force: Some("why"), ..judge.clone() },
                        Judge { allowances: &allowances, ..judge },
                    ]
                    .map(|judge| judge.ruling(&Finding::new(rule, "")).map_or('-', |o| format!("{o:?}").remove(0)))
                    .iter()
                    .collect()
                });
                assert_eq!(found, expected, "{rule} as {severity} at {level}");
            }
        }
    }
}

#[test]
fn default_severities() {
    let soft = |settings| {
        with(settings, "a", |judge| {
            let all = Rule::ALL.iter().map(|(rule, _)| Finding::new(*rule, ""));
            rules(all.filter(|finding| judge.severity(finding) == Severity::Soft).collect())
        })
    };
    assert_eq!(soft(""), "chain forward-required uncommitted note traceable");
    assert_eq!(soft("flow = 'hierarchy'"), "forward-required uncommitted note traceable");
}

#[test]
fn an_allowance_covers_only_its_role_task_and_paths() {
    for (name, task, paths, allowed) in [
        ("a", Some("t"), &["src/"][..], true),
        ("b", None, &[], false),
        ("a", Some("other"), &[], false),
        ("a", None, &["docs/"], false),
    ] {
        let allowances = [Allowance {
            role: role(name),
            rule: Rule::Writes,
            task: task.map(Task::named),
            paths: globs(paths),
            reason: "".into(),
        }];
        let finding = Finding::new(Rule::Writes, "").at("src/x");
        assert_eq!(
            with("", "a", |judge| Judge { allowances: &allowances, ..judge }.allowance(&finding).is_some()),
            allowed
        );
    }
}

#[test]
fn path_rules() {
    let settings = "role.a = { orchestrator = true }\nrole.b = { writes = ['docs/'] }\nrole.c = { owns = ['db/'] }\nrole.d.writes = []";
    let touch = |path: &str| Touch { path: path.into(), ..Touch::default() };
    let touched = ["lib/seen.rs".to_owned()].into();
    let delegated = [Delegated {
        task: Task::named("t"),
        to: "b".into(),
        declared: globs(&["src/", "*.md"]),
        touched,
        evidence: "".into(),
    }];
    for (name, touch, expected) in [
        ("b", touch("docs/a.md"), ""),
        ("b", touch("src/a.rs"), "writes"),
        ("b", touch("db/a.sql"), "writes owned"),
        ("b", Touch { deleted: true, ..touch("src/a.rs") }, "writes"),
        ("b", Touch { hotfix: true, ..touch("db/a.sql") }, "owned"),
        ("b", Touch { kind: PathKind::Exempt, ..touch("tmp/draft") }, ""),
        ("c", touch("db/a.sql"), ""),
        ("d", touch("README"), "writes"),
        ("a", touch("src/a.rs"), "delegated"),
        ("a", touch("lib/seen.rs"), "delegated"),
        ("a", touch("lib/other.rs"), ""),
        ("a", touch("MASTER-PLAN.md"), ""),
        ("a", Touch { judged: true, ..touch("src/a.rs") }, ""),
        ("a", Touch { hotfix: true, ..touch("src/a.rs") }, ""),
        ("c", Touch { kind: PathKind::Settings, ..touch("roles.tsv") }, "settings"),
        ("c", Touch { kind: PathKind::RuntimeState, ..touch(".swarmforge/x") }, "runtime-state"),
        ("c", Touch { kind: PathKind::RuntimeState, deleted: true, ..touch(".swarmforge/x") }, ""),
        ("operator", Touch { kind: PathKind::RuntimeState, ..touch(".swarmforge/x") }, "runtime-state"),
        ("operator", Touch { kind: PathKind::Settings, ..touch("roles.tsv") }, ""),
        ("operator", touch("db/a.sql"), ""),
    ] {
        assert_eq!(with(settings, name, |judge| rules(judge.touch(&touch, &delegated))), expected, "{name}: {touch:?}");
    }
    assert!(with("", "a", |judge| judge.foreign_worktree("/x", "b's").is_some()));
    assert!(with("", "operator", |judge| judge.foreign_worktree("/x", "b's").is_none()));
}

#[test]
fn only_new_markers_count() {
    let manual = b"<<<<<<< HEAD\nexample\n>>>>>>> other\n".to_vec();
    assert!(has_new_markers(b"a\r\n>>>>>>> 1234\r\n", &[]));
    assert!(has_new_markers(&[&manual[..], b"<<<<<<< HEAD\n"].concat(), std::slice::from_ref(&manual)));
    assert!(!has_new_markers(&manual, std::slice::from_ref(&manual)));
    assert!(!has_new_markers(b"Title\n=======\n\n>>> python\n>>>>>>>x\n", &[]));
}

#[test]
fn routes_chain_and_depth() {
    use Route::*;
    use Status::*;
    let (pipeline, hierarchy) = ("", "flow = 'hierarchy'\nmax_depth = 3");
    for (settings, sender, to, status, delegator, depth, route, expected) in [
        (pipeline, "a", "b", Pass, None, 1, Forward, ""),
        (pipeline, "a", "c", Pass, None, 1, Forward, "chain"),
        (pipeline, "a", "b,c", Pass, None, 1, Forward, "chain"),
        (pipeline, "c", "a", Pass, None, 1, Forward, "chain"),
        (pipeline, "c", "a", Partial, None, 1, Forward, "chain"),
        (pipeline, "c", "a", Fail, None, 1, Rework, ""),
        (pipeline, "c", "d", Fail, None, 1, Forward, ""),
        (pipeline, "d", "a,b", Pass, None, 1, Terminal, ""),
        (pipeline, "d", "b", Fail, None, 1, Rework, ""),
        (hierarchy, "a", "b", Pass, None, 1, Delegation, ""),
        (hierarchy, "a", "d", Pass, None, 1, Delegation, "chain"),
        (hierarchy, "c", "b", Fail, Some("b"), 3, Return, ""),
        (hierarchy, "c", "a", Pass, Some("b"), 3, Forward, "chain"),
        (hierarchy, "c", "b", Pass, None, 1, Forward, "chain"),
        (hierarchy, "b", "a,c", Pass, Some("a"), 2, Forward, "chain"),
        (hierarchy, "c", "d", Pass, Some("b"), 3, Delegation, "depth"),
    ] {
        let (to, delegator): (Vec<_>, _) = (to.split(',').map(role).collect(), delegator.map(role));
        let course = Course { sender: &role(sender), to: &to, status, delegator: delegator.as_ref(), depth };
        let found = with(settings, sender, |judge| (judge.route(&course), rules(judge.course(&course))));
        assert_eq!(found, (route, expected.into()), "{sender} to {to:?}");
    }
}

#[test]
fn loop_note_and_traceable() {
    let task = Task::named("t");
    with("lineage = ['phase', 'plan']\nrole.a.notes = false", "a", |judge| {
        assert_eq!([1, 2].map(|hops| judge.looping(&task, &role("b"), hops).is_some()), [false, true]);
        assert_eq!([true, false].map(|along| judge.note(along).is_some()), [false, true]);
        let full = ["1".to_owned(), "2".to_owned()];
        assert_eq!(
            [None, Some(&full[..1]), Some(&full[..])].map(|l| judge.traceable(&task, l).is_some()),
            [true, true, false]
        );
    });
    assert!(with("", "a", |judge| judge.note(false).is_none() && judge.traceable(&task, None).is_none()));
}

#[test]
fn denied_commands_are_found_wherever_they_run_and_nowhere_else() {
    let settings = "[role.a]\ndeny_commands = ['git push', 'sudo', 'swarm_handoff.sh']\ndeny_tools = ['Agent']";
    let denied = |line| with(settings, "a", |judge| !judge.shell_line(line).is_empty());
    for line in [
        "git push",
        "cargo test && git  push origin main",
        "true;git push|cat",
        "a\ngit push &",
        "X=1 env -u Y timeout 5 /usr/bin/git -C . -c a=b 'push'",
        "echo \"$(git push)\"",
        "echo `git push`",
        "(cd x; git push)",
        "if true; then git push; fi",
        "bash -lc 'cd x && git push'",
        "2>/dev/null git \\\n push",
        "cat <<EOF\ntext\nEOF\ngit push",
        "echo $'it\\'s'; git push",
        "bash -e <<'EOF'\ngit push\nEOF",
        "sh <<< 'git push'",
        "cat <<EOF\nit's $(git push)\nEOF",
        "function f { git push; }; f",
        "sudo ls",
        "./tmp/../swarm_handoff.sh d && git push",
    ] {
        assert!(denied(line), "{line}");
    }
    for line in [
        "git status",
        "git stash push",
        "git pushd",
        "echo git push",
        "git commit -m 'then; git push'",
        "git commit -m \"a && git push\"",
        "ls # ; git push",
        "git commit -m \"$(cat <<'EOF'\ngit push (isn't) run\nEOF\n)\"",
        "cat <<'EOF'\n$(git push) `git push`\nEOF",
        "cat <<EOF\ngit push \\$(git push)\nEOF",
        "sh ./read-notes <<EOF\ngit push\nEOF",
        "swarm_handoff.sh ./tmp/draft",
        "'",
    ] {
        assert!(!denied(line), "{line}");
    }
    assert!(!denied(&"$(".repeat(100_000)));
    assert_eq!(
        with(settings, "a", |judge| ["Agent", "Edit"].map(|tool| judge.tool(tool, None).is_some())),
        [true, false]
    );
    let lines = ["ready_for_next.sh && done_with_current", "ready_for_next.sh; ls", ""];
    let settings = "role.a.deny_tools = ['Bash']";
    assert_eq!(
        with(settings, "a", |judge| lines.map(|line| judge.tool("Bash", Some(line)).is_some())),
        [false, true, true]
    );
}
