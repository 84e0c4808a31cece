//! Screens as Codex 0.177.3, Gemini CLI 0.72.0, Claude Code 2.1.358, Copilot CLI 1.0.102, Grok Build 1.0.41 and
//! OpenCode 1.19.5 drew them, cut down. `▌` marks the cursor.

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
fn copilot() {
    let frame =
        |said: &str, input: &str, footer: &str| format!("{said}\n\n /repo [⎇ coder]\n────\n❯ {input}\n────\n{footer}");
    let idle = " ← open sidebar · Interactive · Manual Approval · / commands · ? help";
    sees("copilot", "", &frame(" ❯ hello   03:45\n ● Working on it", "▌", idle), Sight::Ready);
    sees("copilot", "", &frame(" ❯ go", "▌", " ◎ Working esc esc edit prompt"), Sight::Busy);
    sees("copilot", "", &frame(" ❯ go", "▌", " ● Working esc esc edit prompt"), Sight::Busy);
    assert!(
        look("copilot", "", &frame("", "You have new handoff mail. If\n  idle, run ready_for_next.sh.▌", idle))
            .holds(LINE)
    );
    // Without the focus, it leaves its cursor where it was.
    assert!(look("copilot", "", &frame("", &format!("▌{LINE}"), idle)).holds(LINE));
    sees("copilot", "", &frame("▌", "", idle), Sight::Ready);
    for draft in ["▌half a sen", "▌\n  below", "▌\n"] {
        assert!(!look("copilot", "", &frame("", draft, idle)).can_wake());
    }
    let question = " Copilot needs information.\n Which one\n\n a\n ────\n ❯ ▌\n ────\n\n enter accept · ctrl+d decline · esc\n cancel";
    sees("copilot", "", question, Sight::Dialog);
    let limit = " ❯ again   ┃\n ✗ Failed to get response from the AI model; retried 5 times (total retry wait time: 56.00 \
        seconds) Last error: 429 Rate limit  ┃\n   reached   ┃";
    assert!(look("copilot", "", &frame(limit, "▌", idle)).limited);
}

#[test]
fn grok() {
    let frame = |said: &str, input: &str, footer: &str| {
        format!("{said}\n\n  ╭──────╮\n  │ ❯ {input}  │\n  ╰─ mock ─╯\n\n  Shift+Tab:mode  │  {footer}")
    };
    let idle = "Ctrl+x:shortcuts";
    sees("grok", "hello - grok", &frame("     ❯ hello\n     ok\n     Worked for 0.5s", "▌", idle), Sight::Ready);
    sees("grok", "hello - grok", &frame("", "▌\x1b[3m\x1b[38;5;240mrun the tests\x1b[0m", idle), Sight::Ready);
    sees("grok", "hello - grok", &frame("", "run the tests▌", idle), Sight::Draft);
    let title = "⠋ - Waiting for response… - hello - grok";
    sees("grok", title, &frame("    ⠸ Waiting fo…  1.4s ⇣1.05k [stop]", "▌", "Ctrl+c:cancel"), Sight::Busy);
    let plan =
        "  ◆ No plan written\n\n  ╭──────╮\n  │ ❯ ▌  │\n  ╰─ mock · plan approval ─╯\n\n  c:comment  │  y:copy plan";
    sees("grok", "⠦ - Running: Plan: Exit - hello - grok", plan, Sight::Dialog);
    sees("grok", "", "  ╭──────╮\n  │ ! ▌  │\n  ╰─ Run shell command ─╯\n\n  Shift+Tab:mode", Sight::Unknown);
    let failed =
        look("grok", title, &frame("     ❯ two\n  ┃  Retry failed: rate_limit: Rate limit reached", "▌", idle));
    assert_eq!((failed.sight, failed.limited), (Sight::Ready, true));
}

/// The box ends before the sidebar that a wide pane has.
fn opencode_box(text: &str, footer: &str) -> String {
    let (edge, sidebar) = ("▀".repeat(36), " ".repeat(40));
    format!("  ┃{sidebar}/a/long\n  ┃  {text}\n  ┃{sidebar}/path\n  ┃  Build · mock m\n  ╹{edge}\n   {footer}")
}

#[test]
fn opencode() {
    let idle = "/repo   1.1K (1%)  ctrl+p commands";
    let with = |text: &str| opencode_box(text, idle);
    sees("opencode", "", &format!("  ┃\n  ┃  Well?\n  ┃\n\n     ok\n\n{}", with("▌")), Sight::Ready);
    sees("opencode", "", &with("▌Ask anything…"), Sight::Ready);
    for draft in ["half a sen▌", "▌cursor moved home", "\n  ┃  ▌", "▌\n  ┃  below", "▌\n  ┃\n  ┃  further below"]
    {
        sees("opencode", "", &with(draft), Sight::Draft);
    }
    assert!(
        look("opencode", "", &with("You have new handoff mail. If\n  ┃  idle, run ready_for_next.sh.▌")).holds(LINE)
    );
    sees("opencode", "", &opencode_box("▌", "⬝⬝⬝⬝⬝■■■  esc interrupt   ctrl+p commands"), Sight::Busy);
    sees(
        "opencode",
        "",
        &opencode_box("▌", "⬝⬝⬝⬝⬝⬝⬝⬝  esc  1.1K (1 ctrl+p\n    interru   commands\n    pt"),
        Sight::Busy,
    );
    sees("opencode", "", &opencode_box("▌", "esc exit shell mode").replace("Build · mock m", "Shell"), Sight::Dialog);
    // An earlier prompt stands behind the same bar.
    sees("opencode", "", &format!("  ┃\n  ┃  {LINE}▌\n  ┃\n  ┃  more\n\n     ok"), Sight::Unknown);

    let after = |said: &str| look("opencode", "", &format!("{said}\n\n     ▣  Build · mock\n\n{}", with("▌")));
    let limit = "  ┃  again\n\n  ┃  Rate limit reached\n\n     ▣  Build · mock";
    assert!(after(limit).limited && !after(&format!("{limit}\n\n  ┃  go on\n\n     ok")).limited);
    assert!(after(&format!("  ┃  next\n\n     Shall I go on?{}LSP", " ".repeat(30))).asks);
    assert!(!after("  ┃  Well?\n\n     ok").asks);
}

/// These clients hide the cursor at a dialog, and leave it wherever they last drew.
#[test]
fn a_dialog_of_a_fullscreen_client_is_seen_wherever_the_cursor_is() {
    let dialogs = [
        (
            "copilot",
            "│ Do you want to create b.txt? │\n│ ❯ 1. Yes │\n│   2. Yes, and don't ask again for │\n│   file operations when in this repo │\n│   (/repo) │\n│   3. No, and tell Copilot what to do │\n│   differently (Esc to stop) │\n│ │\n│ ↑/↓ to navigate · enter to select · │\n│ esc to cancel │\n╰───╯",
        ),
        (
            "grok",
            "  ┃  Allow Edit to big.txt?\n  ┃\n  ┃  1 (●) Yes, and don't ask again\n  ┃  2 (○) Yes, allow all edits duri\n  ┃  3 (○) Yes\n  ┃  4 (○) No, reject (type to add f\n  ┃\n\n  1/4:select  │  Tab:next option  │",
        ),
        (
            "grok",
            "  ┃  Which one\n  ┃  1 (○) A  a\n  ┃  z (○) Type your answer here\n  ┃\n  ┃  ↑/↓ navigate · y Enter:submit\n\n  Tab:next answer  │  Esc:scrollback",
        ),
        (
            "grok",
            "   Do you trust the contents of this directory?\n\n   Yes, proceed    y\n   No, quit    n\n\n   Grok Build  1.0.41",
        ),
        (
            "opencode",
            "  ┃\n  ┃  △ Permission required\n  ┃    # Shell command\n  ┃\n  ┃  $ touch zz\n  ┃\n  ┃   Allow once   Allow always   Reject\n  ┃\n  ┃  ctrl+f fullscreen  ⇆ select  enter\n  ┃",
        ),
        (
            "opencode",
            "  ┃\n  ┃  Which one\n  ┃\n  ┃  1. A\n  ┃  2. Type your own answer\n  ┃\n  ┃  ↑↓      enter   esc\n  ┃  select  submit  dismiss\n  ┃",
        ),
    ];
    for (agent, dialog) in dialogs {
        let screen = format!(" ❯ {LINE}\n{}\n{dialog}", " earlier words\n".repeat(8));
        let row_ends = screen.match_indices('\n').map(|(at, _)| at);
        for at in row_ends.chain(screen.match_indices("❯ ").map(|(at, sign)| at + sign.len())) {
            let drawing = format!("{}▌{}", &screen[..at], &screen[at..]);
            assert_eq!(look(agent, "", &drawing).sight, Sight::Dialog, "{drawing}");
        }
    }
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
