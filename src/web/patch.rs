//! git's unified diff as files of numbered lines, cut down to what a page can hold.

/// The most lines that are shown of one file, and of all files together.
pub(super) const MAX_FILE_LINES: usize = 1500;
pub(super) const MAX_LINES: usize = 8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// The `@@` line that opens a hunk, or git's remark on a missing final newline.
    Remark,
    Same,
    Added,
    Removed,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Line<'p> {
    pub(super) mark: Mark,
    pub(super) old: Option<usize>,
    pub(super) new: Option<usize>,
    pub(super) text: &'p str,
}

#[derive(Debug, Default)]
pub(super) struct File<'p> {
    pub(super) path: &'p str,
    pub(super) renamed_from: Option<&'p str>,
    /// `new`, `deleted`, or a change of mode.
    pub(super) status: Option<String>,
    pub(super) is_binary: bool,
    pub(super) added: usize,
    pub(super) removed: usize,
    pub(super) lines: Vec<Line<'p>>,
    pub(super) lines_left_out: usize,
}

/// git quotes an unusual path. The escapes within stay, as they show what is unusual about it.
fn unquoted(path: &str) -> &str {
    path.strip_prefix('"').and_then(|path| path.strip_suffix('"')).unwrap_or(path)
}

/// From `a/PATH b/PATH`. The halves differ only for a rename, which names its paths again.
fn path_in(header: &str) -> &str {
    let half = unquoted(header.get(header.len() / 2 + 1..).unwrap_or(header));
    half.strip_prefix("b/").unwrap_or(half)
}

fn hunk_start(line: &str) -> Option<(usize, usize)> {
    let mut starts = line.strip_prefix("@@ ")?.split(' ').map(|side| side.get(1..)?.split(',').next()?.parse().ok());
    Some((starts.next()??, starts.next()??))
}

impl<'p> File<'p> {
    fn read_header(&mut self, line: &'p str) {
        if let Some(path) = line.strip_prefix("rename from ") {
            self.renamed_from = Some(unquoted(path));
        } else if let Some(path) = line.strip_prefix("rename to ") {
            self.path = unquoted(path);
        } else if let Some(mode) = line.strip_prefix("new mode ") {
            self.status = Some(format!("mode {mode}"));
        } else if let Some((status, mode)) = line.split_once(" file mode ").filter(|(word, _)| !word.contains(' ')) {
            self.status = Some(if mode == "120000" { format!("{status} symlink") } else { status.into() });
        }
        self.is_binary |= line.starts_with("Binary files ");
    }
}

pub(super) fn parse(patch: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    // The next old and new line numbers, once a hunk has begun.
    let mut next = None;
    let mut shown = 0;
    // Not `lines`, which would hide a change of line ends.
    for line in patch.split_terminator('\n') {
        if let Some(header) = line.strip_prefix("diff --git ") {
            files.push(File { path: path_in(header), ..File::default() });
            next = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        next = hunk_start(line).or(next);
        let Some((old, new)) = &mut next else {
            file.read_header(line);
            continue;
        };
        let (mark, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Mark::Added, text),
            Some(("-", text)) => (Mark::Removed, text),
            Some((" ", text)) => (Mark::Same, text),
            _ => (Mark::Remark, line),
        };
        let number =
            |next: &mut usize, own| (mark == own || mark == Mark::Same).then(|| std::mem::replace(next, *next + 1));
        let line = Line { mark, old: number(old, Mark::Removed), new: number(new, Mark::Added), text };
        file.added += usize::from(mark == Mark::Added);
        file.removed += usize::from(mark == Mark::Removed);
        if file.lines.len() < MAX_FILE_LINES && shown < MAX_LINES {
            file.lines.push(line);
            shown += 1;
        } else {
            file.lines_left_out += 1;
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_are_content() {
        let files = parse(
            "diff --git a/a b/c d b/a b/c d\n--- a/a b/c d\t\n+++ b/a b/c d\t\n@@ -7,2 +9,2 @@ fn f\n same\n--- old\n\
             +diff --git a/x b/x\r\n\\ No newline at end of file\n",
        );
        assert_eq!((files.len(), files[0].path, files[0].added, files[0].removed), (1, "a b/c d", 1, 1));
        let lines: Vec<_> = files[0].lines.iter().map(|line| (line.old, line.new, line.text)).collect();
        assert_eq!(
            lines[1..4],
            [(Some(7), Some(9), "same"), (Some(8), None, "-- old"), (None, Some(10), "diff --git a/x b/x\r")]
        );
        assert_eq!(files[0].lines[4].mark, Mark::Remark);
    }

    #[test]
    fn renames_modes_quotes_and_binaries() {
        let files = parse(
            "diff --git a/é b/longer\nsimilarity index 100%\nrename from é\nrename to longer\n\
             diff --git \"a/t\\tab\" \"b/t\\tab\"\nold mode 100644\nnew mode 100755\n\
             diff --git a/x.png b/x.png\nnew file mode 100644\nBinary files /dev/null and b/x.png differ\n",
        );
        let seen: Vec<_> = files.iter().map(|f| (f.path, f.renamed_from, f.status.as_deref(), f.is_binary)).collect();
        assert_eq!(
            seen,
            [
                ("longer", Some("é"), None, false),
                ("t\\tab", None, Some("mode 100755"), false),
                ("x.png", None, Some("new"), true)
            ]
        );
    }

    #[test]
    fn what_is_left_out_is_counted() {
        let file = format!("diff --git a/f b/f\n@@ -0,0 +1,2000 @@\n{}", "+x\n".repeat(2000)).repeat(7);
        let files = parse(&file);
        assert_eq!(files.iter().map(|file| file.lines.len()).sum::<usize>(), MAX_LINES);
        assert!(files.iter().all(|file| file.added == 2000 && file.lines.len() + file.lines_left_out == 2001));
        assert_eq!((files[0].lines.len(), files[6].lines.len()), (MAX_FILE_LINES, 0));
    }
}
