//! What we add to a commit message: the role's byline, and the `Override:` trailer.

use crate::text;

pub(crate) const REVERTS: &str = "This reverts commit ";
const OVERRIDE: &str = "Override: ";

fn is_trailer(line: &str) -> bool {
    let token = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    line.split_once(": ").is_some_and(|(name, _)| token(name)) || line.starts_with("(cherry picked from")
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
        Some((body, last)) if is_trailer(last) && last.lines().all(|l| is_trailer(l) || l.starts_with([' ', '\t'])) => {
            (body, last)
        }
        _ => (text, ""),
    };
    let mut trailers: Vec<_> = trailers.lines().map(String::from).collect();
    let forced = forced.map(|reason| format!("{OVERRIDE}{reason}"));
    trailers.extend(forced.filter(|trailer| !lines.contains(&trailer.as_str())));
    let byline = Some(byline).filter(|byline| !lines.iter().any(|line| line.contains(byline)));
    let paragraphs =
        [Some(body.trim_ascii_end().to_owned()), byline, Some(trailers.join("\n")).filter(|block| !block.is_empty())];
    format!("{}\n{comments}", text::join(paragraphs.into_iter().flatten(), "\n\n"))
}

/// The reason with which a commit was forced.
pub(crate) fn override_reason(message: &str) -> Option<&str> {
    message
        .lines()
        .skip(1)
        .find_map(|line| line.strip_prefix(OVERRIDE))
        .map(str::trim)
        .filter(|reason| !reason.is_empty())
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
        assert_eq!(override_reason(&signed), Some("urgent fix"));
    }
}
