//! git's unified diff as numbered lines for each file, cut down to what a page can hold.

/// The most lines that are shown of one file, and of all files together.
const MAX_FILE_LINES: usize = 1500;
const MAX_LINES: usize = 8000;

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

/// The hunks of one file.
#[derive(Debug, Default)]
pub(super) struct Hunks<'p> {
    pub(super) lines: Vec<Line<'p>>,
    pub(super) lines_left_out: usize,
}

fn hunk_start(line: &str) -> Option<(usize, usize)> {
    let mut starts = line.strip_prefix("@@ ")?.split(' ').map(|side| side.get(1..)?.split(',').next()?.parse().ok());
    Some((starts.next()??, starts.next()??))
}

/// One entry for each file, in the patch's order. The names are not read here, since git quotes the unusual ones.
pub(super) fn parse(patch: &str) -> Vec<Hunks<'_>> {
    let mut files: Vec<Hunks> = Vec::new();
    let mut header = "";
    // The next old and new line numbers, once a hunk has begun.
    let mut next = None;
    let mut shown = 0;
    // Not `lines`, which would hide a change of line ends.
    for line in patch.split_terminator('\n') {
        if line.starts_with("diff --git ") {
            // A file that changes its type, as to a symlink, is removed and added under the same header.
            if std::mem::replace(&mut header, line) != line {
                files.push(Hunks::default());
            }
            next = None;
            continue;
        }
        next = hunk_start(line).or(next);
        let (Some(file), Some((old, new))) = (files.last_mut(), &mut next) else { continue };
        let (mark, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Mark::Added, text),
            Some(("-", text)) => (Mark::Removed, text),
            Some((" ", text)) => (Mark::Same, text),
            _ => (Mark::Remark, line),
        };
        let number =
            |next: &mut usize, own| (mark == own || mark == Mark::Same).then(|| std::mem::replace(next, *next + 1));
        let line = Line { mark, old: number(old, Mark::Removed), new: number(new, Mark::Added), text };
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
        assert_eq!(files.len(), 1);
        let lines: Vec<_> = files[0].lines.iter().map(|line| (line.old, line.new, line.text)).collect();
        assert_eq!(
            lines[1..4],
            [(Some(7), Some(9), "same"), (Some(8), None, "-- old"), (None, Some(10), "diff --git a/x b/x\r")]
        );
        assert_eq!(files[0].lines[4].mark, Mark::Remark);
    }

    #[test]
    fn what_is_left_out_is_counted() {
        let file = |n| format!("diff --git a/{n} b/{n}\n@@ -0,0 +1,2000 @@\n{}", "+x\n".repeat(2000));
        let patch: String = (0..7).map(file).collect();
        let files = parse(&patch);
        assert_eq!(files.iter().map(|file| file.lines.len()).sum::<usize>(), MAX_LINES);
        assert!(files.iter().all(|file| file.lines.len() + file.lines_left_out == 2001));
        assert_eq!((files[0].lines.len(), files[6].lines.len()), (MAX_FILE_LINES, 0));
    }
}
