//! An operator at work in a real browser.

use serde_json::{Value, json};

use super::browser::{Browser, ENTER, TAB};
use super::{APPROVE_A, Dashboard, ask, with_approval};
use crate::fixture::{OP, Swarm};

#[test]
fn a_task_goes_from_new_to_landed_in_the_browser() {
    let Some(browser) = Browser::start() else { return };
    let swarm = Swarm::abc(APPROVE_A);
    let dashboard = Dashboard::start(&swarm);
    browser.open(&dashboard.url);
    browser.click("#open-new-task");
    browser.fill("#new-task [name=name]", "login");
    browser.fill("#new-task [name=text]", "Let people <b>in</b>");
    browser.click("#new-task .primary");
    browser.sees("[data-lane=a] .card", "login");

    swarm.next("a").ok().prints("Let people <b>in</b>");
    swarm.commit("a", "src/lib.rs", "one\n<img src=x onerror=alert(1)>\nthree\n").ok();
    swarm.send("a", "b", "login").ok();
    browser.until("document.title.startsWith('(1) ')");
    browser.click(".item a.primary");
    browser.sees("#task-text", "Let people <b>in</b>");
    browser.sees(".diff .removed", "two");
    browser.sees(".diff .added", "<img src=x onerror=alert(1)>");
    browser.click("#file-0 .added .number:not(:empty)");
    browser.keys("No pictures");
    browser.fill("#decision textarea", "Nearly");
    browser.click("#decision .good");
    browser.sees("#notices", "Your comments would be lost");
    browser.click("#decision button");
    browser.sees("#notices", "login is back with a.");

    swarm.next("a").ok().prints("FEEDBACK: Nearly\n  src/lib.rs: line 2: No pictures");
    swarm.commit("a", "src/lib.rs", "one\n2\nthree\n").ok();
    swarm.send("a", "b", "login").ok();
    browser.click(".item a.primary");
    browser.click("#decision .good");
    browser.sees("#notices", "Approved: login goes from a to b.");

    browser.value("window.sameDocument = true");
    swarm.next("b").ok();
    browser.sees("[data-lane=b] .card", "working");
    ask(&swarm, "b", "Sessions or tokens?");
    browser.sees(".item", "Sessions or tokens?");
    browser.fill(".item textarea", "Sessions");
    browser.click(".item .primary");
    browser.sees("#attention", "Nothing needs you");
    swarm.next("b").ok().prints("ANSWER: Sessions");
    swarm.pass("b", "c", "login");
    browser.sees("[data-lane=c] .card", "login");
    swarm.pass("c", "a", "login");
    browser.sees("[data-lane=done] .card", "finished");
    browser.click("[data-lane=done] .card .good");
    browser.sees("#sheet", "src/lib.rs");
    browser.click("#sheet .good");
    browser.sees("[data-lane=done] .card", "landed");
    assert_eq!(swarm.read(OP, "src/lib.rs"), "one\n2\nthree\n");
    assert_eq!(browser.value("window.sameDocument"), true, "the page was reloaded");
    assert_eq!(browser.value("document.querySelectorAll('.item').length"), 0);
    assert_eq!(browser.errors(), [] as [Value; 0]);
}

#[test]
fn a_double_click_does_not_reach_the_approval_that_moves_up() {
    let Some(browser) = Browser::start() else { return };
    let swarm = with_approval();
    let dashboard = Dashboard::start(&swarm);
    browser.open(&dashboard.url);
    let click = |count| {
        let event = format!("new MouseEvent('click', {{bubbles: true, cancelable: true, detail: {count}}})");
        browser.value(&format!(
            "[document.querySelector('.item button').dispatchEvent({event}), !!document.querySelector('[aria-busy]')]"
        ))
    };
    assert_eq!(click(2), json!([false, false]), "nothing is sent");
    assert_eq!(click(1), json!([true, true]));
    browser.sees("#attention", "Nothing needs you");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_keyboard_is_enough_and_updates_never_disturb_typing() {
    let Some(browser) = Browser::start() else { return };
    let swarm = with_approval();
    ask(&swarm, "b", "Which colour?");
    let mut dashboard = Dashboard::start(&swarm);
    browser.open(&dashboard.url);

    browser.keys(&format!("nlogin{ENTER}"));
    browser.sees("#new-task .notice", "Duplicate task name");
    browser.keys("\u{e003}\u{e003}");
    swarm.ctl("task new other").ok();
    browser.sees(".card", "other");
    browser.keys(&format!("out{TAB}Let them go"));
    browser.control_enter();
    browser.sees("#notices", "Created logout");

    // The caret stays in the middle of the draft while the item above it goes and another comes.
    browser.tab_to("Your answer");
    browser.keys("Dark ue\u{e012}\u{e012}");
    let held = swarm.attention()[0]["id"].as_str().unwrap().to_owned();
    swarm.ctl(&format!("retry {held}")).ok();
    browser.until("document.title.startsWith('(1) ')");
    swarm.next("a").ok();
    swarm.send("a", "b", "login").ok();
    browser.until("document.title.startsWith('(2) ')");
    browser.keys("bl");
    browser.control_enter();
    browser.sees("#notices", "Answered");
    swarm.next("b").prints("ANSWER: Dark blue");

    browser.tab_to("Review");
    browser.keys(ENTER);
    browser.sees(".tabs [aria-current]", "Since your review: 0 files");
    browser.tab_to("All: 2 files");
    browser.keys(ENTER);
    browser.sees(".diff", "three");
    browser.tab_to("Comment on src/lib.rs");
    browser.keys("Spell ");
    ask(&swarm, "c", "Which font?");
    browser.until("document.title.startsWith('(2) ')");
    browser.keys("it out");
    browser.control_enter();
    browser.sees("#notices", "login is back with a.");
    swarm.next("a").prints("FEEDBACK: src/lib.rs: Spell it out");

    browser.tab_to("Cancel other");
    browser.keys(ENTER);
    browser.sees("#sheet", "Cancel other?");
    browser.keys(&format!("{TAB}{ENTER}"));
    browser.sees("#notices", "Cancelled other.");

    // A question that is answered elsewhere leaves the draft in place.
    browser.tab_to("Your answer");
    browser.keys("Serif");
    swarm.ctl(&format!("answer {} Sans", swarm.waiting("question"))).ok();
    browser.sees(".item[data-gone]", "Which font?");
    browser.control_enter();
    browser.sees("#notices", "already settled");
    assert_eq!(browser.value("document.activeElement.value"), "Serif");

    assert_eq!(browser.errors(), [] as [Value; 0]);
    dashboard.interrupt();
    browser.sees("#offline", "no longer live");
}
