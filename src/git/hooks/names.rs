//! The names of git's hooks, grouped by when they get a shim.

/// The hooks that the operator's checkout needs.
pub(super) const FOR_OPERATOR: [&str; 4] = ["prepare-commit-msg", "post-commit", "post-merge", "post-applypatch"];
/// The hooks that it needs if a worker commits there too. No others are ever put into git's default folder.
pub(super) const FOR_WORKER: [&str; 6] =
    ["prepare-commit-msg", "post-commit", "post-merge", "post-applypatch", "commit-msg", "post-rewrite"];
/// The hooks that always have a shim in our own folder.
pub(crate) const ALWAYS: [&str; 14] = [
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
    "pre-auto-gc",
    "sendemail-validate",
];
/// The hooks that get a shim only if the user has one, since they run very often or change what git does.
pub(crate) const ON_DEMAND: [&str; 9] = [
    // `prepare-commit-msg` always runs before it, and puts its shim in place for the first commit that needs one.
    "commit-msg",
    "reference-transaction",
    "post-index-change",
    "push-to-checkout",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
];
