//! The commands of an Attention item, as what the dashboard offers for them. So a new kind needs no code here.

use crate::views::attention::Item;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Offer {
    Approve,
    Retry {
        takes_comment: bool,
    },
    Skip,
    Answer,
    Show,
    Cancel(String),
    Confirm {
        acknowledge: bool,
    },
    Mend,
    Restart(String),
    Up,
    StartDaemon,
    /// Only a terminal can run it.
    Command(String),
}

impl Offer {
    fn parse(command: &str) -> Self {
        let words = shlex::split(command).unwrap_or_default();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["swarmctl", "approve", ..] => Self::Approve,
            ["swarmctl", "retry", .., "--comment", _] => Self::Retry { takes_comment: true },
            ["swarmctl", "retry", ..] => Self::Retry { takes_comment: false },
            ["swarmctl", "skip", ..] => Self::Skip,
            ["swarmctl", "answer", ..] => Self::Answer,
            ["swarmctl", "show", ..] => Self::Show,
            ["swarmctl", "task", "cancel", .., task] => Self::Cancel(task.into()),
            ["swarmctl", "confirm"] => Self::Confirm { acknowledge: false },
            ["swarmctl", "confirm", "--acknowledge"] => Self::Confirm { acknowledge: true },
            ["swarmctl", "doctor", "--fix"] => Self::Mend,
            ["swarmctl", "restart", role] => Self::Restart(role.into()),
            ["swarmctl", "up"] => Self::Up,
            ["handoffd"] => Self::StartDaemon,
            _ => Self::Command(command.into()),
        }
    }

    pub(super) fn all(item: &Item) -> Vec<Self> {
        item.commands.iter().map(|command| Self::parse(command)).collect()
    }

    /// Its name in a form's address, if a form can post it.
    pub(super) fn verb(&self) -> Option<&'static str> {
        Some(match self {
            Self::Approve => "approve",
            Self::Retry { .. } => "retry",
            Self::Skip => "skip",
            Self::Answer => "answer",
            Self::Cancel(_) => "cancel",
            Self::Confirm { acknowledge: false } => "confirm",
            Self::Confirm { acknowledge: true } => "acknowledge",
            Self::Mend => "mend",
            Self::Restart(_) => "restart",
            Self::Up => "up",
            Self::StartDaemon => "daemon",
            Self::Show | Self::Command(_) => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_without_a_button_is_kept_as_it_is() {
        assert_eq!(Offer::parse("swarmctl task cancel 'it'\\''s new'"), Offer::Cancel("it's new".into()));
        assert_eq!(Offer::parse("swarmctl retry -- -x --comment TEXT"), Offer::Retry { takes_comment: true });
        for command in ["swarmctl attach coder", "git status", "swarmctl 'unclosed"] {
            assert_eq!(Offer::parse(command), Offer::Command(command.into()));
        }
    }
}
