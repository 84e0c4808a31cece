//! A change, file by file, with the last review's remarks and room for new ones.

use maud::{Markup, html};

use super::parts;
use super::view::View;
use crate::format::review::{self, Place, Remark};
use crate::git::ChangedFile;
use crate::text;
use crate::views::task_diff::TaskDiff;
use crate::web::form::FILE_FIELD;
use crate::web::patch::{self, Hunks, Line, Mark};

/// The most files whose lines are shown. All others are named.
const MAX_FILES: usize = 300;
/// The most bytes that are shown of one line.
const MAX_LINE: usize = 2000;

fn line(line: &Line) -> Markup {
    let (class, sign) = match line.mark {
        Mark::Remark => ("remark", ""),
        Mark::Same => ("same", ""),
        Mark::Added => ("added", "+"),
        Mark::Removed => ("removed", "−"),
    };
    let whole = line.text.strip_suffix('\r').unwrap_or(line.text);
    let shown = &whole[..whole.floor_char_boundary(MAX_LINE)];
    html! {
        tr class=(class) {
            td.number { @if let Some(number) = line.old { (number) } }
            td.number { @if let Some(number) = line.new { (number) } }
            td.sign { (sign) }
            td.code {
                (shown)
                @if shown.len() < whole.len() { span.aside { "line cut: " (whole.len() - shown.len()) " more bytes" } }
                @if whole.len() < line.text.len() { span.aside { "CR" } }
            }
        }
    }
}

fn counts((added, removed): (usize, usize)) -> Markup {
    html! { span.counts { span.plus { "+" (added) } " " span.minus { "−" (removed) } } }
}

/// What has become of a file, unless only its contents have changed.
fn status(file: &ChangedFile) -> Option<String> {
    let kind = |mode: &str| match mode {
        "120000" => "symlink",
        "160000" => "submodule",
        "100755" => "executable",
        _ => "file",
    };
    match file.modes.each_ref().map(|mode| mode.as_deref().map(kind)) {
        [None, Some(new)] => Some(format!("new {new}")),
        [Some(old), None] => Some(format!("deleted {old}")),
        [Some(old), Some(new)] if old != new => Some(format!("{old} → {new}")),
        _ => None,
    }
}

fn name(file: &ChangedFile) -> Markup {
    html! {
        span.path {
            @if let Some(old) = &file.renamed_from { span.quiet data-path=(text::one_line(old)) { (text::one_line(old)) " → " } }
            span data-path=(text::one_line(&file.path)) { (text::one_line(&file.path)) }
        }
        @if let Some(status) = status(file) { span.tag { (status) } }
        @if let Some(lines) = file.lines { (counts(lines)) }
    }
}

/// Every one of these files, a line each.
pub(super) fn names(files: &[ChangedFile]) -> Markup {
    html! { ul.names.files { @for file in files { li { (name(file)) } } } }
}

fn earlier(remark: &Remark) -> Markup {
    let place = match remark.place {
        Place::File => "this file".to_owned(),
        Place::Line(number) => format!("line {number}"),
        Place::RemovedLine(number) => format!("the removed line {number}"),
    };
    html! { div.earlier { p.meta { "Your last review, on " (place) } (parts::prose(&remark.text)) } }
}

/// The comment of the operator's last review.
#[derive(Clone, Copy)]
struct Review<'a> {
    text: &'a str,
    /// It was written on the old side of the diff, so its line numbers hold there.
    is_on_old_side: bool,
}

fn file(file: &ChangedFile, hunks: &Hunks, index: usize, command: &str, review: Review) -> Markup {
    let path = text::one_line(&file.path);
    let is_on = |remark: &Remark, line: &Line| review.is_on_old_side && line.old.map(Place::Line) == Some(remark.place);
    let mut remarks = review::remarks_on(&path, review.text);
    remarks.extend(file.renamed_from.iter().flat_map(|old| review::remarks_on(&text::one_line(old), review.text)));
    let (at_lines, at_top): (Vec<_>, Vec<_>) =
        remarks.iter().partition(|remark| hunks.lines.iter().any(|line| is_on(remark, line)));
    html! {
        section.file id={ "file-" (index) } data-file=(path) {
            details open {
                summary { (name(file)) }
                @for remark in at_top { (earlier(remark)) }
                @if file.lines.is_none() { p.cut { "This is a binary file, so its contents are not shown." } }
                @if !hunks.lines.is_empty() {
                    table.diff tabindex="0" aria-label={ "Lines of " (path) } {
                        colgroup { col.number; col.number; col.sign; col; }
                        tbody { @for shown in &hunks.lines {
                            (line(shown))
                            @for remark in at_lines.iter().filter(|remark| is_on(remark, shown)) { tr.talk-row { td colspan="4" { (earlier(remark)) } } }
                        } }
                    }
                }
                @if hunks.lines_left_out > 0 {
                    p.cut { "The diff of this file is cut here, with " (text::count(hunks.lines_left_out, "line")) " left out. To see it all: " (parts::command(command)) }
                }
            }
            div.comment {
                textarea form="decision" name={ (FILE_FIELD) (path) } data-lead={ (path) ": " } rows="1" aria-label={ "Comment on " (path) } placeholder="Comment on this file" {}
            }
        }
    }
}

fn files(diff: &TaskDiff, review: Review) -> Markup {
    let all = &diff.patch.files;
    let mut hunks = patch::parse(&diff.patch.text);
    hunks.truncate(
        hunks.iter().take(MAX_FILES).take_while(|file| !file.lines.is_empty() || file.lines_left_out == 0).count(),
    );
    let unshown = all.get(hunks.len()..).unwrap_or_default();
    html! {
        @if diff.patch.is_cut || !unshown.is_empty() {
            p.cut.whole { "This diff is too large to show whole, so it is cut. To see it all: " (parts::command(&diff.command)) }
        }
        @if all.is_empty() && !diff.command.is_empty() { p.calm { "No file changed." } }
        @for (index, (changed, hunks)) in all.iter().zip(&hunks).enumerate() { (file(changed, hunks, index, &diff.command, review)) }
        @if !unshown.is_empty() { (parts::panel("unshown", "Changed, and not shown above", names(unshown))) }
    }
}

/// The whole change, and what has changed since the operator's last review if there was one. The page opens on that.
pub(super) struct Changes<'a> {
    pub(super) whole: TaskDiff,
    pub(super) since_review: Option<TaskDiff>,
    /// The comment of that review.
    pub(super) review: &'a str,
    /// What the reader must know beside the diffs' own remarks.
    pub(super) remarks: &'a [String],
}

impl Changes<'_> {
    pub(super) fn render(&self, view: &View) -> Markup {
        let since_review = if view.query.whole { None } else { self.since_review.as_ref() };
        let shown = since_review.unwrap_or(&self.whole);
        let count = |diff: &TaskDiff| text::count(diff.patch.files.len(), "file");
        let lines = shown
            .patch
            .files
            .iter()
            .filter_map(|file| file.lines)
            .fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        let mut remarks: Vec<&String> = Vec::new();
        for remark in self.whole.remarks.iter().chain(&shown.remarks).chain(self.remarks) {
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
        html! {
            div.heading {
                h2 { "Changes" }
                @if let Some(since) = &self.since_review {
                    nav.tabs aria-label="Which changes" {
                        a href=(view.links.to(&view.page)) data-changes aria-current=[since_review.map(|_| "true")] { "Since your review: " (count(since)) }
                        a href=(view.links.with(&view.page, &[("whole", "true")])) data-changes aria-current=[since_review.is_none().then_some("true")] { "All: " (count(&self.whole)) }
                    }
                }
                @if !self.whole.command.is_empty() {
                    p.quiet #delivers { @if self.whole.receiver.is_empty() { (count(&self.whole)) } @else { (self.whole.receiver) " gets " (count(&self.whole)) } }
                    (counts(lines))
                }
            }
            @for remark in remarks { p.cut.whole { (parts::with_code(remark)) } }
            (files(shown, Review { text: if self.since_review.is_some() { self.review } else { "" }, is_on_old_side: since_review.is_some() }))
        }
    }
}
