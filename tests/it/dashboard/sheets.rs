//! Sheets, and the forms for a card.

use serde_json::{Value, json};

use super::browser::{ENTER, ESCAPE, TAB};
use super::{Dashboard, visit, with_approval};
use crate::fixture::Swarm;

const ROUTES: &str = "approve = ['a']\n[routes]\nquick = ['b', 'c']\n";

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_sheet_is_modal_names_its_subject_and_outlasts_an_update() {
    let swarm = with_approval();
    swarm.ctl("task new other").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.keys("nhalf");
    browser.click_over(".item button");
    browser.keys(&TAB.repeat(30));
    assert_eq!(browser.value("document.activeElement.closest('main')"), Value::Null);
    browser.keys(ESCAPE);

    browser.tab_to("Cancel other");
    browser.keys(ENTER);
    browser.sees("#sheet", "Cancel other? It is queued, with a.");
    browser.click_over(".item button");
    swarm.next("b").ok();
    swarm.ctl("task new earlier --priority 10").ok();
    browser.sees(".card", "earlier");
    browser.keys("b");
    browser.click("#sheet .danger");
    browser.sees("#notices", "Cancelled other.");
    swarm.waiting("approval");

    browser.keys("n");
    assert_eq!(browser.value("document.activeElement.value"), "half");
    assert_eq!(browser.errors(), [] as [Value; 0]);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_card_is_made_with_all_its_ties_edited_reprioritised_and_started() {
    let swarm = Swarm::team(&["a", "b", "c"], ROUTES);
    swarm.ctl("task new 'one, first' --park && swarmctl task new two --park").ok();
    let Some((dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.keys(&format!("nlogin{TAB}Let them in{TAB}quick{TAB}7{TAB}one, first{TAB}tow"));
    browser.control_enter();
    browser.sees("#new-task .notice", "Unknown task 'tow'");
    assert!(!browser.texts("#new-task .notice")[0].contains("swarmctl"));
    browser.replace("#new-task .several :nth-child(2)", "two");
    browser.control_enter();
    browser.sees("#notices", "Created login, which waits for one, first, two.");
    let card = swarm.card("login");
    assert_eq!(
        [&card["route"], &card["priority"], &card["after"]],
        [&json!("quick"), &json!("07"), &json!(["one, first", "two"])]
    );

    browser.keys("npart");
    browser.fill("#new-task [name=parent]", "two");
    browser.click("#new-task [name=park]");
    browser.click("#new-task [name=approved]");
    browser.click("#new-task .primary");
    browser.sees("#notices", "Created part");
    let card = swarm.card("part");
    assert_eq!([&card["parent"], &card["priority"], &card["waits_for"]], ["two", "50", "`swarmctl task start`"]);

    browser.tab_to("Edit one, first");
    browser.keys(ENTER);
    browser.replace("#sheet [name=priority]", "3");
    browser.replace("#sheet [name=text]", "A better text");
    browser.control_enter();
    browser.sees("#notices", "Updated one, first.");
    browser.sees(".card", "one, first parked 03");
    assert_eq!(
        swarm.events("described").iter().map(|event| &event["detail"]).collect::<Vec<_>>(),
        ["priority 03; a new text"]
    );
    browser.tab_to("Start one, first");
    browser.keys(ENTER);
    browser.sees("[data-lane=a] .card", "one, first");
    swarm.claims("a", "one, first").prints("A better text");

    dashboard.browse(&browser, "/task", "two");
    browser.click("#task-actions [href*='verb=new']");
    browser.sees("#sheet", "New subtask of two");
    browser.keys(&format!("second-part{ENTER}"));
    browser.sees("#plan", "0 of 2 subtasks in");
    assert_eq!(browser.errors(), [] as [Value; 0]);
}

#[test]
fn an_edit_changes_only_what_was_changed_and_says_what_it_cannot_do() {
    let swarm = Swarm::team(&["a", "b", "c"], ROUTES);
    swarm.ctl("task new first --park").ok();
    swarm.ctl("task new login --after first --under v2 --scope src/ --title 'Let in' --text \"$(printf '\\n a\\033b\\r\\nc\\n')\"").ok();
    let dashboard = Dashboard::start(&swarm);
    let edit = |changed: &[(&'static str, &'static str)]| {
        let shown = [
            ("text", "a\\u{1b}b\r\nc"),
            ("after", "first"),
            ("under", "v2"),
            ("scope", "src/"),
            ("title", "Let in"),
            ("priority", "50"),
        ];
        let typed = shown.map(|field| changed.iter().copied().find(|(name, _)| *name == field.0).unwrap_or(field));
        dashboard.send(&dashboard.form(&dashboard.page("/task", "login"), "edit"), &typed)
    };
    edit(&[]).is(200);
    edit(&[("after", "")]).is(409).says("press Start");
    edit(&[("after", "login")]).is(409).says("Correct that in the form").lacks("swarmctl");
    edit(&[("text", " ")]).is(409).says("not emptied");
    assert_eq!(swarm.events("described"), [] as [Value; 0]);
    edit(&[("under", "v3"), ("title", "Let them in")]).is(200).says("Let them in").says("v3");
    dashboard
        .press("new", &[("name", "x"), ("parent", "first"), ("route", "quick")])
        .is(409)
        .says("its parent's route");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_cancel_names_what_waits_and_escape_asks_before_it_drops_an_edit() {
    let swarm = Swarm::with_queue("");
    swarm.ctl("task new first --park && swarmctl task new second --after first").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/task", "first") else { return };
    browser.click("#task-actions [href*=cancel]");
    browser.sees("#sheet", "will need you to start or cancel it: second.");
    browser.keys(ESCAPE);
    browser.click("#task-actions [href*=edit]");
    browser.replace("#sheet textarea[name=text]", "My words");
    browser.keys(ESCAPE);
    browser.declines();
    assert_eq!(browser.value("document.querySelector('#sheet[open] textarea[name=text]').value"), "My words");
}
