//! The board of a team: pools, waiting cards, plans, the filter, chat and pauses.

use serde_json::Value;

use super::browser::{ENTER, TAB};
use super::{Dashboard, Paned, ask, visit};
use crate::fixture::{OP, Swarm};

#[test]
fn a_pool_shows_each_worker_with_its_state_task_and_pane() {
    let Some(paned) = Paned::of_pool("echo \"I am $SWARMFORGE_WORKER\"; printf '> '; cat > /dev/null") else { return };
    let swarm = &paned.swarm;
    swarm.start("a_2", "login");
    ask(swarm, "a_2", "Which?");
    let Some((_dashboard, browser)) = visit(swarm, "/", "") else { return };
    browser.lists("[data-worker] .line", &["a idle", "a_2 waiting"]);
    browser.lists("[data-worker] .doing", &["No task", "login"]);
    browser.lists("[data-worker] .pane-end", &["I am a", "I am a_2"]);
    browser.sees(".card", "login needs you a_2");
    browser.click("[data-worker=a_2] .line a");
    browser.sees("#pane", "I am a_2");
    browser.sees("#work", "a idle a_2 waiting login");
}

#[test]
fn waiting_cards_say_what_for_and_a_plan_is_a_picture() {
    let swarm = Swarm::team(&["a", "b 2"], "");
    swarm.start("a", "shop");
    swarm.splits(
        "a",
        "shop",
        &["base", "left --after base", "right --after base", "roof --after left --after right --after base"],
    );
    swarm.hand_on("a").ok();
    swarm.works("b", "base", "base.txt");
    swarm.claims("b_2", "left");
    swarm.ctl("task new manual --after shop && swarmctl task new someday --park").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.lists("[data-lane=waiting] h4", &["shop", "manual", "someday"]);
    browser.sees("[data-lane=waiting] .card", "manual Waits for shop");
    browser.lists(".tally", &["1 of 4 subtasks in"]);
    browser
        .lists(".subtasks li", &["left working", "right queued", "roof waiting Waits for left, right", "base landed"]);
    browser.lists("[data-lane=b] h4", &["left", "right"]);
    browser.lists("[data-lane=done] h4", &[]);

    browser.click("[data-lane=waiting] h4 a");
    browser.lists(".plan .name", &["base", "left", "right", "roof"]);
    // For each arrow, the boxes that it leaves, passes through and reaches.
    let touched =
        "[...document.querySelectorAll('.edge')].map(edge => [...document.querySelectorAll('.plan a')].filter(box => {
        const {x, y, width, height} = box.querySelector('rect').getBBox();
        return [...Array(101).keys()].map(n => edge.getPointAtLength(edge.getTotalLength() * n / 100))
            .some(at => at.x > x - 1 && at.x < x + width + 1 && at.y > y && at.y < y + height);
    }).map(box => box.querySelector('.name').textContent).join('>')).sort().join(' ')";
    assert_eq!(browser.value(touched), "base>left base>right base>roof left>roof right>roof");
    browser.click(".plan a:last-of-type rect");
    browser.sees("#title", "roof waiting for left, right");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_thousand_cards_are_filtered_and_paged_and_no_page_is_large() {
    let swarm = Swarm::with(&["a", "b", "c"], "");
    swarm.ctl("task new needle --park --under v2/auth && swarmctl task new thread --under v2/shop").ok();
    let long = "語<".repeat(38);
    let card = |n: usize| {
        format!(
            "{long}{n:03}\t{}\t2026-01-01T00:00:00Z\t2026-01-01T00:00:00Z\tid-{n:03}\t0\n",
            ["waiting", "a", "b", "c"][n % 4]
        )
    };
    let board = ".swarmforge/board/tasks.tsv";
    swarm.write(OP, board, swarm.read(OP, board) + &(0..998).map(card).collect::<String>());
    let Some((dashboard, browser)) = visit(&swarm, "/", "") else { return };
    for query in ["/?", "/?lane=a&", "/?state=waiting&", "/attention?", "/landing?"] {
        let size = dashboard.fetch(&format!("{query}token={}", dashboard.token)).is(200).body.len();
        assert!(size < 200_000, "{query} has {size} bytes");
    }
    browser.lists(".chip", &["Stranded 748"]);
    browser.keys("/NEED");
    browser.lists(".card h4", &["needle"]);
    browser.replace("#filter [name=name]", "");
    browser.fill("#filter [name=under]", "v2");
    browser.lists(".card h4", &["needle", "thread"]);
    browser.fill("#filter select", "queued");
    browser.lists(".card h4", &["thread"]);
    swarm.ctl("task new eye --under V2/x").ok();
    browser.lists(".card h4", &["thread", "eye"]);
    swarm.ctl("task list --state queued --under v2 --name E").ok().prints("thread").prints("eye").lacks("needle");
    swarm.ctl("task list --state stuck").exits(2).warns("give one of: waiting, queued");

    let mut seen = std::collections::BTreeSet::new();
    let mut next = dashboard.board().addresses("/?").into_iter().find(|address| address.contains("lane=b"));
    while let Some(address) = next {
        let page = dashboard.fetch(address.trim_end_matches("#board"));
        seen.extend(page.addresses("/sheet").into_iter().filter(|sheet| sheet.contains("verb=edit")));
        next =
            page.addresses("/?").into_iter().rfind(|address| address.contains("from=") && page.body.contains(">Next<"));
    }
    assert_eq!(seen.len(), 249);
}

#[test]
fn with_twelve_roles_what_needs_the_operator_is_on_the_first_screen() {
    let roles: Vec<_> = (1..=12).map(|n| format!("role{n}")).collect();
    let rows: Vec<_> = roles.iter().map(String::as_str).collect();
    let swarm = Swarm::with(&rows, "[routes]\nend = ['role11', 'role12']\n");
    swarm.ctl("task new done --route end && swarmctl task new clash --route end").ok();
    swarm.next("role11").ok();
    swarm.pass("role11", "role12", "done");
    swarm.send("role12", "role11", "done").ok();
    swarm.sneak("role12", "src/lib.rs", "theirs\n");
    swarm.claims("role11", "clash");
    swarm.commit("role11", "src/lib.rs", "ours\n").ok();
    swarm.send("role11", "role12", "clash").ok();
    swarm.next("role12").warns("MERGE_CONFLICT");
    for role in &rows[..9] {
        ask(&swarm, role, "A long question.\n".repeat(30).as_str());
    }
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    for (width, height) in [(1280, 720), (360, 640)] {
        browser.resize(width, height);
        browser.lists(".chip", &["Question 9", "role12 has a conflict", "1 task to land"]);
        let fits = |selector: &str, edges: &str| {
            browser.value(&format!(
                "[...document.querySelectorAll('{selector}')].map(e => e.getBoundingClientRect()).every(at => {edges})"
            ))
        };
        assert_eq!(
            fits(".chip, #top a", &format!("at.top >= 0 && at.bottom <= {height} && at.right <= {width}")),
            true
        );
        assert_eq!(fits(".lane, #filter > *", &format!("at.right <= {width}")), true, "at {width}");
    }
    browser.tab_to("Question 9");
    browser.keys(ENTER);
    browser.until("document.querySelectorAll('.item').length === 9");
}

#[test]
fn without_a_daemon_a_card_that_was_handed_on_is_on_its_way() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.send("a", "b", "login").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.lists("[data-lane=b] .card .state", &["on its way"]);
    swarm.ctl("task show login").prints("state: on its way to b");
    swarm.deliver();
    browser.lists("[data-lane=b] .card .state", &["queued"]);

    swarm.pass("b", "c", "login");
    swarm.hand_on("c").ok();
    browser.sees("#needs button", "Deliver 1 task to Done");
    browser.click("#needs button");
    browser.lists("[data-lane=done] .card .button", &["Land"]);
}

#[test]
fn a_reply_is_counted_until_it_is_read_and_has_its_true_author() {
    let swarm = Swarm::abc("");
    let id = swarm.ctl("say 'How goes it?'").ok().out.split_whitespace().last().unwrap().to_owned();
    swarm.sh("c", "swarmctl say 'I am idle'").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.sees("#attention", "Nothing needs you");
    swarm.write("b", "tmp/reply", "Well enough");
    swarm.sh("b", &format!("pack_dashboard_request answer {id} tmp/reply")).ok();
    browser.lists(".chip", &["1 new reply"]);
    browser.sees("#top nav", "Chat 1");
    swarm.ctl(&format!("show {id}")).prints("Response from b");
    browser.keys("c");
    browser.lists(".bubble .meta span", &["c", "you", "b"]);
    browser.keys("b");
    browser.sees("#attention", "Nothing needs you");
}

#[test]
fn resuming_all_leaves_a_role_that_was_paused_by_name_and_advice_is_for_the_page() {
    let swarm = Swarm::abc("");
    ask(&swarm, "c", "Which?");
    let Some((_dashboard, browser)) = visit(&swarm, "/role", "b") else { return };
    browser.click("#pausing button");
    browser.sees("#notices", "Paused b.");
    browser.click(".brand");
    for button in ["Pause all", "Resume all"] {
        browser.sees("#board-heading", button);
        browser.tab_to(button);
        browser.keys(ENTER);
    }
    browser.sees("#notices", "Resumed a, c. Still paused by name: b.");
    browser.lists(".node .state", &["idle", "paused", "waiting"]);
    browser.click("[data-lane=b] .node button");
    browser.lists(".node .state", &["idle", "idle", "waiting"]);

    browser.fill(".item textarea", " ");
    browser.keys(&format!("{TAB}{ENTER}"));
    browser.lists("#notices .said", &["The answer is empty. Write it in the box, and send it again."]);
    assert_eq!(browser.errors(), [] as [Value; 0]);

    swarm.ctl("pause b && swarmctl pause && swarmctl resume --except-named").ok().prints("Still paused by name: b.");
    swarm.ctl("resume").ok().prints("Resumed a, b, c.");
    Dashboard::start(&swarm).board().lacks("Resume");
}

#[test]
fn a_button_that_resumes_a_whole_pool_says_so() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    swarm.ctl("pause a").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.lists(".workers button", &["Resume the pool", "Resume"]);
}
