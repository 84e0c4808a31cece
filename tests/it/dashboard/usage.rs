//! The usage page, and budgets in the dashboard.

use super::{Dashboard, visit};
use crate::fixture::Swarm;
use crate::usage::report::a_nights_work;

#[test]
fn the_usage_page_has_the_chart_the_tables_and_the_bottleneck() {
    let swarm = a_nights_work("[prices.big-1]\ninput = 3\ncached = 0.3\noutput = 15\n");
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.keys("u");
    browser.lists("#tiles dd", &["1,023,500", "10,000,000", "101,020", "$7.59", "1", "1"]);
    browser.lists("#by-task tbody th", &["login", "search", "Turns with no task"]);
    browser.lists("#by-role tbody th", &["a", "b bottleneck"]);
    let height = |series: &str| {
        let bars = format!("[...document.querySelectorAll('#chart rect[data-series={series}]')]");
        browser.value(&format!("{bars}.reduce((sum, bar) => sum + bar.getBBox().height, 0)")).as_f64().unwrap()
    };
    assert_eq!((height("input") / height("output")).round(), 10.0);

    browser.resize(390, 800);
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.click("#by-task tbody a");
    browser.sees("#usage", "Total 1,020,000 10,000,000 101,000 $7.58");
    assert_eq!(browser.errors(), Vec::<serde_json::Value>::new());
}

#[test]
fn a_period_is_chosen_and_unknown_usage_is_no_zero() {
    let swarm = Swarm::abc("");
    Dashboard::start(&swarm).page("/usage", "").is(200).says("No tokens are on record");
    swarm.converse("b", "1").spend([1234, 0, 0]);
    swarm.let_hours_pass(30);
    swarm.start("a", "t");
    let dashboard = Dashboard::start(&swarm);
    let week = dashboard.page("/usage", "").says("1,234+").says("named no transcript");
    let day = week.addresses("/usage").into_iter().find(|address| address.contains("since=24h")).unwrap();
    dashboard.fetch(&day).says("unknown").lacks("1,234");
    dashboard.fetch(&day.replace("24h", "soon")).is(404).says("is no period");
}

#[test]
fn a_budget_is_granted_from_the_board() {
    let swarm = Swarm::with_queue("[budget]\ntask_tokens = 100\n");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    talk.spend([101, 100_000, 0]);
    let dashboard = Dashboard::start(&swarm);
    dashboard.board().says("Context 50%").says("Grant more");
    dashboard.press("approve", &[]).says("Granted 100 more tokens for t.");

    talk.spend([101, 0, 0]);
    swarm.commit("a", "a.txt", "a").ok();
    swarm.hand_on("a").ok().prints("HELD budget");
    let page = dashboard.page("/task", "t").says("202 of 201 tokens");
    dashboard.send(&dashboard.form(&page, "approve"), &[]).says("Approved: t goes from a to b. Granted");
}
