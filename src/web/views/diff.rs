//! A handoff's changes, file by file, with room for a comment on each.

use std::collections::HashSet;

use maud::{Markup, html};

use super::parts;
use super::view::View;
use crate::error::Result;
use crate::text;
use crate::views::messages::Range;
use crate::web::actions::FILE_FIELD;
use crate::web::patch::{self, File, Line, Mark};

const MAX_FILES: usize = 300;
/// The most bytes that are shown of one line.
const MAX_LINE: usize = 2000;

/// Whether each file has a box for a comment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comments {
    Taken,
    None,
}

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

fn counts(added: usize, removed: usize) -> Markup {
    html! { span.counts { span.plus { "+" (added) } " " span.minus { "−" (removed) } } }
}

fn file(file: &File, index: usize, command: &str, comments: Comments) -> Markup {
    html! {
        section.file id={ "file-" (index) } {
            details open {
                summary {
                    span.path { @if let Some(old) = file.renamed_from { span.quiet { (old) " → " } } (file.path) }
                    @if let Some(status) = &file.status { span.tag { (status) } }
                    @if !file.is_binary { (counts(file.added, file.removed)) }
                }
                @if file.is_binary { p.cut { "This is a binary file, so its contents are not shown." } }
                @if !file.lines.is_empty() { table.diff { tbody { @for shown in &file.lines { (line(shown)) } } } }
                @if file.lines_left_out > 0 {
                    p.cut { "The diff of this file is cut here, with " (text::count(file.lines_left_out, "line")) " left out. To see it all: " (parts::command(command)) }
                }
            }
            @if comments == Comments::Taken {
                div.comment {
                    textarea form="decision" name={ (FILE_FIELD) (file.path) } rows="1" aria-label={ "Comment on " (file.path) }
                        placeholder="Comment on this file" {}
                }
            }
        }
    }
}

pub(super) fn changes(view: &View, range: &Range, comments: Comments) -> Result<Markup> {
    let (patch, is_cut) = range.patch(view.project)?;
    let mut files = patch::parse(&patch);
    let command = range.command();
    let is_cut = is_cut || files.len() > MAX_FILES;
    files.truncate(MAX_FILES);
    let mut unseen = if is_cut { range.paths(view.project)? } else { Vec::new() };
    let seen: HashSet<_> = files.iter().flat_map(|file| file.renamed_from.into_iter().chain([file.path])).collect();
    unseen.retain(|path| !seen.contains(path.as_str()));
    Ok(html! {
        div.heading {
            h2 { "Changes" }
            p.quiet { (text::count(files.len() + unseen.len(), "file")) }
            @if !is_cut { (counts(files.iter().map(|file| file.added).sum(), files.iter().map(|file| file.removed).sum())) }
        }
        @if is_cut {
            div.cut.whole {
                p { "This diff is too large to show whole, so it is cut. To see it all: " (parts::command(&command)) }
                @if !unseen.is_empty() {
                    p { "Changed, and not shown below:" }
                    (parts::list(unseen.iter().map(|path| html! { code { (path) } })))
                }
            }
        }
        @if files.is_empty() { p.calm { "No file changed." } }
        @for (index, changed) in files.iter().enumerate() { (file(changed, index, &command, comments)) }
    })
}
