//! Every refusal's advice leads out when it is run exactly as printed, and does no more than it says.

use super::{Bystanders, KINDS, both, variants};
use crate::fixture::{OP, Ran, Swarm};

const SEND: &str = "swarm_handoff --next";
const COMMIT: &str = "git commit -q --allow-empty -m Work";
const SNEAK: &str = "git add -A && git -c core.hooksPath=/dev/null commit -qm Sneak";
const HIERARCHY: &str = "flow = 'hierarchy'\n[role.a]\norchestrator = true\n";

/// What somebody does with a refusal.
enum Step {
    /// Runs each printed line that starts so.
    Lines(&'static str),
    /// Runs the command in backquotes that holds this.
    Quoted(&'static str),
    /// Does by hand what these printed words ask for.
    Told(&'static str, &'static str),
}
use Step::{Lines, Quoted, Told};

/// The role a holds the task t, has committed `own.txt`, and has an unsaved draft.
struct Case {
    /// The rule, or other words of the refusal.
    refusal: &'static str,
    settings: &'static str,
    /// What a does first. `SNEAK` stands for a commit that no hook sees.
    mistake: &'static str,
    refused: &'static str,
    way_out: &'static [Step],
    /// What a can do afterwards, if that is not the refused command.
    then: Option<&'static str>,
}

const fn case(refusal: &'static str, mistake: &'static str, refused: &'static str, way_out: &'static [Step]) -> Case {
    Case { refusal, settings: "", mistake, refused, way_out, then: None }
}

impl Case {
    const fn under(self, settings: &'static str) -> Self {
        Self { settings, ..self }
    }

    const fn then(self, line: &'static str) -> Self {
        Self { then: Some(line), ..self }
    }
}

const GIT: &[Step] = &[Lines("git ")];
const CONFLICT: &str = "git checkout -qb side && echo 1 > f && git add f && git commit -qm One && git checkout -q - \
                        && echo 2 > f && git add f && git commit -qm Two && ! git merge side";
const PUSH: &str = r#"echo '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git push"}}' | swarm_hook claude"#;

const CASES: &[Case] = &[
    case("runtime-state", "echo x > .swarmforge/x && git add -f .swarmforge/x", COMMIT, GIT),
    case("runtime-state", "echo x > .swarmforge/x && git add -f .swarmforge/x && SNEAK", SEND, GIT),
    case("settings", "echo d >> roles.tsv && git add roles.tsv", COMMIT, GIT),
    case("writes", "echo x > README.md && echo y > 'a [b].c' && SNEAK", SEND, GIT)
        .under("role.a.writes = ['*.txt', 'tasks/']\n"),
    case("owned", "git rm -q README.md", COMMIT, GIT).under("role.b.owns = ['README.md']\n"),
    case("uncommitted", "echo x >> own.txt", SEND, GIT),
    case(
        "conflict-markers",
        CONFLICT,
        "git commit -qa --no-edit",
        &[Told("Edit each one until", "echo 3 > f && git add f")],
    ),
    case("is under way", CONFLICT, SEND, &[Quoted("--abort")]),
    case("is under way", "! git rebase --exec false HEAD~1", SEND, &[Quoted("--continue")]),
    case("foreign-worktree", "true", "swarmctl check ../b/README.md", &[Told("Make the change under", "true")])
        .then("swarmctl check README.md"),
    case("denied", "true", PUSH, &[Told("Commits reach the others through swarm_handoff.sh", "true")])
        .under("role.a.deny_commands = ['git push']\n")
        .then(SEND),
    case(
        "delegated",
        "swarm_handoff --next && handoffd --once",
        "swarmctl check src/lib.rs",
        &[Quoted("swarmctl recall")],
    )
    .under(HIERARCHY),
    case("chain", "true", "swarm_handoff --to c", &[Told("Send it again with --to b", "true")])
        .then("swarm_handoff --to b"),
    case(
        "depth",
        "true",
        "swarm_handoff --to b",
        &[Told("Do the work yourself, then run done_with_current.sh", "true")],
    )
    .under("flow = 'hierarchy'\nmax_depth = 1\n")
    .then("done_with_current.sh"),
    case(
        "note",
        r"printf 'type: note\nto: b\nmessage: hi\n' > tmp/n",
        "swarm_handoff tmp/n",
        &[Told("--brief FILE", "true")],
    )
    .under("role.a.notes = false\n")
    .then("swarm_handoff --next --brief tmp/unsaved"),
    case(
        "scope",
        "swarm_handoff --next --scope src/ && cd ../b && ready_for_next && echo x > out && SNEAK",
        "cd ../b && swarm_handoff --to a",
        GIT,
    )
    .under("flow = 'hierarchy'\nrules.scope = 'hard'\n"),
    case(
        "evidence",
        "swarm_handoff --next && cd ../b && ready_for_next",
        "cd ../b && swarm_handoff --to a",
        &[Told("Commit the work", "cd ../b && touch w && git add w && git commit -qm Work")],
    )
    .under("flow = 'hierarchy'\nrules.evidence = 'soft'\n"),
    case("traceable", "true", SEND, &[Lines("swarmctl task new")]).under("lineage = ['epic']\n"),
    case("traceable", "true", SEND, &[Lines("swarmctl task set")]).under("lineage = ['epic']\n"),
    case(
        "check",
        "true",
        SEND,
        &[Told("Fix it and commit", "touch fix && git add fix && git commit -qm Fix"), Quoted("verify")],
    )
    .under("[[check]]\nname = 'my tests'\nrun = 'test -f fix'\n"),
    case("require", "true", SEND, &[Lines("swarmctl verify")])
        .under("[[check]]\nname = 'lint'\nrun = 'true'\nroles = []\n[[require]]\nbefore = 'send'\npassed = 'lint'\n"),
    case(
        "a draft must lie under",
        r"printf 'type: git_handoff\nto: b\ntask: t\n' > ~/d",
        "swarm_handoff ~/d",
        &[Lines("mkdir")],
    )
    .then("! test -e ~/d && ready_for_next | grep NO_TASK"),
];

impl Case {
    fn provoke(&self, kind: &str) -> (Swarm, Bystanders, Ran) {
        let swarm = Swarm::abc(&format!("{kind}{}", self.settings));
        swarm.start("a", "t");
        swarm.commit("a", "own.txt", "own").ok();
        swarm.write("a", "tmp/unsaved", "a draft");
        swarm.sh("a", &self.mistake.replace("SNEAK", SNEAK)).ok();
        let bystanders = Bystanders::of(&swarm);
        let refusal = swarm.sh("a", self.refused).warns(self.refusal);
        assert_ne!(refusal.code, Some(0), "{refusal:#?}");
        (swarm, bystanders, refusal)
    }
}

#[track_caller]
fn take(step: &Step, swarm: &Swarm, refusal: &Ran) {
    let lines = match step {
        Lines(start) => {
            // A command stands on a line of its own, or after the colon that ends its sentence.
            let ends = refusal.err.lines().map(|line| {
                line.trim()
                    .rsplit_once(&format!(": {start}"))
                    .map_or(line.trim().to_owned(), |(_, rest)| format!("{start}{rest}"))
            });
            ends.filter(|line| line.starts_with(start)).collect()
        }
        Quoted(words) => vec![refusal.quoted(words)],
        Told(words, by_hand) => {
            refusal.clone().warns(words);
            vec![by_hand.to_string()]
        }
    };
    assert!(!lines.is_empty(), "{refusal:#?}");
    for line in lines {
        swarm.sh("a", &line).ok();
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_first_advice_of_each_refusal_leads_out() {
    for (case, kind) in CASES.iter().flat_map(|case| KINDS.map(|kind| (case, kind))) {
        let (swarm, bystanders, refusal) = case.provoke(kind);
        for step in case.way_out {
            take(step, &swarm, &refusal);
        }
        swarm.sh("a", case.then.unwrap_or(case.refused)).ok();
        bystanders.assert_untouched(&swarm, case.refusal);
        assert_eq!(swarm.read("a", "tmp/unsaved"), "a draft");
        assert!(swarm.git("a", "show HEAD:own.txt").starts_with("own"));
        assert!(swarm.status()["allowances"].as_array().unwrap().is_empty());
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_allowance_that_a_refusal_prints_leads_out_for_that_rule_role_and_task() {
    let mut tried = 0;
    for (case, kind) in CASES.iter().zip(KINDS.into_iter().cycle()) {
        let (swarm, bystanders, refusal) = case.provoke(kind);
        if !refusal.err.contains("swarmctl allow") {
            continue;
        }
        swarm.sh(OP, &refusal.quoted("swarmctl allow")).ok();
        let allowances = swarm.status()["allowances"].clone();
        let [allowance] = allowances.as_array().unwrap().as_slice() else { panic!("{allowances}") };
        let role = if case.refused.starts_with("cd ../b") { "b" } else { "a" };
        assert!(allowance["rule"] == case.refusal && allowance["role"] == role, "{allowance}");
        assert_eq!(allowance["task"]["name"], "t", "{allowance}");
        swarm.sh("a", case.refused).ok();
        bystanders.assert_untouched(&swarm, case.refusal);
        tried += 1;
    }
    assert_eq!(tried, 15);
}

#[test]
fn each_rule_has_a_case() {
    // A loop is held for the operator, and the other two need mail.
    let elsewhere = ["loop", "unmerged", "forward-required"];
    let mut rules = variants(include_str!("../../../src/model/rule.rs"), "-");
    rules.retain(|rule| !elsewhere.contains(&rule.as_str()) && CASES.iter().all(|case| case.refusal != rule));
    assert!(rules.is_empty(), "{rules:?}");
}

#[test]
fn the_advice_about_mail_that_is_not_merged_or_not_handed_on_leads_out() {
    for swarm in both("") {
        swarm.start("a", "t");
        swarm.commit("a", "README.md", "a's").ok();
        let refusal = swarm.done("a").blocked("forward-required");
        let send = if swarm.has_task_branches() {
            refusal.commands("swarm_handoff.sh").remove(0)
        } else {
            let draft = ["type: ", "to: ", "priority: ", "task: "].map(|start| refusal.commands(start).remove(0));
            swarm.write("a", "tmp/handoff.txt", draft.join("\n"));
            refusal.quoted("swarm_handoff.sh")
        };
        swarm.sh("a", &send).ok();

        swarm.claims("b", "t");
        swarm.sh("b", "git reset -q --hard HEAD~1 && echo mine > README.md && echo kept >> src/lib.rs").ok();
        swarm.hand_on("b").blocked("unmerged").warns("Next: Run ready_for_next.sh");
        swarm.follow("b", &swarm.next("b").exits(1).warns("MERGE_BLOCKED"));
        swarm.claims("b", "t");
        swarm.follow("b", &swarm.hand_on("b").blocked("uncommitted"));
        swarm.finish_and_land();
        assert!(swarm.read(OP, "README.md") == "a's" && swarm.read(OP, "src/lib.rs").ends_with("kept\n"));
    }
}

#[test]
fn one_command_puts_back_any_number_of_paths_with_any_name() {
    let many = r#"mkdir many && for n in $(seq 1600); do echo x > "many/$(printf %0100d $n)"; done"#;
    let odd = r#"for name in 'caf\351' 'two\nlines' '*' '\033[1m' ':(top)x'; do echo x > "./$(printf "$name")"; done"#;
    for swarm in both("[role.a]\nwrites = ['docs/', 'tasks/']") {
        swarm.start("a", "t");
        for files in [many, odd] {
            swarm.sh("a", &format!("echo more >> docs/guide.md && {files} && {SNEAK}")).ok();
            let block = swarm.hand_on("a").blocked("writes");
            assert_eq!(block.commands("git ").len(), 2, "one to restore, and one to commit");
            swarm.follow("a", &block);
            assert_eq!(swarm.git("a", "diff --name-only main -- . ':!tasks' ':!swarmforge'"), "docs/guide.md");
        }
        swarm.land_from_a("t");
        assert_eq!(swarm.read(OP, "docs/guide.md"), "guide\nmore\nmore\n");
    }
}

#[test]
fn a_check_that_prints_colour_is_shown_as_plain_text() {
    for swarm in both(r#"check = [{ name = 'tests', run = "printf '\\033[31m1 failed\\033[39m'; exit 1" }]"#) {
        swarm.start("a", "t");
        swarm.hand_on("a").blocked("check").warns("| 1 failed\n");
    }
}

#[test]
fn an_agent_that_is_told_to_read_its_prompts_is_told_how() {
    let swarm = Swarm::pack("two");
    swarm.write(OP, "swarmforge/roles/cleaner.prompt", "The present words.");
    swarm.start("coder", "t");
    let claim = swarm.pass("coder", "cleaner", "t").prints("Re-read your role");
    let (_, command) = claim.value("PROMPTS").unwrap().split_once("run: ").unwrap();
    swarm.sh("cleaner", command).ok().prints("The present words.").prints("# How this team works");
    swarm.sh("cleaner", "cp -r ../../swarmforge .").ok();
    swarm.next("cleaner").ok().lacks("PROMPTS");
}

#[test]
fn a_role_that_has_delegated_to_two_is_told_to_wait_for_the_second() {
    let swarm = Swarm::with(
        &["top", "mid", "x", "y"],
        "flow = 'hierarchy'\n[role.mid]\ndelegates_to = ['x', 'y']\n[role.x]\ndelegates_to = []",
    );
    swarm.start("top", "t");
    swarm.hand_on("top").ok();
    swarm.claims("mid", "t").prints("NEXT_ROLE: x\n").prints("ALSO_DELEGATES_TO: y\n");
    swarm.sh("mid", "swarm_handoff --to x,y").ok();
    swarm.claims("x", "t");
    swarm.hand_on("x").ok();
    swarm
        .claims("mid", "t")
        .prints("WAIT_FOR: y\n")
        .prints("Run done_with_current.sh")
        .lacks("NEXT_ROLE")
        .lacks("SEND_BACK");
    swarm.done("mid").ok();
    swarm.claims("y", "t");
    swarm.hand_on("y").ok();
    swarm.claims("mid", "t").prints("NEXT_ROLE: top\n").lacks("WAIT_FOR");
    swarm.hand_on("mid").ok();
    swarm.claims("top", "t");
    swarm.done("top").ok();
    assert_eq!(swarm.lane("t"), "done");
}
