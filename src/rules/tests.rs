//! Every rule as a table: these settings and facts, that verdict.

use jiff::Timestamp;
use strum::IntoEnumIterator;

use super::judge::{Finding, Gate, Judge};
use super::paths::{Delegated, PathKind, Touch, has_new_markers};
use crate::format::team;
use crate::model::delegation::Delegation;
use crate::model::flow::{Chain, Course};
use crate::model::globs::Globs;
use crate::model::ids::{RoleName, TaskRef, UnknownFields};
use crate::model::message::{Purpose, Status};
use crate::model::rule::{Allowance, Rule, Severity};
use crate::model::task::{Stage, Task};
use crate::model::task_record::TaskRecord;
use crate::model::team::Actor;
use crate::model::transition::Transition;
use crate::text;

fn role(name: &str) -> RoleName {
    RoleName::parse(name).unwrap()
}

fn globs(patterns: &[&str]) -> Globs {
    Globs::try_from(patterns.iter().map(|pattern| pattern.to_string()).collect::<Vec<_>>()).unwrap()
}

/// Judges as `name` in the chain a, b, c, d.
fn with<T>(settings: &str, name: &str, test: impl FnOnce(Judge) -> T) -> T {
    let (settings, team) = team::for_tests("role\na\nb\nc\nd\n", settings);
    test(Judge {
        has_draft: true,
        settings: &settings,
        chain: Chain::new(settings.flow, &team),
        gate: Gate::Send,
        actor: team.worker_of(&RoleName::as_written(name)).map_or(Actor::Operator, Actor::Worker),
        worktree: "/p/w".into(),
        tasks: vec![TaskRef::named("t")],
        scopes: Vec::new(),
        force: None,
        allowances: &[],
    })
}

fn allowance(name: &str, rule: Rule) -> Allowance {
    let unknown = UnknownFields::new();
    Allowance { role: role(name), rule, task: None, paths: Globs::default(), reason: "ok".into(), unknown }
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
                let allowances = [allowance("a", rule)];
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
            let all = Rule::iter().map(|rule| Finding::new(rule, ""));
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
        let allowances =
            [Allowance { task: task.map(TaskRef::named), paths: globs(paths), ..allowance(name, Rule::Writes) }];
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
        task: TaskRef::named("t"),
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
fn chain_and_depth() {
    use Status::{Fail, Partial, Pass};
    let pipeline = "";
    let hierarchy = "flow = 'hierarchy'\nmax_depth = 3";
    // `owed` is the sender's delegator and depth.
    for (settings, sender, to, status, owed, expected) in [
        (pipeline, "a", "b", Pass, None, ""),
        (pipeline, "a", "c", Pass, None, "chain"),
        (pipeline, "a", "b,c", Pass, None, "chain"),
        (pipeline, "c", "a", Pass, None, "chain"),
        (pipeline, "c", "a", Partial, None, "chain"),
        (pipeline, "c", "a", Fail, None, ""),
        (pipeline, "c", "d", Fail, None, ""),
        (pipeline, "d", "a,b", Pass, None, ""),
        (pipeline, "d", "b", Fail, None, ""),
        (hierarchy, "a", "b", Pass, None, ""),
        (hierarchy, "a", "d", Pass, None, "chain"),
        (hierarchy, "b", "d", Pass, Some(("a", 2)), "chain"),
        (hierarchy, "c", "b", Fail, Some(("b", 3)), ""),
        (hierarchy, "c", "a", Pass, Some(("b", 3)), "chain"),
        (hierarchy, "c", "b", Pass, None, "chain"),
        (hierarchy, "b", "a,c", Pass, Some(("a", 2)), "chain"),
        (hierarchy, "c", "d", Pass, Some(("b", 3)), "depth"),
    ] {
        let to: Vec<_> = to.split(',').map(role).collect();
        let owed = owed.map(|(from, depth)| Delegation::for_tests(from, sender, depth));
        let found = with(settings, sender, |judge| {
            let sender = judge.chain.team.role(&role(sender)).unwrap();
            rules(judge.course(Course { sender, to: &to, status, owed: owed.as_ref(), is_approved: false }))
        });
        assert_eq!(found, expected, "{sender} to {to:?}");
    }
}

fn task_under(lineage: &[&str]) -> Task {
    let record =
        TaskRecord { lineage: lineage.iter().map(|level| level.to_string()).collect(), ..TaskRecord::default() };
    Task::restore(TaskRef::named("t"), Stage::OffBoard, None, record)
}

#[test]
fn a_third_handoff_between_the_same_roles_is_a_loop() {
    let mut task = task_under(&[]);
    for is_loop in [false, false, true] {
        assert_eq!(with("", "a", |judge| judge.looping(&task, &role("b")).is_some()), is_loop);
        let departure = Transition::Depart { from: &role("a"), to: &[role("b")], purpose: Purpose::Forward };
        task.apply(departure, Timestamp::UNIX_EPOCH).unwrap();
    }
    assert!(with("", "a", |judge| judge.looping(&task, &role("c")).is_none()));
}

#[test]
fn a_role_without_notes_may_still_write_along_a_delegation() {
    let open = [Delegation::for_tests("a", "b", 2)];
    for (settings, to, is_refused) in
        [("role.a.notes = false", "b", false), ("role.a.notes = false", "c", true), ("", "c", false)]
    {
        assert_eq!(
            with(settings, "a", |judge| judge.note(&[role(to)], &open).is_some()),
            is_refused,
            "{settings} {to}"
        );
    }
}

#[test]
fn a_task_is_traceable_with_every_level_of_the_lineage() {
    let two_levels = "lineage = ['phase', 'plan']";
    for (settings, lineage, is_refused) in
        [(two_levels, &[][..], true), (two_levels, &["1"], true), (two_levels, &["1", "2"], false), ("", &[], false)]
    {
        assert_eq!(with(settings, "a", |judge| judge.traceable(&task_under(lineage), None).is_some()), is_refused);
    }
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
