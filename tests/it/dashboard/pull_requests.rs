//! Pull requests on the board, on a task's page and on the landing page.

use super::{Dashboard, visit};
use crate::pull_requests::forge::MergeMethod;
use crate::pull_requests::server::Reply;
use crate::pull_requests::{proposed, swarm};

const LINK: &str = "https://forge.test/acme/app/pull/1";

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_task_goes_through_its_pull_request_in_a_browser() {
    let Some((swarm, forge)) = swarm("") else { return };
    swarm.finish("one", "one", "x");
    let Some((dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.keys("l");
    browser.click("#waiting .good");
    browser.sees("#sheet", "This pushes to origin");
    browser.click("#sheet .good");
    browser.lists("#in-review h3", &["one"]);
    dashboard.after_runs();

    // An outage while it is in review has a button too.
    forge.fail("", Reply::error(502, "Server Error"));
    swarm.ctl("land").exits(1);
    forge.recover();
    forge.check(1, "build", None);
    browser.click(".item .primary");
    browser.click("#sheet .good");
    browser.sees("#in-review", "Pull request #1 waits for its checks: build");
    browser.lists(".item", &[]);

    forge.merge(&swarm, 1, MergeMethod::Squash);
    swarm.ctl("land").ok();
    browser.sees("#landed", "Pull request #1 is merged");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn each_page_links_to_it_and_shows_githubs_words_as_text() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.check(1, "<img src=x>", None);
    swarm.ctl("land").ok();
    let dashboard = Dashboard::start(&swarm);
    for page in [dashboard.board(), dashboard.page("/task", "one"), dashboard.page("/landing", "")] {
        assert!(page.body.contains(&format!(r#"href="{LINK}" target="_blank" rel="noreferrer""#)));
        assert!(!page.says("Pull request #1 waits for its checks: <img src=x>").body.contains("<img src=x>"));
    }

    forge.pull(1, |pull| pull.is_closed = true);
    swarm.ctl("land").exits(1);
    let form = dashboard.form(&dashboard.page("/task", "one").says("was closed without a merge"), "land");
    dashboard.send(&form, &[]);
    dashboard.after_runs().says("one in review");
}
