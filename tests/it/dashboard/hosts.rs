//! Remote workers on the board, on their own page and on the page of usage.

use super::visit;
use crate::fixture::OP;
use crate::hosts::Pair;

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_remote_worker_is_shown_with_its_host_and_is_reassigned_in_a_browser() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.makes("t");
    host.receives("a", "t");
    host.commit("a", "t.txt", "t").ok();
    let talk = host.converse("a", "1");
    talk.spend([1234, 0, 0]);
    talk.tool();
    let Some((dashboard, browser)) = visit(hub, "/", "") else { return };
    browser.sees(".node", "On one, reported");
    browser.sees(".node", "1 commit");
    dashboard.page("/role", "a").is(200).says("a@one").says("Change t.txt").says("starts the agents, on one");
    dashboard.browse(&browser, "/usage", "");
    browser.sees("#by-host", "1,234");

    dashboard.browse(&browser, "/", "");
    host.kill();
    hub.settings(&format!("{}silent_after = '1s'\n", hub.read(OP, ".swarmforge/config.toml")));
    browser.sees(".item", "the host one has been silent");
    dashboard.press("reassign", &[]);
    assert_eq!(hub.state("t"), "queued");
}
