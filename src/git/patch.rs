//! How two commits or trees differ, for people to read.

use std::io::Read;
use std::process::Stdio;

use super::run::{Git, cannot_run};
use super::trial::Trial;
use crate::error::Result;
use crate::text::MIB;

/// The most bytes of [`DiffForm::Excerpt`].
const MAX_EXCERPT: u64 = 2 * MIB;

/// How much of a diff is wanted beside the list of its files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DiffForm {
    Patch,
    /// The patch, or the start of a large one.
    Excerpt,
    Stat,
    FilesOnly,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChangedFile {
    pub(crate) path: String,
    pub(crate) renamed_from: Option<String>,
    /// Its mode before and after, as git spells it. `None` is absent.
    pub(crate) modes: [Option<String>; 2],
    /// How many lines are added and removed. `None` is a binary file.
    pub(crate) lines: Option<(usize, usize)>,
}

#[derive(Debug, Default)]
pub(crate) struct Patch {
    /// All of them, however much of the text is cut, and in the text's order.
    pub(crate) files: Vec<ChangedFile>,
    pub(crate) text: String,
    pub(crate) is_cut: bool,
}

/// Reads `--raw --numstat -z`, which lists the files once in each form.
fn parse_files(fields: Vec<String>) -> Vec<ChangedFile> {
    let mut fields = fields.into_iter().peekable();
    let mut files = Vec::new();
    while let Some(facts) = fields.next_if(|field| field.starts_with(':')) {
        let facts: Vec<_> = facts[1..].split(' ').collect();
        let [old_mode, new_mode, _, _, status] = facts[..] else { break };
        let renamed_from = if status.starts_with('R') { fields.next() } else { None };
        let modes = [old_mode, new_mode].map(|mode| (mode != "000000").then(|| mode.to_owned()));
        files.extend(fields.next().map(|path| ChangedFile { path, renamed_from, modes, lines: None }));
    }
    for file in &mut files {
        let counts = fields.next().unwrap_or_default();
        let mut numbers = counts.split('\t').map_while(|count| count.parse().ok());
        file.lines = numbers.next().zip(numbers.next());
        if file.renamed_from.is_some() {
            // Its two paths.
            fields.nth(1);
        }
    }
    files
}

/// The start of a command's output, and whether there was more.
fn excerpt(mut git: Git) -> Result<(Vec<u8>, bool)> {
    git.command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut running = git.command.spawn().map_err(|cause| cannot_run(&cause))?;
    let mut output = Vec::new();
    if let Some(stdout) = running.take_stdout() {
        stdout.take(MAX_EXCERPT + 1).read_to_end(&mut output).map_err(|cause| cannot_run(&cause))?;
    }
    let is_cut = output.len() as u64 > MAX_EXCERPT;
    let status = running.wait().map_err(|cause| cannot_run(&cause))?;
    // Closing the pipe has told git to stop, so only a whole diff has an exit status that matters.
    if !is_cut && !status.success() {
        // A second run has git's reason.
        git.run()?;
    }
    output.truncate(MAX_EXCERPT as usize);
    Ok((output, is_cut))
}

impl Trial<'_> {
    pub(super) fn patch(&self, old: &str, new: &str, form: DiffForm) -> Result<Patch> {
        let diff = |options: &[&str]| {
            self.git(&["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false", "diff-tree"])
                .args(["-r", "-M", "--no-ext-diff", "--no-color", "--ignore-submodules=none"])
                .args(options)
                .args([old, new])
        };
        let files = parse_files(diff(&["--raw", "--numstat", "-z"]).fields()?);
        let (text, is_cut) = match form {
            DiffForm::Patch => (diff(&["--patch"]).bytes()?, false),
            DiffForm::Excerpt => excerpt(diff(&["--patch"]))?,
            DiffForm::Stat => (diff(&["--stat"]).bytes()?, false),
            DiffForm::FilesOnly => (Vec::new(), false),
        };
        Ok(Patch { files, text: String::from_utf8_lossy(&text).into_owned(), is_cut })
    }
}
