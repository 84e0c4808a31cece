//! What we add to a commit message: the role's byline, and the `Override:` trailer.

use crate::text;

pub(crate) const REVERTS: &str = "This reverts commit ";
const OVERRIDE: &str = "Override: ";

/// Linters of commit messages often allow no longer line.
pub(super) const MAX_WIDTH: usize = 100;

fn is_token(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// Git's rule: a paragraph of trailers alone, or with a quarter of them and one that git itself writes.
fn is_trailer_block(paragraph: &str) -> bool {
    let is_gits = |line: &&str| line.starts_with("Signed-off-by: ") || line.starts_with("(cherry picked from commit ");
    let is_trailer =
        |line: &&str| is_gits(line) || line.split_once(':').is_some_and(|(name, _)| is_token(name.trim_ascii_end()));
    let mut trailers = 0;
    let mut others = 0;
    let mut is_in_trailer = false;
    for line in paragraph.lines() {
        if !(is_in_trailer && line.starts_with([' ', '\t'])) {
            is_in_trailer = is_trailer(&line);
            *(if is_in_trailer { &mut trailers } else { &mut others }) += 1;
        }
    }
    trailers > 0 && (others == 0 || (paragraph.lines().any(|line| is_gits(&line)) && trailers * 3 >= others))
}

/// The `Override:` trailer's value, folded as git folds a trailer.
pub(crate) fn fold(reason: &str) -> String {
    let options = textwrap::Options::new(MAX_WIDTH - OVERRIDE.len()).subsequent_indent(" ");
    textwrap::fill(reason, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// The subject of a merge commit, in the form that linters of commit messages let pass.
pub(crate) fn merge_subject(what: &str, branch: Option<&str>) -> String {
    format!("Merge {what} into {}", branch.unwrap_or("HEAD"))
}

/// Splits off what git will drop: the comments at the end, and all from the scissors line on.
fn split_comments<'m>(message: &'m str, comment: &str) -> (&'m str, &'m str) {
    let scissors = message.find(&format!("{comment} ------------------------ >8")).unwrap_or(message.len());
    let dropped =
        message[..scissors].split_inclusive('\n').rev().take_while(|l| l.trim().is_empty() || l.starts_with(comment));
    message.split_at(scissors - dropped.map(str::len).sum::<usize>())
}

/// Adds the byline before the trailers, and the reason for an override as the last of them. Neither is added twice.
///
/// `comment` starts the lines that git will strip, which it does only after an editor. A message that git would reject
/// as empty stays empty.
pub(crate) fn sign(message: &str, role: &str, forced: Option<&str>, comment: Option<&str>) -> String {
    let byline = format!("By {role}.");
    let (text, comments) = match split_comments(message, comment.unwrap_or("#")) {
        ("", _) if comment.is_none() => (message, ""),
        split => split,
    };
    let said = |line: &&str| !(line.trim().is_empty() || comment.is_some_and(|comment| line.starts_with(comment)));
    let lines: Vec<_> = text.lines().filter(said).collect();
    if lines.iter().all(|line| line.starts_with("Signed-off-by: ") || *line == byline) {
        return text.replace(&byline, "") + comments;
    }
    let text = text.trim_ascii_end();
    let (body, trailers) = match text.rsplit_once("\n\n") {
        Some((body, last)) if is_trailer_block(last) => (body, last),
        _ => (text, ""),
    };
    let mut trailers: Vec<_> = trailers.lines().map(String::from).collect();
    let forced = forced.map(|reason| format!("{OVERRIDE}{reason}"));
    trailers.extend(forced.filter(|trailer| !trailer.lines().all(|line| lines.contains(&line))));
    let byline = Some(byline).filter(|byline| !lines.iter().any(|line| line.contains(byline)));
    let paragraphs =
        [Some(body.trim_ascii_end().to_owned()), byline, Some(trailers.join("\n")).filter(|block| !block.is_empty())];
    format!("{}\n{comments}", text::join(paragraphs.into_iter().flatten(), "\n\n"))
}

/// The reason with which a commit was forced.
pub(crate) fn override_reason(message: &str) -> Option<String> {
    let mut lines = message.lines().skip(1);
    let first = lines.find_map(|line| line.strip_prefix(OVERRIDE))?;
    let folded = lines.take_while(|line| line.starts_with(' ') && !line.trim().is_empty());
    Some(text::join([first].into_iter().chain(folded).map(str::trim), " ")).filter(|reason| !reason.trim().is_empty())
}

/// The ids, or the starts of the ids, of the commits that this one reverts, by the line that `git revert` writes.
pub(crate) fn reverted_commits(message: &str) -> Vec<&str> {
    let named = message.lines().filter_map(|line| line.strip_prefix(REVERTS));
    named.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next()).filter(|id| id.len() >= 7).collect()
}

/// The message of one commit that reverts all of these, in the form of git's own.
pub(crate) fn revert_message(subject: &str, reverted: &[impl std::fmt::Display]) -> String {
    let lines: String = reverted.iter().map(|commit| format!("\n{REVERTS}{commit}.")).collect();
    format!("Revert \"{subject}\"\n{lines}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_byline_stands_once_between_the_body_and_the_trailers() {
        for (message, comment, signed) in [
            ("fix: typo\n", None, "fix: typo\n\nBy coder.\n"),
            ("#12 typo\n", None, "#12 typo\n\nBy coder.\n"),
            (
                "Fix\n\nWhy.\n\nSigned-off-by: A <a@b>\nRefs: 1\n",
                None,
                "Fix\n\nWhy.\n\nBy coder.\n\nSigned-off-by: A <a@b>\nRefs: 1\n",
            ),
            (
                "Fix\n\n; note\n; ------------------------ >8 ---\n+x\n",
                Some(";"),
                "Fix\n\nBy coder.\n\n; note\n; ------------------------ >8 ---\n+x\n",
            ),
            ("\n# Please enter\n", Some("#"), "\n# Please enter\n"),
            ("\nSigned-off-by: A <a@b>\n", None, "\nSigned-off-by: A <a@b>\n"),
            ("By coder.\n", Some("#"), "\n"),
        ] {
            assert_eq!(sign(message, "coder", None, comment), signed);
            assert_eq!(sign(signed, "coder", None, comment), signed);
        }
    }

    #[test]
    fn an_override_is_a_trailer() {
        let signed = sign("Fix\n\nRefs: 1\n", "coder", Some("urgent fix"), None);
        assert_eq!(signed, "Fix\n\nBy coder.\n\nRefs: 1\nOverride: urgent fix\n");
        assert_eq!(sign(&signed, "coder", Some("urgent fix"), None), signed);
        assert_eq!(override_reason(&signed).as_deref(), Some("urgent fix"));
    }
}
