//! What holds for every parser: no input makes it panic, and what we write reads back the same.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::board::Board;
use super::draft::Draft;
use super::roster::{Roster, RosterRow};
use super::{byline, conf, message, packs, request, settings};
use crate::model::globs::Globs;
use crate::model::ids::{self, CommitId, Priority, RoleName, TaskId, TaskName, TaskRef};
use crate::model::message::{Handoff, Message, MessageKind};
use crate::model::request::{Request, Topic};
use crate::model::task::Task;
use crate::model::task_record::TaskRecord;
use crate::model::team::{Actor, Propagation, Receive, Team};
use crate::{text, time};

/// Pieces that mean something to one parser or another. Plain random text would seldom get past a first line.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n\n", "\r\n", "\t", "\t", " ", " ", ",", ";", "|", ": ", ":", "#", "\"", "'", "\\", "\\n", "%", "%2C", "[", "]",
    "{", "}", "*", "**", "!", "/", "./", "..", "=", "-", "_", "```", "\0", "\x1b", "\u{feff}", "\u{202e}", "\u{a0}", "é", "İ", "日",
    "role", "worktree", "agent", "receive", "propagation", "master", "batch", "back-all", "window", "coder", "cleaner", "a", "5",
    "type: note\n", "type: git_handoff\n", "to: ", "task: ", "task_ids: ", "message: ", "priority: ", "commit: ", "scope: ",
    "response: ", "By coder.", "Signed-off-by: ", "Override: ", "# ------------------------ >8", "99999999999999999999h",
];

fn noise() -> impl Strategy<Value = String> {
    let piece = prop_oneof![9 => select(PIECES).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

/// A valid file with some of it replaced by noise.
fn damaged(valid: &'static str) -> impl Strategy<Value = String> {
    (0..=valid.len(), 0..8usize, noise()).prop_map(move |(at, cut, noise)| {
        let noise: String = noise.chars().take(12).collect();
        format!("{}{noise}{}", &valid[..valid.floor_char_boundary(at)], &valid[valid.floor_char_boundary(at + cut)..])
    })
}

/// Text as the programs take it in.
fn decoded() -> impl Strategy<Value = String> {
    noise().prop_map(|text| text::decode(text.replace('\0', "").as_bytes()))
}

fn task_name() -> impl Strategy<Value = TaskName> {
    let plain = |noise: String| {
        noise.chars().filter(|c| !text::is_active(*c) && !"/\\".contains(*c)).take(40).collect::<String>()
    };
    noise().prop_filter_map("no name", move |noise| TaskName::parse(&plain(noise)).ok())
}

fn instant() -> impl Strategy<Value = Timestamp> {
    (0..4_000_000_000_000_000i64).prop_map(|micros| Timestamp::from_microsecond(micros).unwrap())
}

fn root() -> &'static Path {
    Path::new("/p")
}

const ROSTER: &str = "role\ncoder\ncleaner\nQA\n";

fn team() -> Team {
    super::team::for_tests(ROSTER, "").1
}

fn roster() -> impl Strategy<Value = Roster> {
    let word = || {
        prop_oneof![
            "[a-cA-Cé日0-9+.-]{1,5}",
            select(&["role", "batch", "master", "codex", "agent"][..]).prop_map(String::from)
        ]
    };
    let propagation = select(&[Propagation::ForwardOnly, Propagation::BackOne, Propagation::BackAll][..]);
    let row = (word(), word(), "[a-z./]{1,6}", select(&[Receive::Task, Receive::Batch][..]), propagation);
    vec(row, 1..5).prop_filter_map("no roster", |rows| {
        let rows = rows.into_iter().filter_map(|(role, worktree, agent, receive, propagation)| {
            Some((0, Ok(RosterRow { receive, propagation, ..RosterRow::new(root(), &role, &worktree, &agent).ok()? })))
        });
        Roster::from_rows(rows).ok()
    })
}

/// As a file is stored and read.
fn stored(text: &str) -> String {
    text::decode(text.as_bytes())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_decode(start in select(vec![&b""[..], b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"a\0"]), bytes in vec(any::<u8>(), 0..30)) {
        prop_assert!(!text::decode(&[start, &bytes].concat()).contains('\r'));
    }

    #[test]
    fn utf_16_decodes_like_utf_8(text in decoded()) {
        let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        prop_assert_eq!(text::decode(&wide), stored(&text));
    }

    #[test]
    fn text_stays_text(text in noise(), limit in 1..30usize) {
        prop_assert!(!text::one_line(&text).contains(text::is_active));
        prop_assert!(!text::inert(&text).replace(['\n', '\t'], "").contains(text::is_active));
        prop_assert!(text::excerpt(&text, limit).chars().count() <= limit);
        prop_assert_eq!(shlex::split(&text::quote(&text)), Some(vec![text.clone()]));
        prop_assert!(gix::validate::reference::name_partial(ids::slug(&text).as_str().into()).is_ok());
    }

    #[test]
    fn a_role_fits_a_ref_and_a_path(name in prop_oneof![noise(), "[a-z.@{}é+-]{1,4}(\\.lock)?"]) {
        if let Ok(role) = RoleName::parse(&name) {
            let pin = format!("refs/swarmforge/pins/{role}/x");
            prop_assert!(gix::validate::reference::name(pin.as_str().into()).is_ok());
            prop_assert_eq!(Path::new(role.as_str()).file_name(), Some(name.as_ref()));
        }
    }

    #[test]
    fn small_values_read_back(text in noise(), number in 0..100u8, id in "[0-9a-f]{39}1([0-9a-f]{24})?", at in instant(), seconds in 0..10_000_000u64) {
        Priority::parse(&text);
        CommitId::parse(&text);
        time::parse_duration(&text);
        let priority = Priority::parse(&number.to_string()).unwrap();
        prop_assert_eq!(Priority::parse(&priority.to_string()), Some(priority));
        prop_assert_eq!(CommitId::parse(&id.to_uppercase()).unwrap().to_string(), id);
        prop_assert_eq!(time::iso(at).parse::<Timestamp>().unwrap(), at);
        prop_assert_eq!(time::parse_duration(&format!("{seconds}s")), Some(Duration::from_secs(seconds)));
    }

    #[test]
    fn any_draft_is_refused_or_fit_to_send(source in prop_oneof![noise(), damaged("type: note\nto: QA, cleaner\npriority: 5\nmessage: hi\n")]) {
        let draft = Draft::parse(&source, &team(), &team().master().role.name);
        if draft.faults.is_empty() {
            prop_assert!(!draft.to.is_empty() && !draft.to.contains(&team().master().role.name));
            prop_assert!(draft.is_git != draft.note.is_some());
            prop_assert!(draft.note.iter().chain(&draft.task).all(|line| !line.contains(text::is_active) && line.chars().count() <= 80));
        }
    }

    #[test]
    fn a_draft_names_any_card(name in task_name(), gap in "[ \t]{0,2}", end in select(&["\n", "\r\n", "\n\n"][..])) {
        prop_assume!(!name.as_str().starts_with(['"', '\'', '`', '“', '‘']));
        let source = format!("Type:{gap}git_handoff{end}TO{gap}:qa{gap},cleaner{end}task:{gap}{name}{gap}{end}");
        let draft = Draft::parse(&stored(&source), &team(), &team().master().role.name);
        prop_assert_eq!((draft.faults, text::join(draft.to, " "), draft.task), (vec![], "QA cleaner".into(), Some(name.to_string())));
    }

    #[test]
    fn any_message_that_is_read_can_be_written_again(source in prop_oneof![noise(), damaged("id: 1\ntask: a\ntask_ids: a,b\nscope: [\"a\"]\n\nbody\n")]) {
        if let Ok(first) = message::parse(&stored(&source)) {
            let again = message::parse(&stored(&message::render(&first))).unwrap();
            prop_assert_eq!((&again.as_read, &again.tasks, &again.kind), (&first.as_read, &first.tasks, &first.kind));
            prop_assert_eq!(message::fingerprint(&again, "name"), message::fingerprint(&first, "name"));
        }
    }

    #[test]
    fn a_message_reads_back(value in noise(), names in vec(task_name(), 1..4), body in decoded()) {
        let task = |(index, name): (usize, &TaskName)| TaskRef { id: TaskId::as_written(&format!("{index}{name}")), name: name.clone() };
        let written = Message {
            tasks: names.iter().enumerate().map(task).collect(),
            kind: MessageKind::Handoff(Box::new(Handoff { reason: Some(value), ..Handoff::default() })),
            body: body + "\n",
            ..Message::default()
        };
        let file = message::render(&written);
        let read = message::parse(&stored(&file)).unwrap();
        prop_assert_eq!(message::render(&read), file);
        prop_assert_eq!(ids::task_names(&read.tasks), ids::task_names(&written.tasks));
        prop_assert_eq!((read.tasks, read.body), (written.tasks, written.body));
    }

    #[test]
    fn a_request_reads_back(source in noise(), question in decoded(), answer in noise(), at in instant()) {
        request::parse(Topic::Question, "id", &source);
        let mut written = Request::new(Topic::Question, Actor::Worker(team().master()), &question, at);
        written.answer(&format!("<{answer}>"), at);
        let read = request::parse(Topic::Question, &written.id, &stored(&request::render(&written)));
        prop_assert_eq!(Request { done: true, ..read }, written);
    }

    #[test]
    fn a_board_reads_back_and_keeps_what_is_no_card(source in decoded(), names in vec(task_name(), 1..4), at in instant()) {
        let mut board = Board::parse(&source);
        for name in names {
            board.show(&Task::new(name, None, TaskRecord::default(), at).started_with(&RoleName::as_written("QA")));
        }
        prop_assert_eq!(Board::parse(&stored(&board.render())), board);
    }

    #[test]
    fn any_roster_that_is_read_can_be_written_again(source in prop_oneof![
        noise().prop_map(|rest| format!("role{rest}")),
        damaged(packs::DEFAULT.roster),
        damaged("role   agent  receive\ncoder         batch\nQA     codex\n"),
    ]) {
        if let Ok(roster) = Roster::parse(&source, root()) {
            let again = Roster::parse(&stored(&roster.render()), root());
            prop_assert_eq!(again.map(|again| again.rows), Ok(roster.rows));
        }
    }

    #[test]
    fn a_roster_reads_back_with_any_delimiter(roster in roster(), delimiter in select(&["\t", ",", ";", " | ", "   "][..])) {
        prop_assert_eq!(Roster::parse(&roster.render().replace('\t', delimiter), root()), Ok(roster));
    }

    #[test]
    fn swarmforges_files_are_refused_or_have_a_master(
        roster in damaged("a\tx\t/x\ts\tA\tcodex\ttask\nb\tmaster\t/p\n"),
        conf in damaged("window a codex master batch back-one --model 'a b'\n"),
    ) {
        for roster in [Roster::parse_swarmforge(&roster, root()), conf::parse(&conf, root()).map(|conf| conf.roster)].into_iter().flatten() {
            prop_assert!(roster.master() < roster.rows.len());
        }
    }

    #[test]
    fn a_fault_in_the_settings_names_one_of_their_lines(source in prop_oneof![noise(), damaged(SETTINGS)]) {
        let roster = Roster::parse(ROSTER, root()).unwrap();
        prop_assert!(settings::parse(SETTINGS, &roster).is_ok());
        if let Err(fault) = settings::parse(&source, &roster) {
            prop_assert!(fault.line.is_none_or(|line| (1..=source.lines().count() + 1).contains(&line)), "{fault}");
        }
    }

    #[test]
    fn globs_read_back_and_judge_any_path(patterns in vec("[a/*!.\\[\\]{}é\\\\ #-]{1,6}", 1..3), path in noise()) {
        if let Ok(globs) = Globs::try_from(patterns) {
            let again: Globs = serde_json::from_str(&serde_json::json!(globs).to_string()).unwrap();
            prop_assert_eq!((again.matches(&path), &again), (globs.matches(&path), &globs));
        }
    }

    #[test]
    fn signing_twice_is_signing_once(rest in decoded(), reason in proptest::option::of("[a-z]{1,5}"), comment in select(&[None, Some("#"), Some(";")][..])) {
        let signed = byline::sign(&format!("Subject{rest}"), "QA", reason.as_deref(), comment);
        prop_assert_eq!(signed.matches("By QA.").count(), 1);
        prop_assert_eq!(&byline::sign(&signed, "QA", reason.as_deref(), comment), &signed);
        // Indented scissors stay below the trailer, where they read as a folded line of it.
        let has_indented_scissors = rest.lines().any(|line| line.starts_with(' ') && line.contains(" >8"));
        if !rest.contains("Override: ") && !has_indented_scissors {
            prop_assert_eq!(byline::override_reason(&signed), reason);
        }
    }
}

const SETTINGS: &str = "level = 'strict'\napprove = ['QA']\nmax_depth = 4\n[role.coder]\nwrites = ['src/']\n\
    delegates_to = ['QA']\n[[check]]\nname = 't'\nrun = 'true'\ntimeout = '10m'\n[[require]]\nrole = 'QA'\nbefore = 'send'\n\
    passed = 't'\n[rules]\nuncommitted = 'warn'\n[timing]\nstale_after = '48h'\n[agent.mine]\ncommand = ['x']\nbusy = 'a+'\n";
