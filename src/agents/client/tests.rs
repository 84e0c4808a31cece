//! Screens as Codex 0.177.3, Gemini CLI 0.72.0 and Claude Code 2.1.358 drew them, cut down. `▌` marks the cursor.

use unicode_width::UnicodeWidthStr;

use super::*;

const LINE: &str = "You have new handoff mail. If idle, run ready_for_next.sh.";

fn look(agent: &str, title: &str, drawing: &str) -> Look {
    let (before, _) = drawing.split_once('▌').unwrap();
    let row = Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(before.rsplit('\n').next().unwrap(), "");
    let mut screen =
        Screen::drawn(drawing.replace('▌', "").split('\n'), (row.width(), before.matches('\n').count()), 28);
    screen.title = title.into();
    Client::new(&profile(agent, None)).read(&screen)
}

#[track_caller]
fn sees(agent: &str, title: &str, drawing: &str, expected: Sight) {
    let look = look(agent, title, drawing);
    assert_eq!((look.sight, look.limited), (expected, false));
}

#[test]
fn the_built_in_profiles_are_valid_settings() {
    assert_eq!(BUILT_IN.keys().collect::<Vec<_>>(), ["*", "claude", "codex", "copilot", "gemini", "grok", "opencode"]);
    assert!(BUILT_IN.values().all(|profile| profile.fault().is_none()));
    let own = Profile { busy: Some("Thinking".into()), ..Profile::default() };
    assert_eq!(profile("Codex", Some(&own)).prompt.unwrap(), "›");
    assert_eq!(profile("Codex", Some(&own)).busy.unwrap(), "Thinking");
    assert_eq!(profile("aider", None).command.unwrap(), ["aider", "{prompt}"]);
}

#[test]
fn codex() {
    let empty = "────\n\x1b[1m›\x1b[0m ▌\x1b[2mAsk Codex to do anything\x1b[0m\n────\n  mock default · /repo";
    sees("codex", "hello | coder", &format!("› hello\n\n• ok\n\n{empty}"), Sight::Ready);
    sees("codex", "⠴ hello | coder", empty, Sight::Busy);
    sees("codex", "", &format!("◦ Working (2s • esc to interrupt)\n\n{empty}"), Sight::Busy);
    sees("codex", "[ ! ] Action Required | hello", empty, Sight::Dialog);
    sees(
        "codex",
        "",
        "  Hooks need review\n› 1. Review hooks\n  2. Trust all\n  enter confirm · esc skip\n\n ▌",
        Sight::Dialog,
    );
    let limit = format!("■ You’ve hit your usage\nlimit. Upgrade to Pro\n\n{empty}");
    assert!(look("codex", "", &limit).limited);
    assert!(
        look("codex", "", "────\n› You have new handoff\n  mail. If idle, run\n  ready_for_next.sh.▌\n────")
            .holds(LINE)
    );
}

#[test]
fn gemini() {
    let empty = "\n \x1b[38;5;229m> ▌\x1b[7m\x1b[39m \x1b[0m\x1b[38;5;248m\x1b[48;5;240m Type your message or\n   @path/to/file\x1b[39m\n";
    sees("gemini", "◇  Ready (coder)", &format!(" > hello\n✦ ok\n{empty}"), Sight::Ready);
    sees("gemini", "◇  Ready (coder)", "\n > ▌  Type your message or @path/to/file", Sight::Ready);
    sees("gemini", "✦  Working… (coder)", empty, Sight::Busy);
    sees("gemini", "✋  Action Required (coder)", "│ Allow execution of [Shell]?  │\n▌", Sight::Dialog);
    sees("gemini", "◇  Ready (coder)", " │ ● 1. Trust folder (coder)  │\n │   2. Don't trust  │\n▌", Sight::Dialog);
    let limit = "│ Usage limit reached for all Pro models. │\n│ /stats model │\n│ /model │\n│ ● 1. Keep trying │\n│   2. Stop │\n▌";
    let seen = look("gemini", "", limit);
    assert_eq!((seen.sight, seen.limited), (Sight::Dialog, true));
}

#[test]
fn gemini_without_the_focus_parks_its_cursor() {
    let frame =
        |input: &str| format!(" > {LINE}\n✦ ok\n────\n auto-accept edits\n▄▄▄▄\n{input}\n▀▀▀▀\n workspace\n /repo\n▌");
    sees("gemini", "", &frame(" >   Type your message or\n   @path/to/file"), Sight::Ready);
    sees("gemini", "", &frame(" > half a sen"), Sight::Draft);
    sees("gemini", "", &frame(" >   indented draft"), Sight::Draft);
    assert!(
        look("gemini", "", &frame(" > You have new handoff\n   mail. If idle, run\n   ready_for_next.sh.")).can_wake()
    );
    for below in ["\n│ A dialog of next year │", "\none\ntwo\nthree\nfour"] {
        assert!(
            !look("gemini", "", &format!("────\n > Run it\n\n > {LINE}\n{below}\n▌").replace("new ", "new\n"))
                .can_wake()
        );
    }
}

#[test]
fn claude() {
    let empty = "────\n❯\u{a0}▌\x1b[7m \x1b[0m\n────\n  ⏵⏵ accept edits on";
    sees("claude", "✳ Claude Code", &format!("❯ hello\n● ok\n✻ Brewed for 0s · done 6:57 AM\n{empty}"), Sight::Ready);
    sees("claude", "✳ Claude Code", &format!("{empty} (shift+tab to cycle) · esc to interrupt"), Sight::Busy);
    sees("claude", "✳ Claude Code", &format!("✽ Creating…\n  ⎿  Tip: Use /memory\n\n{empty}"), Sight::Busy);
    sees("claude", "", &format!("✻ 429 limit · retrying in 4s · attempt 4/10\n{empty}"), Sight::Busy);
    sees(
        "claude",
        "",
        " Do you want to proceed?\n ▌❯ 1. Yes\n   4. No\n\n tab to amend · esc to cancel",
        Sight::Dialog,
    );
    sees("claude", "", " Trust this repository?\n ▌❯ No, exit\n\n enter to confirm · esc to cancel", Sight::Dialog);
    sees("claude", "", "────\n❯ ▌\x1b[7mr\x1b[0;2mun the tests\x1b[0m\n────", Sight::Ready);
    assert!(look("claude", "", &format!("❯ go\n  ⎿  You've hit your limit · resets 3pm\n{empty}")).limited);
}

#[test]
fn what_an_agent_says_is_not_its_state() {
    let said = "Working on it. Action Required: the usage limit test. Press esc to interrupt";
    sees("codex", "Fix the Action Required page | coder", &format!("• {said}\n\n› ▌"), Sight::Ready);
    sees("gemini", "◇  Ready (coder)", &format!("✦ {said}\n\n > ▌"), Sight::Ready);
    sees("claude", "", &format!("● {said}\n────\n❯ ▌"), Sight::Ready);
}

#[test]
fn a_limit_or_a_question_counts_only_in_the_last_turn() {
    let seen =
        |said: &str| Some(look("other", "", &format!("{said}\n\n> ▌"))).map(|look| (look.limited, look.asks)).unwrap();
    assert_eq!(seen("> go\nUsage limit reached. Which plan?"), (true, true));
    assert_eq!(seen("Usage limit reached. Which plan?\n> go on?\nok"), (false, false));
}

#[test]
fn drafts() {
    for draft in
        ["> half a sen▌", "> ▌cursor moved home", "> ▌\x1b[7mx", "> one\n  two▌", "> one\n  ▌", ">\n  ▌", "> 日本語▌"]
    {
        sees("other", "", draft, Sight::Draft);
    }
    sees("other", "", "> ▌\x1b[38;5;231mwhite is not grey", Sight::Draft);
    for hint in ["2", "90", "38;5;244", "38;2;128;128;136", "48;5;2;2"] {
        sees("other", "", &format!("│ > ▌\x1b[{hint}ma suggestion\x1b[0m │"), Sight::Ready);
    }
}

#[test]
fn only_the_box_at_the_cursor_counts() {
    sees("other", "", "> \n\n$ ▌", Sight::Unknown);
    sees("other", "", "▌> ", Sight::Unknown);
    sees("other", "", "Run it? [y/N]\n> ▌", Sight::Dialog);
    assert!(!look("other", "", &format!("> {LINE}\n\n> ▌")).holds(LINE));
    assert!(!look("other", "", &format!("> {LINE}▌ and more")).holds(LINE));
    assert!(!look("other", "", "> You have new handoff\n  mail. If idle, run\n  ready_for_next.sh.\n▌").holds(LINE));
    assert!(look("other", "", "> You have new handoff mail.\n If idle, run ready_for_next\n.sh.▌").holds(LINE));
}
