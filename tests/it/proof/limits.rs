//! Input past each limit is refused by name, in little memory and little processor time.

use std::fs::File;

use crate::fixture::{OP, Ran, Swarm};

const MIB: usize = 1 << 20;

/// Far less memory than the input has. Processor time is capped, since unlike the clock it does not depend on the load.
fn capped(swarm: &Swarm, who: &str, line: &str) -> Ran {
    swarm.sh(who, &format!("ulimit -d 200000; ulimit -t 10; {line}"))
}

/// A file of 8 GiB that takes no room.
fn huge(swarm: &Swarm, who: &str, path: &str) {
    File::create(swarm.dir(who).join(path)).unwrap().set_len(8 << 30).unwrap();
}

fn padded(start: &str, size: usize) -> String {
    format!("{start}{}", "x".repeat(size - start.len()))
}

#[test]
fn a_draft_a_brief_a_question_and_a_tasks_text_pass_at_their_limit_and_not_a_byte_beyond() {
    let swarm = Swarm::abc("");
    let note = "type: note\nto: b\nmessage: hello\n\n";
    for (line, limit) in [
        ("swarm_handoff tmp/input", 1),
        ("swarm_handoff tmp/draft --brief tmp/input", 1),
        ("pack_dashboard_request clarify tmp/input", 1),
        ("swarmctl task new file --file tmp/input", 4),
        ("swarmctl task new piped --file - < tmp/input", 4),
    ] {
        let refused = || capped(&swarm, "a", line).exits(2).warns(&format!("limit of {limit} MiB")).warns("Next: ");
        swarm.write("a", "tmp/draft", note);
        huge(&swarm, "a", "tmp/input");
        refused();
        swarm.write("a", "tmp/input", padded(note, limit * MIB + 1));
        refused();
        swarm.write("a", "tmp/input", padded(note, limit * MIB));
        capped(&swarm, "a", line).ok();
    }
    assert!(capped(&swarm, "a", "ready_for_next").ok().out.len() > 4 * MIB);
}

#[test]
fn input_with_no_end_is_refused() {
    let swarm = Swarm::abc("");
    capped(&swarm, OP, "yes | swarmctl task new one --file -").exits(2).warns("limit of 4 MiB");
    capped(&swarm, "a", "yes | pack_dashboard_request clarify /dev/stdin").exits(2).warns("limit of 1 MiB");
    capped(&swarm, "a", "swarm_handoff /dev/zero").exits(2).warns("limit of 1 MiB");
}

#[test]
fn an_oversized_roster_or_settings_file_fails_init_and_helpers_go_on() {
    for file in ["roles.tsv", ".swarmforge/config.toml"] {
        let swarm = Swarm::abc("");
        huge(&swarm, OP, file);
        let init = capped(&swarm, OP, "swarmctl init").warns("limit of 1 MiB");
        assert!(matches!(init.code, Some(1 | 2)));
        capped(&swarm, "a", "ready_for_next").ok().prints("NO_TASK").warns("limit of 1 MiB");
    }
}

#[test]
fn a_roster_may_have_a_thousand_roles_and_no_more() {
    let swarm = Swarm::repo();
    let roster = |roles| (0..roles).fold("role\n".to_owned(), |table, role| format!("{table}r{role}\n"));
    for roles in [1001, 140_000] {
        swarm.write(OP, "roles.tsv", roster(roles));
        capped(&swarm, OP, "swarmctl init").exits(1).warns("limit of 1,000 roles");
    }
    swarm.write(OP, "roles.tsv", roster(1000));
    capped(&swarm, OP, "SWARMFORGE_ROLE=r999 ready_for_next").ok().prints("NO_TASK");
}

/// Each of these is within its size limit, and made to cost as much as it can.
#[test]
fn awkward_input_within_the_limits_gets_a_short_answer() {
    let swarm = Swarm::abc("");
    let filled = |start: &str, unit: &str| format!("{start}{}", unit.repeat((MIB - start.len()) / unit.len()));
    let answered = |input: [&str; 2], ran: Ran| {
        assert!(
            matches!(ran.code, Some(0..=2)) && ran.all().len() < 20_000,
            "{input:?}: {:?} {:.600}",
            ran.code,
            ran.all()
        );
        ran.lacks("a fault in swarm-handoff");
    };
    for (start, unit) in [
        ("", "x: y\n"),
        ("", "x\n"),
        ("type: note\nto: ", "x,"),
        ("type: ", "x"),
        ("type: git_handoff\nto: b\ntask: t\ntask_id: ", "x"),
    ] {
        swarm.write("a", "tmp/draft", filled(start, unit));
        answered([start, unit], capped(&swarm, "a", "swarm_handoff tmp/draft"));
    }
    for (file, start, unit) in [
        ("roles.tsv", "role", "\tx"),
        ("roles.tsv", "role", " x"),
        ("roles.tsv", "role\t", "x"),
        ("roles.tsv", "role\n", "a\n"),
        ("roles.tsv", "role\n", "a "),
        ("roles.tsv", "role\n", "_"),
        ("roles.tsv", "role,agent\na,", "x "),
        (".swarmforge/config.toml", "approve = ", "["),
        (".swarmforge/config.toml", "", "x"),
    ] {
        swarm.write(OP, file, filled(start, unit));
        answered([start, unit], capped(&swarm, OP, "swarmctl status"));
        swarm.git(OP, "checkout -q .");
    }
    let wide = format!("role{}\n{}", " x".repeat(2000), "a\n".repeat(MIB / 4));
    swarm.write(OP, "roles.tsv", wide);
    answered(["wide", "long"], capped(&swarm, OP, "swarmctl status"));
}

#[test]
fn a_huge_message_file_is_set_aside_unread() {
    let swarm = Swarm::abc("");
    swarm.note("a", "b", "hello").ok();
    swarm.deliver();
    huge(&swarm, OP, ".swarmforge/handoffs/outbox/00_huge.handoff");
    huge(&swarm, "b", ".swarmforge/handoffs/inbox/new/00_vast.handoff");
    capped(&swarm, "b", "ready_for_next").ok().prints("hello");
    assert_eq!(swarm.mail(OP, "failed").len(), 2);
}
