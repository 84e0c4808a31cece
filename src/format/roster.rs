//! The roster: the roles in chain order, from our table or from SwarmForge's.

use std::path::{Path, PathBuf};

use super::fault::Fault;
use super::table::{self, Column};
use crate::error::Result;
use crate::model::ids::{self, RoleName};
use crate::text;

pub(crate) const MAX_ROLES: usize = 1000;
pub(crate) const DEFAULT_AGENT: &str = "claude";
const MASTER: &str = "master";
const AGENTS: &[&str] = &["claude", "codex", "gemini", "copilot", "grok"];
const RECEIVE: &[&str] = &["task", "batch"];
const PROPAGATION: &[&str] = &["forward-only", "back-one", "back-all"];
const COLUMNS: [Column; 5] = [
    Column { name: "role", keywords: &[] },
    Column { name: "worktree", keywords: &[MASTER] },
    Column { name: "agent", keywords: AGENTS },
    Column { name: "receive", keywords: RECEIVE },
    Column { name: "propagation", keywords: PROPAGATION },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Receive {
    Task,
    Batch,
    /// Only SwarmForge's roster can hold this. It stops that one role, not the swarm.
    Invalid,
}

impl Receive {
    pub(crate) fn parse(word: &str) -> Self {
        match word.to_lowercase().as_str() {
            "" | "task" => Self::Task,
            "batch" => Self::Batch,
            _ => Self::Invalid,
        }
    }
}

/// Which earlier roles get a merge-only copy of this role's handoffs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Propagation {
    #[default]
    ForwardOnly,
    BackOne,
    BackAll,
}

impl Propagation {
    pub(crate) fn parse(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "" | "forward-only" => Some(Self::ForwardOnly),
            "back-one" => Some(Self::BackOne),
            "back-all" => Some(Self::BackAll),
            _ => None,
        }
    }
}

/// One row of the roster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Seat {
    pub(crate) role: RoleName,
    pub(crate) worktree: String,
    /// Where the role works, and where its queue is.
    pub(crate) path: PathBuf,
    pub(crate) agent: String,
    pub(crate) receive: Receive,
    pub(crate) propagation: Propagation,
}

impl Seat {
    pub(crate) fn new(root: &Path, role: &str, worktree: &str, agent: &str) -> Result<Self, String> {
        let role = RoleName::parse(role)?;
        let worktree = if worktree.is_empty() { role.as_str() } else { worktree };
        let (worktree, path) = if worktree.eq_ignore_ascii_case(MASTER) || worktree.eq_ignore_ascii_case("none") {
            (worktree.to_lowercase(), root.to_owned())
        } else {
            ids::check_word("worktree", worktree)?;
            (worktree.to_owned(), root.join(".worktrees").join(worktree))
        };
        let agent = match AGENTS.iter().find(|known| known.eq_ignore_ascii_case(agent)) {
            Some(known) => known,
            None if agent.is_empty() => DEFAULT_AGENT,
            None if agent.contains(|c: char| c.is_whitespace() || c.is_control()) => {
                return Err(format!(
                    "the agent '{}' is not one word; arguments go in the settings",
                    text::excerpt(&text::one_line(agent), 80)
                ));
            }
            None => agent,
        };
        Ok(Self {
            role,
            worktree,
            path,
            agent: agent.into(),
            receive: Receive::Task,
            propagation: Propagation::default(),
        })
    }

    pub(crate) fn branch(&self) -> String {
        format!("swarmforge-{}", self.worktree)
    }
}

/// At least one role, each named once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Roster {
    seats: Vec<Seat>,
    pub(crate) warnings: Vec<Fault>,
}

impl Roster {
    /// Reads the table that people edit.
    pub(crate) fn parse(text: &str, root: &Path) -> Result<Self, Fault> {
        let table = table::parse(text, &COLUMNS, MAX_ROLES + 1)?;
        let seat = |cells: &[String]| {
            let unknown = |what, typed: &str, valid: &[&'static str]| {
                format!("unknown {what} '{}'{}", text::excerpt(typed, 40), text::suggest(typed, valid.iter().copied()))
            };
            if cells[0].is_empty() {
                return Err("the row names no role".to_owned());
            }
            if cells[0].contains('_') {
                let role = text::excerpt(&cells[0], 80);
                return Err(format!("the role '{role}' holds '_', which message names use between recipients"));
            }
            let receive = Some(Receive::parse(&cells[3])).filter(|mode| *mode != Receive::Invalid);
            Ok(Seat {
                receive: receive.ok_or_else(|| unknown("receive mode", &cells[3], RECEIVE))?,
                propagation: Propagation::parse(&cells[4])
                    .ok_or_else(|| unknown("propagation", &cells[4], PROPAGATION))?,
                ..Seat::new(root, &cells[0], &cells[1], &cells[2])?
            })
        };
        let roster = Self::from_rows(table.rows.iter().map(|row| (row.line, seat(&row.cells))))?;
        Ok(Self { warnings: table.warnings, ..roster })
    }

    /// Reads the headless table that SwarmForge's launcher writes.
    pub(crate) fn parse_swarmforge(text: &str, root: &Path) -> Result<Self, Fault> {
        let seat = |line: &str| {
            let cells: Vec<_> = line.split('\t').map(str::trim).collect();
            let cell = |index: usize| cells.get(index).copied().unwrap_or_default();
            if cells.len() < 3 {
                return Err("the row needs a role, a worktree and a path, separated by tabs".to_owned());
            }
            let seat = Seat::new(root, cell(0), cell(1), cell(5))?;
            Ok(Seat {
                path: if cell(2).is_empty() { seat.path.clone() } else { root.join(cell(2)) },
                receive: Receive::parse(cell(6)),
                propagation: Propagation::parse(cell(7)).unwrap_or_default(),
                ..seat
            })
        };
        let rows = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
        Self::from_rows(rows.map(|(line, number)| (number, seat(line))))
    }

    pub(crate) fn from_rows(rows: impl Iterator<Item = (usize, Result<Seat, String>)>) -> Result<Self, Fault> {
        let mut seats: Vec<Seat> = Vec::new();
        for (line, seat) in rows {
            let seat = seat.map_err(|fault| Fault::at(line, fault))?;
            if seats.len() == MAX_ROLES {
                return Err(Fault::at(line, "the roster is over the limit of 1,000 roles"));
            }
            for other in &seats {
                if text::same_name(other.role.as_str(), seat.role.as_str()) {
                    return Err(Fault::at(line, format!("Duplicate role '{}': '{}' is taken", seat.role, other.role)));
                }
                if other.worktree != seat.worktree && text::same_name(&other.worktree, &seat.worktree) {
                    let (a, b) = (&other.worktree, &seat.worktree);
                    return Err(Fault::at(line, format!("the worktrees '{a}' and '{b}' differ only by case")));
                }
            }
            seats.push(seat);
        }
        if seats.is_empty() {
            return Err(Fault::new("the roster has no roles"));
        }
        Ok(Self { seats, warnings: Vec::new() })
    }

    /// The table that people edit.
    pub(crate) fn render(&self) -> String {
        let mut table = text::join(COLUMNS.iter().map(|column| column.name), "\t") + "\n";
        for seat in &self.seats {
            let receive = RECEIVE[usize::from(seat.receive == Receive::Batch)];
            let propagation = PROPAGATION[seat.propagation as usize];
            table += &format!("{}\t{}\t{}\t{receive}\t{propagation}\n", seat.role, seat.worktree, seat.agent);
        }
        table
    }

    pub(crate) fn seats(&self) -> &[Seat] {
        &self.seats
    }

    pub(crate) fn seats_mut(&mut self) -> &mut [Seat] {
        &mut self.seats
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.seats.iter().map(|seat| seat.role.as_str())
    }

    /// Finds a role in any letter case.
    pub(crate) fn find(&self, name: &str) -> Option<&Seat> {
        self.seats.iter().find(|seat| text::same_name(seat.role.as_str(), name))
    }

    pub(crate) fn position(&self, role: &RoleName) -> Option<usize> {
        self.seats.iter().position(|seat| seat.role == *role)
    }

    pub(crate) fn master(&self) -> &Seat {
        self.seats.iter().find(|seat| seat.worktree == MASTER).unwrap_or(&self.seats[0])
    }

    pub(crate) fn after(&self, role: &RoleName) -> Option<&Seat> {
        self.seats.get(self.position(role)? + 1)
    }

    pub(crate) fn before(&self, role: &RoleName) -> &[Seat] {
        &self.seats[..self.position(role).unwrap_or(0)]
    }

    pub(crate) fn is_last(&self, role: &RoleName) -> bool {
        self.seats.last().is_some_and(|seat| seat.role == *role)
    }

    pub(crate) fn shares_worktree(&self, seat: &Seat) -> bool {
        self.seats.iter().any(|other| other.path == seat.path && other.role != seat.role)
    }

    /// Each worktree once, by the first role that works there.
    pub(crate) fn worktrees(&self) -> impl Iterator<Item = &Seat> {
        let mut seen = std::collections::HashSet::new();
        self.seats.iter().filter(move |seat| seen.insert(&seat.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "role\tworktree\tagent\treceive\tpropagation\n\
                         coder\tmaster\tcodex\ttask\tforward-only\n\
                         QA\tQA\tclaude\tbatch\tback-one\n";

    fn read(text: &str) -> Result<String, String> {
        Roster::parse(text, Path::new("/p")).map(|roster| roster.render()).map_err(|fault| fault.to_string())
    }

    #[test]
    fn typed_and_saved_tables_read_like_the_clean_one() {
        for text in [
            CLEAN,
            &format!("```tsv\n{CLEAN}```\n"),
            "Role roster\n\nROLE,Worktree,Agent,Receive,Propagation\n,,,,\ncoder,Master,CODEX\n\"QA\",,,Batch,BACK-ONE,,\n",
            "role,notes,worktree,agent,receive,propagation\ncoder,\"says \"\"hi\"\"\n\nand, then\",master,codex\nQA,6\" nails,,,batch,back-one",
            "sep=;\n;propagation;receive;role;agent;worktree\n;;;coder;codex;master\n# off\n;back-one;batch;QA;;\n",
            "role   worktree  agent  receive  propagation\ncoder  master    codex\nQA                      batch    back-one\n",
            "role worktree agent receive propagation\ncoder master codex # first, and last\nQA batch back-one\n",
            "role\tworktree\tagent\treceive\tpropagation\ncoder master\tcodex\nQA\t\t\tQA\t\tclaude\tbatch\tback-one\n",
            "| role | worktree | agent | receive | propagation |\n|--|--|\n| coder | master | codex |\n| QA | | | batch | back-one |",
        ] {
            assert_eq!(read(text).as_deref(), Ok(CLEAN), "{text}");
        }
    }

    #[test]
    fn faults_name_their_line() {
        for (text, fault) in [
            ("coder\n", "line 1: no heading row"),
            ("role\n", "the roster has no roles"),
            ("role,agent\n,codex\n", "line 2: the row names no role"),
            ("role\nqa\nQA\n", "line 3: Duplicate role 'QA'"),
            ("role,worktree\na,w\nb,W\n", "line 3: the worktrees 'w' and 'W' differ only by case"),
            ("role\noperator\n", "line 2: the role name 'operator' is reserved"),
            ("role,receive\na,bach\n", "line 2: unknown receive mode 'bach' (nearest: 'batch')"),
            ("role,worktree\na,../x\n", "line 2: '../x' cannot be a worktree name"),
            ("role,agent\na,b,c\n", "line 2: the row has more cells"),
        ] {
            assert!(read(text).unwrap_err().starts_with(fault), "{text}: {:?}", read(text));
        }
        let crowd: String = (0..=MAX_ROLES).map(|n| format!("r{n}\n")).collect();
        assert!(read(&format!("role\n{crowd}")).unwrap_err().contains("1,000 roles"));
    }

    #[test]
    fn an_unknown_column_is_a_warning() {
        let roster = Roster::parse("role\tnotes\trecieve\na\tfree text, here\tbatch\n", Path::new("/p")).unwrap();
        assert_eq!(roster.warnings[1].text, "unknown column 'recieve' is ignored (nearest: 'receive')");
    }

    #[test]
    fn swarmforge_rows_keep_their_paths() {
        let text = "a\tx\t/else/a\ts\tA\tcodex\t\nb\tmaster\t/p\ts\tB\tcodex\tbatch\tsideways\n";
        let roster = Roster::parse_swarmforge(text, Path::new("/p")).unwrap();
        assert_eq!(roster.seats()[0].path, Path::new("/else/a"));
        assert_eq!((roster.master().role.as_str(), roster.master().propagation), ("b", Propagation::ForwardOnly));
    }
}
