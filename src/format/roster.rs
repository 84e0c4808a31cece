//! The roster: the roles in chain order, from our table or from SwarmForge's.

use std::path::{Path, PathBuf};

use super::fault::Fault;
use super::table::{self, Column};
use crate::error::Result;
use crate::model::ids::{self, RoleName};
use crate::model::team::{Propagation, Receive};
use crate::text;

pub(crate) const MAX_ROLES: usize = 1000;
pub(crate) const DEFAULT_AGENT: &str = "claude";
const MASTER: &str = "master";
const AGENTS: &[&str] = &["claude", "codex", "gemini", "copilot", "grok"];
const RECEIVE: &[&str] = &["task", "batch"];
const PROPAGATION: &[&str] = &["forward-only", "back-one", "back-all"];
/// The usual sizes of a pool.
const COUNTS: &[&str] = &["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16"];
const COLUMNS: [Column; 6] = [
    Column { name: "role", keywords: &[] },
    Column { name: "worktree", keywords: &[MASTER] },
    Column { name: "agent", keywords: AGENTS },
    Column { name: "receive", keywords: RECEIVE },
    Column { name: "propagation", keywords: PROPAGATION },
    Column { name: "workers", keywords: COUNTS },
];

/// An empty cell is the default, and a word that names no mode is [`Receive::Invalid`].
pub(super) fn receive_mode(cell: &str) -> Receive {
    if cell.is_empty() { Receive::Task } else { cell.parse().unwrap_or(Receive::Invalid) }
}

pub(super) fn propagation(cell: &str) -> Option<Propagation> {
    if cell.is_empty() { Some(Propagation::default()) } else { cell.parse().ok() }
}

fn worker_count(cell: &str) -> Result<usize, String> {
    // A table program may write a whole number so, when other cells of the column are empty.
    match cell.strip_suffix(".0").unwrap_or(cell).parse() {
        _ if cell.is_empty() => Ok(1),
        Ok(count @ 0..=MAX_ROLES) => Ok(count),
        _ => Err(format!("`workers` is '{}'; give a whole number from 0 to 1,000", text::excerpt(cell, 40))),
    }
}

/// What the worker with this number has for its role's name or worktree.
pub(super) fn numbered(name: &str, number: usize) -> String {
    if number == 1 { name.to_owned() } else { format!("{name}_{number}") }
}

/// One row of the roster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RosterRow {
    pub(crate) role: RoleName,
    pub(crate) worktree: String,
    /// Where the role works, and where its queue is.
    pub(crate) path: PathBuf,
    pub(crate) agent: String,
    pub(crate) receive: Receive,
    pub(crate) propagation: Propagation,
    pub(crate) workers: usize,
}

impl RosterRow {
    pub(super) fn has_agent(&self) -> bool {
        !self.agent.eq_ignore_ascii_case("none")
    }

    pub(crate) fn is_in_main_checkout(&self) -> bool {
        [MASTER, "none"].contains(&self.worktree.as_str())
    }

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
            workers: 1,
        })
    }
}

/// At least one role, each named once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Roster {
    pub(crate) rows: Vec<RosterRow>,
    pub(crate) warnings: Vec<Fault>,
}

impl Roster {
    /// Reads the table that people edit.
    pub(crate) fn parse(text: &str, root: &Path) -> Result<Self, Fault> {
        let table = table::parse(text, &COLUMNS, MAX_ROLES + 1)?;
        let entry = |cells: &[String]| {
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
            let receive = receive_mode(&cells[3]);
            if receive == Receive::Invalid {
                return Err(unknown("receive mode", &cells[3], RECEIVE));
            }
            Ok(RosterRow {
                receive,
                propagation: propagation(&cells[4]).ok_or_else(|| unknown("propagation", &cells[4], PROPAGATION))?,
                workers: worker_count(&cells[5])?,
                ..RosterRow::new(root, &cells[0], &cells[1], &cells[2])?
            })
        };
        let roster = Self::from_rows(table.rows.iter().map(|row| (row.line, entry(&row.cells))))?;
        let mut total = 0;
        for (row, line) in roster.rows.iter().zip(table.rows.iter().map(|row| row.line)) {
            total += row.workers;
            if total > MAX_ROLES {
                return Err(Fault::at(line, "the roster is over the limit of 1,000 workers"));
            }
            roster.check_pool(row).map_err(|fault| Fault::at(line, fault))?;
        }
        Ok(Self { warnings: table.warnings, ..roster })
    }

    /// Checks the names that a role's further workers would get.
    fn check_pool(&self, row: &RosterRow) -> Result<(), String> {
        for number in 2..=row.workers {
            let worker = numbered(row.role.as_str(), number);
            let worktree = numbered(&row.worktree, number);
            ids::check_word("worker", &worker)?;
            ids::check_word("worktree", &worktree)?;
            if let Some(other) = self.user_of(&worktree) {
                return Err(format!(
                    "the worker {worker} needs the worktree '{worktree}', and that is the one of {}",
                    other.role
                ));
            }
        }
        Ok(())
    }

    /// The row that names this worktree.
    pub(super) fn user_of(&self, worktree: &str) -> Option<&RosterRow> {
        self.rows.iter().find(|row| text::same_name(&row.worktree, worktree))
    }

    /// Reads the headless table that SwarmForge's launcher writes.
    pub(crate) fn parse_swarmforge(text: &str, root: &Path) -> Result<Self, Fault> {
        let entry = |line: &str| {
            let cells: Vec<_> = line.split('\t').map(str::trim).collect();
            let cell = |index: usize| cells.get(index).copied().unwrap_or_default();
            if cells.len() < 3 {
                return Err("the row needs a role, a worktree and a path, separated by tabs".to_owned());
            }
            let entry = RosterRow::new(root, cell(0), cell(1), cell(5))?;
            Ok(RosterRow {
                path: if cell(2).is_empty() { entry.path.clone() } else { root.join(cell(2)) },
                receive: receive_mode(cell(6)),
                propagation: propagation(cell(7)).unwrap_or_default(),
                ..entry
            })
        };
        let rows = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
        Self::of_agents(rows.map(|(line, number)| (number, entry(line))).collect())
    }

    /// SwarmForge's windows, without those that run no agent: the chain would stop at such a role.
    pub(super) fn of_agents(mut rows: Vec<(usize, Result<RosterRow, String>)>) -> Result<Self, Fault> {
        let idle = rows.extract_if(.., |(_, row)| row.as_ref().is_ok_and(|row| !row.has_agent()));
        let warning = |(line, row): (_, Result<RosterRow, _>)| {
            Some(Fault::at(line, format!("{} runs no agent, and is left out", row.ok()?.role)))
        };
        let warnings = idle.filter_map(warning).collect();
        Ok(Self { warnings, ..Self::from_rows(rows.into_iter())? })
    }

    pub(super) fn from_rows(parsed: impl Iterator<Item = (usize, Result<RosterRow, String>)>) -> Result<Self, Fault> {
        let mut rows: Vec<RosterRow> = Vec::new();
        for (line, entry) in parsed {
            let entry = entry.map_err(|fault| Fault::at(line, fault))?;
            if rows.len() == MAX_ROLES {
                return Err(Fault::at(line, "the roster is over the limit of 1,000 roles"));
            }
            for other in &rows {
                if other.role == entry.role {
                    return Err(Fault::at(line, format!("Duplicate role '{}': '{}' is taken", entry.role, other.role)));
                }
                if other.worktree != entry.worktree && text::same_name(&other.worktree, &entry.worktree) {
                    let clash =
                        format!("the worktrees '{}' and '{}' differ only by case", other.worktree, entry.worktree);
                    return Err(Fault::at(line, clash));
                }
            }
            rows.push(entry);
        }
        if rows.is_empty() {
            return Err(Fault::new("the roster has no roles"));
        }
        Ok(Self { rows, warnings: Vec::new() })
    }

    /// The table that people edit. It has the last column, `workers`, only if there is a pool.
    pub(crate) fn render(&self) -> String {
        let has_pool = self.rows.iter().any(|row| row.workers != 1);
        let columns = &COLUMNS[..COLUMNS.len() - usize::from(!has_pool)];
        let mut table = text::join(columns.iter().map(|column| column.name), "\t") + "\n";
        for entry in &self.rows {
            let RosterRow { role, worktree, agent, propagation, workers, .. } = entry;
            let receive = if entry.receive == Receive::Batch { Receive::Batch } else { Receive::Task };
            let workers = if has_pool { format!("\t{workers}") } else { String::new() };
            table += &format!("{role}\t{worktree}\t{agent}\t{receive}\t{propagation}{workers}\n");
        }
        table
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|entry| entry.role.as_str())
    }

    /// Finds a role in any letter case.
    pub(crate) fn find(&self, name: &str) -> Option<&RosterRow> {
        self.rows.iter().find(|entry| text::same_name(entry.role.as_str(), name))
    }

    /// The position of the master: the role on the worktree `master`, or else the first.
    pub(crate) fn master(&self) -> usize {
        self.rows.iter().position(|entry| entry.worktree == MASTER).unwrap_or(0)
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
        assert_eq!(roster.rows[0].path, Path::new("/else/a"));
        assert_eq!((roster.master(), roster.rows[1].propagation), (1, Propagation::ForwardOnly));
    }
}
