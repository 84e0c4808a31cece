//! Made-up crates, which show that each check can fail and what it lets pass.

use super::checks;
use super::tree::Tree;

#[test]
fn an_import_upwards_or_sideways_breaks_the_layers() {
    let tree = Tree::of(&[
        ("cli/mod.rs", "use crate::store::queue::Queue; pub fn print() {}"),
        ("clock.rs", "use crate::text::trim; use crate::model::task::Task;"),
        ("git/repo.rs", "use crate::store::queue::Queue; use crate::text::trim;"),
        ("model/task.rs", "pub struct Task; fn show() { crate::cli::print() }"),
        ("store/queue.rs", "use crate::model::task::Task; pub struct Queue;"),
        ("text.rs", "pub fn trim() {}"),
        ("utils/mod.rs", ""),
    ]);
    assert_eq!(
        checks::layers(&tree),
        [
            "clock.rs imports model/task.rs",
            "git/repo.rs imports store/queue.rs",
            "model/task.rs imports cli/mod.rs",
            "utils/mod.rs is in a folder that has no layer",
        ]
    );
}

#[test]
fn every_way_to_name_an_item_leads_to_the_file_that_defines_it() {
    for text in [
        "use crate::ops::send::send;",
        "use crate::ops::send;",
        "use crate::ops::{self, post as other};",
        "use crate::ops; fn f() { ops::post() }",
        "use crate::ops::*; fn f() { post() }",
        "use crate::ops::Letter;",
        "fn f() { use super::super::ops::post; }",
        "fn f() -> Vec<crate::ops::Letter> {}",
        "fn f() { println!(\"{}\", [crate::ops::post()]) }",
        "mod inner { use super::super::super::ops::post; }",
    ] {
        let tree = Tree::of(&[
            ("model/task.rs", text),
            ("ops/mod.rs", "mod send; pub use send::{send, send as post}; pub use self::send::*;"),
            ("ops/send.rs", "pub struct Letter; pub fn send() {}"),
        ]);
        assert_eq!(checks::layers(&tree), ["model/task.rs imports ops/send.rs"], "{text}");
    }
}

#[test]
fn test_code_may_import_anything() {
    let tree = Tree::of(&[
        ("cli/mod.rs", "pub fn print() {}"),
        ("model/mod.rs", "#[cfg(test)] mod examples; #[cfg(test)] mod tests { use crate::cli::print; }"),
        ("model/examples.rs", "use crate::cli::print;"),
        ("model/task.rs", "#[cfg(test)] fn show() { crate::cli::print() }"),
        ("model/team.rs", "#[cfg(not(test))] fn show() { crate::cli::print() }"),
    ]);
    assert_eq!(checks::layers(&tree), ["model/team.rs imports cli/mod.rs"]);
}

#[test]
fn a_cycle_is_found_through_re_exports_which_make_none_themselves() {
    let with_team = |team| {
        Tree::of(&[
            ("model/mod.rs", "mod task; mod team; pub use task::Task; pub use team::Team; pub struct Id;"),
            ("model/task.rs", "use super::{Id, Team}; pub struct Task;"),
            ("model/team.rs", team),
        ])
    };
    assert!(checks::cycles(&with_team("pub struct Team;")).is_empty());
    assert_eq!(
        checks::cycles(&with_team("pub struct Team(super::Task);")),
        ["model/task.rs -> model/team.rs -> model/task.rs"]
    );
}

#[test]
fn a_command_may_import_only_its_own_files() {
    let tree = Tree::of(&[
        ("commands/land.rs", "use super::send::draft::Draft; pub fn land() {}"),
        ("commands/send/draft.rs", "pub struct Draft;"),
        ("commands/send/mod.rs", "use draft::Draft;"),
        ("commands/sync.rs", "fn sync() { super::land::land() }"),
    ]);
    assert_eq!(
        checks::commands(&tree),
        ["commands/land.rs imports commands/send/draft.rs", "commands/sync.rs imports commands/land.rs"]
    );
}

#[test]
fn gix_is_found_outside_git() {
    let tree = Tree::of(&[
        ("git/repo.rs", "use gix::Repository;"),
        ("model/ids.rs", "pub use gix::ObjectId;"),
        ("ops/merge.rs", "/// Not with gix::merge.\nfn merge() {}"),
        ("views/diff.rs", "fn open() { gix::open(\".\"); }"),
    ]);
    assert_eq!(checks::gix(&tree), ["model/ids.rs", "views/diff.rs"]);
}

#[test]
fn a_variant_of_flow_is_found_outside_its_file() {
    let tree = Tree::of(&[
        ("model/flow.rs", "pub enum Flow { Pipeline } fn first() -> Flow { Flow::Pipeline }"),
        ("model/team.rs", "impl Flow { fn is_flat(self) -> bool { self == Self::Pipeline } }"),
        ("ops/gate.rs", "fn f() { Flow::default(); Flow::ALL; ControlFlow::Break(()); }"),
        ("ops/mail.rs", "fn f(flow: Flow) -> bool { matches!(flow, Flow::Hierarchy) }"),
        ("rules/chain.rs", "use crate::model::flow::Flow::*;"),
    ]);
    assert_eq!(checks::flow_variants(&tree), ["model/team.rs", "ops/mail.rs", "rules/chain.rs"]);
}
