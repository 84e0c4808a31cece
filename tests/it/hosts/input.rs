//! What a host sends is input. Each bad message here is a real one with one thing changed.

use serde_json::json;

use super::Pair;
use super::server::Message;
use crate::fixture::{OP, eventually};

/// All that a message could change at the hub.
const EVERYTHING: &str =
    "cat .swarmforge/journal.jsonl .swarmforge/state/live.json .swarmforge/cluster/roll.json; git for-each-ref";

/// The post with the result of the task t, which the hub has not got. The host's daemon is left dead.
fn intercepted(pair: &mut Pair) -> Message {
    let Pair { hub, host, server } = pair;
    hub.makes("t");
    host.receives("a", "t");
    hub.kill();
    let mut tap = server.tap("swarm.*.post.*");
    host.commit("a", "t.txt", &"a line\n".repeat(100)).ok();
    host.hand_on("a").ok();
    let post = tap.next_letter();
    host.kill();
    server.wipe();
    let connections = hub.log().matches("server connected").count();
    hub.run();
    eventually("the hub is back", || hub.log().matches("server connected").count() > connections);
    post
}

type Forgery = (&'static str, fn(&mut Message));

const FORGERIES: [Forgery; 11] = [
    ("it is malformed: invalid type", |post| post.json = json!("hello")),
    ("it is malformed: missing field", |post| post.json["body"] = json!({})),
    ("it is malformed: unknown variant `approve`", |post| {
        post.json["body"]["letter"]["deed"] = json!({ "approve": "t" });
    }),
    ("it is malformed: not a commit's id", |post| {
        post.json["body"]["letter"]["deed"]["handoff"]["work"]["head"] = json!("--upload-pack=true");
    }),
    ("its release 9.0.0 (protocol 7) cannot work with the release", |post| {
        post.json = json!({ "protocol": 7, "release": "9.0.0", "body": 1 });
    }),
    ("its bundle cannot be used", |post| {
        let middle = post.bundle.len() - 60;
        post.bundle[middle] ^= 0xff;
    }),
    ("its bundle cannot be used", |post| post.bundle.truncate(200)),
    ("it names a commit that it does not bring", |post| post.bundle.clear()),
    ("its bundle cannot be used", |post| {
        post.json["body"]["letter"]["deed"]["handoff"]["work"]["head"] = json!("2".repeat(40));
    }),
    ("another clone has joined as one", |post| post.json["body"]["clone"] = json!("feed")),
    ("two is a clone of another repository", |post| {
        post.subject = post.subject.replace(".one", ".two");
        post.json["body"]["landmarks"] = json!(["3".repeat(40)]);
    }),
];

#[test]
fn a_bad_message_is_refused_with_its_reason_and_changes_nothing() {
    let Some(mut pair) = Pair::start("") else { return };
    let post = intercepted(&mut pair);
    let Pair { hub, host, server } = &mut pair;
    let tap = server.tap("nothing");
    let before = hub.sh(OP, EVERYTHING).ok().out;
    for (reason, forge) in FORGERIES {
        let mut forged = post.clone();
        forge(&mut forged);
        let logged = hub.log().len();
        tap.publish(&forged.subject, forged.bytes());
        eventually(reason, || hub.log()[logged..].contains("refused a message of the host"));
        assert!(hub.log()[logged..].contains(reason), "{reason}: {}", hub.log());
        assert_eq!(hub.sh(OP, EVERYTHING).ok().out, before, "{reason}");
    }
    assert!(hub.shows("host_trouble")["summary"].to_string().contains("a message of one is refused: its bundle"));
    hub.ctl("doctor").exits(1).prints("its bundle cannot be used");

    tap.publish(&post.subject, post.bytes());
    hub.hears("b", "TASK_NAME: t");
    let after = hub.sh(OP, EVERYTHING).ok().out;
    tap.publish(&post.subject, post.bytes());
    hub.logs("its letter 1 is a repeat");
    assert_eq!(hub.sh(OP, EVERYTHING).ok().out, after);
    host.run();
    host.settles();
    assert_eq!((hub.count("sent", "t"), hub.attention().len()), (1, 0));
}

#[test]
fn an_oversized_or_replaced_object_is_refused() {
    let Some(Pair { hub, server, host: _host }) = &Pair::start("") else { return };
    let id = serde_json::from_str::<serde_json::Value>(&hub.read(OP, ".swarmforge/cluster/roll.json")).unwrap()["hub"]
        .clone();
    let id = id.as_str().unwrap();
    let tap = server.tap("nothing");
    let before = hub.sh(OP, EVERYTHING).ok().out;
    for (size, reason) in [(100, "has been replaced"), ((256 << 20) + 1, "over the limit of 256 MiB")] {
        tap.runtime.block_on(async {
            let objects =
                async_nats::jetstream::new(tap.client.clone()).get_object_store(format!("swarm_{id}")).await.unwrap();
            objects.put("post.one", &mut vec![0; size].as_slice()).await.unwrap();
        });
        tap.publish(&format!("swarm.{id}.post.one"), b"object:0".to_vec());
        hub.logs(reason);
    }
    assert_eq!(hub.sh(OP, EVERYTHING).ok().out, before);
}

#[test]
fn a_host_cannot_speak_for_anothers_worker_or_write_the_hubs_journal() {
    let Some(mut pair) = Pair::start("") else { return };
    let mut post = intercepted(&mut pair);
    post.subject = post.subject.replace(".one", ".two");
    let events = [("approved", "a@two"), ("blocked", "b"), ("blocked", "a@one")];
    let events = events.map(|(event, worker)| json!({ "event": event, "role": worker }));
    post.json["body"]["news"]["events"] = json!({ "from": 0, "to": 9, "lines": events });
    let entry =
        json!({ "at": "2026-01-01T00:00:00Z", "role": "a", "task": null, "input": 1, "cached": 0, "output": 0 });
    let stretch = json!({ "from": 0, "to": 9, "lines": [entry] });
    post.json["body"]["news"]["usage"] = json!({ "a@one": stretch, "../../x@two": stretch });
    pair.server.tap("nothing").publish(&post.subject, post.bytes());
    let hub = &pair.hub;
    hub.shows("late_result");
    assert_eq!([hub.lane("t"), hub.state("t")], ["a", "working"]);
    assert!(hub.events("approved").is_empty() && hub.events("blocked").is_empty());
    assert!(!hub.has(OP, ".swarmforge/usage") && !hub.has(OP, "x@two"));
}

#[test]
fn the_hub_refuses_an_outside_object_that_a_host_has_let_through() {
    let Some(mut pair) = Pair::start("") else { return };
    let mut post = intercepted(&mut pair);
    let Pair { hub, host, server } = &pair;
    let link = format!("git update-index --add --cacheinfo 160000,{},vendor", "1".repeat(40));
    host.sh("a", &format!("{link} && git commit -qm Link && git bundle create -q tmp/bundle HEAD")).ok();
    post.json["body"]["letter"]["deed"]["handoff"]["work"]["head"] = json!(host.head("a"));
    post.bundle = std::fs::read(host.dir("a").join("tmp/bundle")).unwrap();
    server.tap("nothing").publish(&post.subject, post.bytes());
    eventually("it is refused", || hub.count("result_refused", "t") == 1);
    hub.ctl("log").ok().prints("vendor needs a new LFS");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_result_that_the_hub_can_never_take_in_holds_up_no_later_one() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.makes("t");
    host.receives("a", "t");
    host.kill();
    host.commit("a", "first.txt", "x").ok();
    let unknown = host.head("a");
    host.commit("a", "second.txt", "x").ok();
    host.hand_on("a").ok();
    // As if the hub had since purged the commit that the result builds on.
    let file = ".swarmforge/cluster/outbox/000000001.letter";
    let mut letter: serde_json::Value = serde_json::from_str(&host.read(OP, file)).unwrap();
    letter["deed"]["handoff"]["work"]["known"] = json!([unknown]);
    host.write(OP, file, letter.to_string());
    host.run();
    hub.shows("host_trouble");
    let saved = host.receives("a", "t").prints("its bundle cannot be used").saved_ref();
    host.sh("a", &format!("git reset -q --hard {saved} && swarm_handoff --next")).ok();
    hub.hears("b", "TASK_NAME: t");
    assert!(hub.has("b", "second.txt") && hub.attention().is_empty());
}

#[test]
fn a_report_of_orders_that_were_never_given_stops_no_other_host() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    let two = hub.host("two", "a=1");
    host.kill();
    let file = ".swarmforge/cluster/membership.json";
    let mut membership: serde_json::Value = serde_json::from_str(&host.read(OP, file)).unwrap();
    membership["seen"] = json!({ "epoch": u64::MAX, "number": u64::MAX });
    host.write(OP, file, membership.to_string());
    host.run();
    hub.logs("orders that were never given");
    hub.run();
    hub.makes("t");
    two.receives("a", "t");
}
