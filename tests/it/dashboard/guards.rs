//! Who is refused, and that what agents write stays text.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use super::{Dashboard, Paned, Reply, ask, client, with_approval};
use crate::fixture::{HANDOFFS, OP, Swarm, eventually};

/// Every page and file that links lead to from the board.
fn crawl(dashboard: &Dashboard) -> BTreeMap<String, Reply> {
    let (mut seen, mut due) = (BTreeMap::new(), vec![format!("/?token={}", dashboard.token)]);
    while let Some(address) = due.pop() {
        let address = address.split('#').next().unwrap().to_owned();
        if !address.is_empty() && !address.starts_with("/do/") && !seen.contains_key(&address) {
            assert!(address.starts_with('/') && !address.starts_with("//"), "{address} is not ours");
            let reply = dashboard.fetch(&address).is(200);
            due.extend(reply.addresses(""));
            seen.insert(address, reply);
        }
    }
    seen
}

#[test]
fn nothing_answers_without_the_token() {
    let swarm = with_approval();
    let dashboard = Dashboard::start(&swarm);
    let approve = dashboard.board().address("/do/approve");
    let mut addresses: Vec<_> = crawl(&dashboard).into_keys().collect();
    addresses.extend(["/pulse", "/morph.js", "/nowhere"].map(|path| format!("{path}?token={}", dashboard.token)));
    let own = format!("token={}", dashboard.token);
    for wrong in ["", "token=", "token=0", &own[..own.len() - 1], &format!("{own}0"), &format!("x{own}")] {
        for address in &addresses {
            let reply = dashboard.fetch(&address.replace(&own, wrong)).is(403).says("token is missing or wrong");
            assert!(!reply.body.contains(&dashboard.token));
        }
        dashboard.submit(&approve.replace(&own, wrong), &[]).is(403);
    }
    swarm.waiting("approval");
    assert_ne!(Dashboard::start(&swarm).token, dashboard.token);
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let swarm = with_approval();
    let dashboard = Dashboard::start(&swarm);
    let port = dashboard.origin.strip_prefix("http://127.0.0.1:").unwrap();
    let approve = format!("{}{}", dashboard.origin, dashboard.board().address("/do/approve"));
    let get = |name, value: &str| Reply::of(client(0).get(&dashboard.url).header(name, value).call());
    let post = |name, value: &str| Reply::of(client(0).post(&approve).header(name, value).send_form([("text", "")]));
    for host in [&format!("foreign.invalid:{port}"), &format!("127.0.0.1.invalid:{port}"), "localhost", "127.0.0.1:1"] {
        get("Host", host).is(403).says("Host").lacks("login");
        post("Host", host).is(403).says("Host");
    }
    for origin in ["http://foreign.invalid", "null", "http://127.0.0.1:1", &format!("https://127.0.0.1:{port}")] {
        get("Origin", origin).is(403).says("foreign Origin").lacks("login");
        post("Origin", origin).is(403).says("foreign Origin");
    }
    swarm.waiting("approval");
    get("Host", &format!("localhost:{port}")).is(200).says("login");
    post("Origin", &dashboard.origin).is(303);
    assert!(swarm.attention().is_empty());
}

#[test]
fn no_get_changes_anything_and_every_answer_has_the_policy() {
    let swarm = with_approval();
    let (dashboard, before) = (Dashboard::start(&swarm), swarm.ctl("log --json").ok().out);
    let pages = crawl(&dashboard);
    let actions: Vec<_> = pages.values().flat_map(|page| page.addresses("/do/")).collect();
    assert!(actions.len() > 10, "{actions:?}");
    let refusals: Vec<_> = actions.iter().map(|action| dashboard.fetch(action).is(405)).collect();
    assert_eq!(swarm.ctl("log --json").ok().out, before);
    for reply in pages.values().chain(&refusals).chain([&dashboard.fetch("/")]) {
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
        assert!(policy.contains("frame-ancestors 'none'") && !reply.headers.contains_key("set-cookie"));
    }
}

#[test]
fn a_request_over_the_limit_is_refused_and_the_longest_task_is_not() {
    let swarm = Swarm::abc("");
    let dashboard = Dashboard::start(&swarm);
    let (host, new) = (&dashboard.origin["http://".len()..], dashboard.board().address("/do/new"));
    let over = (13 << 20) + 1;
    let announced = format!("Content-Length: {over}\r\n\r\n");
    let unannounced = format!("Transfer-Encoding: chunked\r\n\r\n{over:x}\r\n{}", "x".repeat(over));
    for rest in [announced, unannounced] {
        let mut stream = TcpStream::connect(host).unwrap();
        let kind = "Content-Type: application/x-www-form-urlencoded";
        write!(stream, "POST {new} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n{kind}\r\n{rest}").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("limit of 13 MiB"), "{answer}");
    }
    dashboard.submit(&new, &[("name", "long"), ("text", &"é".repeat(2 << 20))]).is(200).says("Created long");
    dashboard.page("/task", "long").is(200).says("The text is cut here");
}

#[test]
fn it_listens_on_loopback_alone_and_stops_on_ctrl_c() {
    let swarm = Swarm::abc("");
    let mut dashboard = Dashboard::start(&swarm);
    let port: u16 = dashboard.origin.strip_prefix("http://127.0.0.1:").unwrap().parse().unwrap();
    if cfg!(target_os = "linux") {
        let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
        let listens = |address: &str| sockets.contains(&format!("{address}:{port:04X} 00000000:0000 0A"));
        assert!(listens("0100007F") && !listens("00000000"), "{sockets}");
    }
    swarm.ctl(&format!("dashboard --port {port}")).exits(1).warns("could not listen").warns("without --port");
    assert!(dashboard.interrupt().success());
}

/// It would close an attribute and open an element. A task's name may hold no slash.
fn markup(field: &str) -> String {
    format!("\"><x-{field}>")
}

#[track_caller]
fn assert_all_are_text(dashboard: &Dashboard, fields: &[&str]) {
    let pages = crawl(dashboard);
    for (address, page) in &pages {
        assert!(!page.body.contains("<x-"), "{address} has an agent's element:\n{}", page.body);
        assert!(!page.body.contains(['\u{1b}', '\u{202e}']), "{address} has a control character");
    }
    let text: String = pages.values().map(Reply::text).collect();
    let missing: Vec<_> = fields.iter().filter(|field| !text.contains(&markup(field))).collect();
    assert!(missing.is_empty(), "no page shows {missing:?}");
}

#[test]
fn markup_in_whatever_an_agent_writes_is_shown_as_text() {
    let swarm = Swarm::abc("approve = [\"a\"]\n[role.a]\norchestrator = true\n");
    let quoted = |field| format!("'{}'", markup(field));
    let (task, second) = (markup("name"), markup("second"));
    let about = format!("--text {} --under {}", quoted("text"), quoted("lineage"));
    swarm.sh("a", &format!("swarmctl task new {} {about} && ready_for_next", quoted("name"))).ok();
    swarm.write("a", &markup("path"), format!("{}\n\u{1b}[2J\u{202e}\n", markup("content")));
    swarm.write("a", "tmp/brief", markup("brief"));
    swarm.sh("a", &format!("git add -A && git commit -qm {}", quoted("subject"))).ok();
    swarm.send_with("a", "b", &task, &format!("--brief tmp/brief --scope {}", quoted("scope"))).ok();
    let dashboard = Dashboard::start(&swarm);
    assert_all_are_text(&dashboard, &["name", "text", "lineage", "path", "content", "subject", "brief", "scope"]);

    let approved = dashboard.press("approve", &[]).says(&format!("Approved: {task}"));
    assert!(!approved.body.contains("<x-"));
    swarm.next("b").ok();
    swarm.write("b", &markup("edit"), "draft\n");
    ask(&swarm, "b", &markup("question"));
    swarm.note("c", "b", &markup("note")).ok();
    swarm.ctl(&format!("task new {}", quoted("second"))).ok();
    swarm.next("a").ok();
    swarm.commit("a", "tasks/plan.md", "plan\n").ok();
    swarm
        .send_with(
            "a",
            "c",
            &second,
            &format!("--status fail --reason {} --force {}", quoted("reason"), quoted("force")),
        )
        .ok();
    let by_hand =
        format!("from: {}\nto: {}\ntype: {}\n\n{}\n", markup("from"), markup("to"), markup("type"), markup("body"));
    swarm.write(OP, &format!("{HANDOFFS}/outbox/50_{}.handoff", markup("file")), by_hand);
    swarm.deliver();
    let said = swarm.ctl("say hello").ok().out;
    swarm.write("a", "tmp/reply", markup("reply"));
    swarm.sh("a", &format!("pack_dashboard_request answer {} tmp/reply", said.split_whitespace().last().unwrap())).ok();
    let fields = ["edit", "question", "note", "second", "reason", "force", "from", "to", "type", "body", "reply"];
    assert_all_are_text(&dashboard, &fields);

    let refused = dashboard.press("new", &[("name", &task), ("text", "</textarea><x-typed>")]).is(409).says(&task);
    let unknown = dashboard.page("/task", &markup("unknown")).is(404).says(&markup("unknown"));
    assert!(!refused.body.contains("<x-") && !unknown.body.contains("<x-"));
}

#[test]
fn markup_in_a_pane_is_shown_as_text() {
    let Some(paned) = Paned::start(&format!("echo '{}'; printf '> '; cat", markup("pane"))) else { return };
    let dashboard = Dashboard::start(&paned.swarm);
    paned.swarm.start("a", "login");
    paned.swarm.sh(OP, "printf '[timing]\\nstalled_after = \"1ms\"\\n' >> .swarmforge/config.toml").ok();
    eventually("Attention quotes the pane", || dashboard.board().body.contains("<pre class=\"tail\">"));
    eventually("the pane is shown", || dashboard.page("/role", "a").text().contains("x-pane"));
    assert_all_are_text(&dashboard, &["pane"]);
}
