//! The shape of `src/`: imports point one way, and some knowledge stays in one place.
//!
//! A file imports another if it names an item that the other defines, through any number of `pub use`.
//! Neither `mod x;` nor a `pub use` is an import by itself.

mod checks;
mod examples;
mod parse;
mod tree;

use std::path::Path;

use tree::Tree;

#[track_caller]
fn assert_holds(check: fn(&Tree) -> Vec<String>, rule: &str) {
    let source = Tree::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(source.imports().values().any(|imports| !imports.is_empty()), "no import was found at all");
    let breaches = check(&source);
    assert!(breaches.is_empty(), "{rule}:\n  {}", breaches.join("\n  "));
}

#[test]
fn imports_point_down_the_layers() {
    assert_holds(checks::layers, "A file may import only from its own folder or from a lower layer");
}

#[test]
fn the_architecture_page_has_these_layers() {
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/architecture.md")).unwrap();
    let layers = checks::LAYERS.map(|layer| layer.join(", ")).join(" → ");
    assert!(page.contains(&layers), "docs/architecture.md should show:\n{layers}");
}

#[test]
fn files_form_no_cycle() {
    assert_holds(checks::cycles, "These files import each other in a circle");
}

#[test]
fn no_command_imports_another() {
    assert_holds(checks::commands, "What two commands share belongs in src/ops");
}

#[test]
fn only_git_names_gix() {
    assert_holds(checks::gix, "These files name gix, which only src/git may");
}

#[test]
fn only_cluster_names_nats() {
    assert_holds(checks::nats, "These files name async_nats, which only src/cluster may");
}

#[test]
fn only_one_file_tells_the_flows_apart() {
    assert_holds(checks::flow_variants, "These files name a variant of Flow, which only src/model/flow.rs may");
}

#[test]
fn only_github_runs_gh() {
    let runs_gh = |file: &Path| std::fs::read_to_string(file).unwrap().contains("\"gh\"");
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&src).flatten().map(ignore::DirEntry::into_path);
    let found: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|kind| kind == "rs") && runs_gh(file)).collect();
    assert_eq!(found, [src.join("github/gh.rs")]);
}
