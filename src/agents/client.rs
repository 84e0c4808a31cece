//! What a client's screen says, by its profile.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::screen::{self, FRAME, Input, Screen};
use super::tmux::Tmux;
use crate::error::Result;
use crate::model::profile::{BuiltIn, Hooks, Profile};

const USUAL_PROMPTS: [&str; 3] = [">", "›", "❯"];
/// The name of the profile for a client that has none of its own.
const CAUTIOUS: &str = "*";

static BUILT_IN: LazyLock<BTreeMap<String, Profile>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        agent: BTreeMap<String, Profile>,
    }
    let file: File = toml::from_str(include_str!("../../packs/agents.toml")).expect("a test parses the embedded file");
    file.agent
});

/// The profile of the agent with this name: the settings' own table, over the one that it starts from.
pub(crate) fn profile(name: &str, own: Option<&Profile>) -> Profile {
    let namesake = name.parse().ok().filter(|client: &BuiltIn| own.is_none() || client.underlies_its_table());
    let base = own.and_then(|own| own.extends).or(namesake).map_or(CAUTIOUS, <&str>::from);
    let base = BUILT_IN.get(base).cloned().unwrap_or_default();
    let mut profile = own.cloned().unwrap_or_default().over(base);
    profile.command.get_or_insert_with(|| vec![name.to_owned(), "{prompt}".to_owned()]);
    profile
}

/// Whether a name in `deny_tools` stands for this tool. It means the same whichever client plays the role.
pub(crate) fn covers(denied: &str, tool: &str, own: Option<&Profile>) -> bool {
    let is_denied = |name: &String| name.eq_ignore_ascii_case(denied);
    let profiles = || BUILT_IN.values().chain(own);
    let is_called = |kind: &String, name: &dyn Fn(&String) -> bool| {
        name(kind) || profiles().filter_map(|profile| profile.tools.get(kind)).any(|tools| tools.same.iter().any(name))
    };
    let is_this_tool = |name: &String| name == tool;
    denied.eq_ignore_ascii_case(tool)
        || profiles().flat_map(|profile| &profile.tools).any(|(kind, tools)| {
            is_called(kind, &is_denied) && (is_called(kind, &is_this_tool) || tools.also.iter().any(is_this_tool))
        })
}

/// The state that a pane's screen shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    /// No agent runs there, for this reason.
    Gone(String),
    /// The pane takes no keys. The words complete "its pane ...".
    Barred(&'static str),
    Dialog,
    Busy,
    /// The input box holds somebody's words, or an earlier wake line.
    Draft,
    /// An empty input box, and no sign of a turn.
    Ready,
    /// No input box is to be seen.
    Unknown,
}

/// All that one look at a pane tells.
#[derive(Clone, Debug)]
pub(crate) struct Look {
    pub(crate) sight: Sight,
    /// A usage-limit message shows. It may stand beside a dialog or an empty box.
    pub(crate) limited: bool,
    /// The agent is idle, and the last that it said holds a question.
    pub(crate) asks: bool,
    pub(crate) last_words: Vec<String>,
    pub(crate) fingerprint: String,
    /// What the input box holds, without spaces, when the cursor is at the end of it.
    pub(super) typed: Option<String>,
}

impl Sight {
    /// The state in words that complete "its pane ...".
    pub(crate) fn describe(&self) -> &str {
        match self {
            Self::Gone(_) => "has no agent",
            Self::Barred(why) => why,
            Self::Dialog => "shows a dialog",
            Self::Busy => "shows a running turn",
            Self::Draft => "has a draft in its input box",
            Self::Ready => "is ready",
            Self::Unknown => "shows no input box that its profile knows",
        }
    }
}

impl Look {
    /// What there is to see of a pane that no longer exists.
    pub(crate) fn absent() -> Self {
        let sight = Sight::Gone("its pane is gone".into());
        Self { sight, limited: false, asks: false, last_words: Vec::new(), fingerprint: String::new(), typed: None }
    }

    /// Whether the input box holds exactly this line.
    pub(crate) fn holds(&self, line: &str) -> bool {
        self.typed.as_ref().is_some_and(|typed| typed.chars().eq(line.chars().filter(|c| !c.is_whitespace())))
    }
}

/// A profile, ready to read screens.
#[derive(Debug)]
pub(crate) struct Client {
    prompts: Vec<String>,
    placeholder: Option<Regex>,
    fullscreen: bool,
    /// It looks idle for a moment before a turn that our hook has kept going.
    pub(super) pauses_between_turns: bool,
    busy: Option<Regex>,
    dialog: Option<Regex>,
    limited: Option<Regex>,
}

impl Client {
    pub(crate) fn new(profile: &Profile) -> Self {
        // An empty pattern would match every screen, so it stands for none. The settings refuse one that is invalid.
        let compile = |pattern: &Option<String>| Regex::new(pattern.as_ref().filter(|text| !text.is_empty())?).ok();
        let own =
            profile.prompt.as_ref().map(|prompt| vec![prompt.replace(|c: char| c.is_whitespace() || c == '│', "")]);
        Self {
            prompts: own.unwrap_or_else(|| USUAL_PROMPTS.map(String::from).into()),
            placeholder: compile(&profile.placeholder),
            fullscreen: profile.fullscreen.unwrap_or(false),
            pauses_between_turns: profile.hooks == Some(Hooks::Opencode),
            busy: compile(&profile.busy),
            dialog: compile(&profile.dialog),
            limited: compile(&profile.limited),
        }
    }

    /// Whether a running turn can be told from its screen.
    pub(crate) fn shows_turns(&self) -> bool {
        self.busy.is_some()
    }

    pub(crate) fn look(&self, tmux: &Tmux, pane: &str) -> Result<Look> {
        Ok(self.read(&tmux.screen(pane)?))
    }

    fn is_prompt(&self, row: &str) -> bool {
        self.prompts.iter().any(|prompt| row.trim_start().starts_with(prompt))
    }

    /// The rows without those of earlier turns, which stand above an earlier prompt.
    fn last_turn<'a>(&self, rows: &'a [String]) -> &'a [String] {
        let Some(last) = rows.iter().rposition(|row| self.is_prompt(row)) else { return rows };
        if screen::bar(&self.prompts).is_none() {
            return &rows[last + 1..];
        }
        // An error stands behind the same bar as a prompt, so those rows are kept.
        &rows[rows[..last].iter().rposition(|row| !self.is_prompt(row)).map_or(0, |row| row + 1)..]
    }

    fn read(&self, screen: &Screen) -> Look {
        let ruled = if self.fullscreen { screen.input_between_rules(&self.prompts) } else { None };
        let input = ruled.or_else(|| screen.input(&self.prompts));
        let (above, below) = screen.near(input.as_ref());
        let shows_in = |above: &[String], pattern: &Option<Regex>| {
            // A narrow pane wraps a phrase over two rows.
            let whole = [above.join(" "), screen.title.clone()];
            pattern
                .as_ref()
                .is_some_and(|pattern| above.iter().chain(&below).chain(&whole).any(|row| pattern.is_match(row)))
        };
        let foot = self.fullscreen.then(|| screen.foot(input.as_ref()));
        let shows = |pattern| shows_in(foot.as_ref().unwrap_or(&above), pattern);
        let latest = if input.is_some() { self.last_turn(&above) } else { &above };
        let at_end = |input: &&Input| {
            let hint =
                input.typed.is_empty() && self.placeholder.as_ref().is_some_and(|hint| hint.is_match(&input.after));
            !input.broken && (input.after_is_faint || hint)
        };
        let typed = input.as_ref().filter(at_end).map(|input| input.typed.clone());
        let sight = match (&screen.gone, screen.barred) {
            (Some(why), _) => Sight::Gone(why.to_string()),
            _ if shows(&self.dialog) => Sight::Dialog,
            (_, Some(why)) => Sight::Barred(why),
            _ if shows(&self.busy) => Sight::Busy,
            _ if input.is_none() => Sight::Unknown,
            _ if typed.as_deref() == Some("") => Sight::Ready,
            _ => Sight::Draft,
        };
        let bare = |row: &String| row.trim_matches(|c: char| c.is_whitespace() || FRAME.contains(&c)).to_owned();
        let is_idle = matches!(sight, Sight::Ready | Sight::Draft);
        Look {
            limited: !matches!(sight, Sight::Gone(_) | Sight::Busy) && shows_in(latest, &self.limited),
            asks: is_idle && latest.iter().any(|row| !self.is_prompt(row) && bare(row).ends_with(['?', '？'])),
            last_words: match &foot {
                _ if is_idle => latest.iter().map(bare).collect(),
                Some(foot) if input.is_none() => foot.iter().map(bare).collect(),
                _ => above.iter().chain(&below).map(bare).collect(),
            },
            fingerprint: screen.fingerprint(),
            sight,
            typed,
        }
    }
}

#[cfg(test)]
mod tests;
