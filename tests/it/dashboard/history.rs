//! A task's times, and who did what to it.

use super::visit;
use crate::fixture::Swarm;

#[test]
fn the_times_add_up_and_the_operators_deeds_are_the_operators() {
    let swarm =
        Swarm::with(&["top", "below"], "flow = 'hierarchy'\n[timing]\nstale_after = '99h'\ncritical_after = '999h'\n");
    swarm.start("top", "login");
    swarm.send("top", "below", "login").ok();
    swarm.ctl("recall login").ok();
    swarm.next("top").ok();
    swarm.pass("top", "below", "login");
    swarm.let_hours_pass(1);
    swarm.send_with("below", "top", "login", "--status fail --reason 'No database'").ok();
    swarm.next("top").ok();
    swarm.done("top").ok();
    swarm.let_hours_pass(25);
    let Some((_dashboard, browser)) = visit(&swarm, "/task", "login") else { return };
    browser.sees("#why", "No database");
    browser.fill("#decision textarea", "Use a file");
    browser.control_enter();
    browser.sees("#notices", "login is queued for top again.");
    browser.click(".card h4 a");

    browser.lists(".timeline tbody tr:first-child td:last-child", &["1d1h"]);
    browser.sees(".timeline tbody tr:last-child", "1h0m");
    browser.sees(".axis", "1d2h in all");
    swarm.ctl("log --task login").prints("1d1h").prints("1h0m").prints("by operator").lacks("dismissed");
    browser.lists("[data-event=recalled] p:first-child", &["operator recalled it for top"]);
    browser.lists("[data-event=retried] p:first-child", &["operator sent it back to top · Use a file"]);
    browser.lists("#comments .prose", &["Recalled it", "Return to top; fail: No database", "Sent it back: Use a file"]);
}
