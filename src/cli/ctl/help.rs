//! The layout of `swarmctl --help`: the commands in groups, by what somebody wants to do.

/// Each group's heading, and its commands in the order in which they are usually needed.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Set up and run a swarm", &["demo", "init", "up", "attach", "restart", "down", "pause", "resume", "confirm"]),
    ("Give it work, and land the results", &["task", "approve", "land", "sync"]),
    ("See what is going on", &["status", "attention", "dashboard", "usage", "log", "queue", "show"]),
    ("Steer an agent, or help one that is stuck", &["answer", "say", "retry", "skip", "allow", "anchor"]),
    ("Mend and clean up", &["doctor", "checkpoint", "prune", "uninstall"]),
    ("Use other machines", &["join", "leave"]),
    ("Mostly for agents", &["context", "prompt", "check", "verify", "recall", "hotfix"]),
    ("Get help", &["completions", "man"]),
];
const WIDTH: usize = 100;

/// Clap has one heading for all commands, so the list is written into its template.
pub(super) fn grouped(swarmctl: clap::Command) -> clap::Command {
    let heading = *swarmctl.get_styles().get_header();
    let literal = *swarmctl.get_styles().get_literal();
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for command in names.iter().filter_map(|name| swarmctl.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let about = textwrap::wrap(&about, WIDTH - 15).join(&format!("\n{:15}", ""));
            template += &format!("  {literal}{:12}{literal:#} {about}\n", command.get_name());
        }
    }
    swarmctl.help_template(format!("{template}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}
