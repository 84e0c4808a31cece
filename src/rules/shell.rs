//! Finding the commands in a shell line. It reads what an agent would plainly write; it expands nothing.

use std::iter::Peekable;
use std::str::Chars;

const MAX_NESTING: usize = 32;
const KEYWORDS: [&str; 10] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "}"];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
/// Programs that run their arguments, each with its options that take a value.
const WRAPPERS: [(&str, &[&str]); 11] = [
    ("builtin", &[]),
    ("command", &[]),
    ("env", &["-u", "-C"]),
    ("exec", &["-a"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("sudo", &["-u", "-g"]),
    ("time", &[]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-I", "-n", "-P"]),
];
const GIT_OPTIONS_WITH_VALUE: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

/// Each command as its words, never empty: the program without its folder, then its arguments. Assignments, wrappers
/// and git's global options are left out, so `X=1 env /bin/git -C . push` reads as `git push`.
pub(super) fn commands(line: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    Reader { chars: line.chars().peekable(), found: &mut found, depth: 0 }.list(None);
    found
}

/// Whether one of those commands does nothing but run others that are among them: a wrapper, a shell that is given its
/// script, or a part of a loop or a condition.
pub(super) fn only_frames_others(words: &[String]) -> bool {
    match words[0].as_str() {
        "for" | "done" | "fi" | "case" | "esac" | "eval" => true,
        "sudo" => false,
        shell if SHELLS.contains(&shell) => words.iter().any(|word| gives_script(word)),
        other => WRAPPERS.iter().any(|(name, _)| *name == other),
    }
}

/// Whether this option of a shell has it run the next word.
fn gives_script(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains('c')
}

struct Reader<'a> {
    chars: Peekable<Chars<'a>>,
    found: &'a mut Vec<Vec<String>>,
    depth: usize,
}

/// A here-document whose text is yet to come.
struct Document {
    end: String,
    /// Its end word is unquoted, so substitutions in it are run.
    expands: bool,
    /// It is a shell's input.
    is_script: bool,
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn skip_options<'w>(mut words: &'w [String], with_value: &[&str]) -> &'w [String] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        words = words.get(1 + usize::from(with_value.contains(&option.as_str()))..).unwrap_or_default();
    }
    words
}

impl Reader<'_> {
    /// Reads commands up to the closing character.
    fn list(&mut self, close: Option<char>) {
        if self.depth == MAX_NESTING {
            return;
        }
        self.depth += 1;
        let mut words = Vec::new();
        let mut documents = Vec::new();
        while let Some(c) = self.chars.next_if(|c| " \t\n;&|()<>#".contains(*c) || Some(*c) == close).or_else(|| {
            let word = self.word(close)?;
            // A number straight before a redirection is a file descriptor.
            let is_descriptor = word.parse::<u8>().is_ok() && matches!(self.chars.peek(), Some('<' | '>'));
            if !is_descriptor && !word.is_empty() {
                words.push(word);
            }
            Some(' ')
        }) {
            match c {
                _ if Some(c) == close => break,
                ' ' | '\t' => {}
                '#' => while self.chars.next_if(|c| *c != '\n').is_some() {},
                '<' | '>' => documents.extend(self.redirection(c, close, &words)),
                _ => {
                    self.command(&std::mem::take(&mut words));
                    if c == '(' {
                        self.list(Some(')'));
                    } else if c == '\n' {
                        for document in documents.drain(..) {
                            self.document(&document);
                        }
                    }
                }
            }
        }
        self.command(&words);
        self.depth -= 1;
    }

    fn within(&mut self, text: &str, read: impl FnOnce(&mut Reader)) {
        read(&mut Reader { chars: text.chars().peekable(), found: self.found, depth: self.depth });
    }

    /// Reads a redirection's target. `words` are those of its command so far.
    fn redirection(&mut self, first: char, close: Option<char>, words: &[String]) -> Option<Document> {
        let is_script = matches!(words, [shell, options @ ..]
            if SHELLS.contains(&program(shell)) && options.iter().all(|word| word.starts_with('-')));
        let mut operator = String::from(first);
        operator.extend(std::iter::from_fn(|| self.chars.next_if(|c| "<>&-".contains(*c))));
        while self.chars.next_if(|c| *c == ' ').is_some() {}
        let expands = !matches!(self.chars.peek(), Some('\'' | '"' | '\\'));
        let word = self.word(close)?;
        if operator == "<<<" && is_script {
            self.within(&word, |script| script.list(None));
        }
        (operator == "<<" || operator == "<<-").then_some(Document { end: word, expands, is_script })
    }

    fn document(&mut self, document: &Document) {
        let mut text = String::new();
        while self.chars.peek().is_some() {
            let line: String = self.chars.by_ref().take_while(|c| *c != '\n').collect();
            if line.trim() == document.end {
                break;
            }
            text.extend([&line, "\n"]);
        }
        if document.is_script {
            self.within(&text, |script| script.list(None));
        } else if document.expands {
            self.within(&text, |text| text.substitutions());
        }
    }

    /// Reads text in which only substitutions are run.
    fn substitutions(&mut self) {
        while let Some(c) = self.chars.next() {
            match c {
                '\\' => drop(self.chars.next()),
                '`' => self.list(Some('`')),
                '$' if self.chars.next_if_eq(&'(').is_some() => self.list(Some(')')),
                _ => {}
            }
        }
    }

    /// `None` at the end of the line.
    fn word(&mut self, close: Option<char>) -> Option<String> {
        self.chars.peek()?;
        let mut word = String::new();
        let mut quoted = false;
        while let Some(c) = self.chars.next_if(|c| quoted || !(" \t\n;&|()<>".contains(*c) || Some(*c) == close)) {
            match c {
                '"' => quoted = !quoted,
                '\'' if !quoted => word.extend(self.chars.by_ref().take_while(|c| *c != '\'')),
                '\\' => word.extend(self.chars.next().filter(|c| *c != '\n')),
                '`' => self.list(Some('`')),
                '$' if self.chars.next_if_eq(&'(').is_some() => self.list(Some(')')),
                '$' if !quoted && self.chars.next_if_eq(&'\'').is_some() => {
                    while let Some(c) = self.chars.next().filter(|c| *c != '\'') {
                        word.extend(if c == '\\' { self.chars.next() } else { Some(c) });
                    }
                }
                _ => word.push(c),
            }
        }
        Some(word)
    }

    fn command(&mut self, mut words: &[String]) {
        while let [first, rest @ ..] = words {
            let program = program(first);
            let assigns =
                first.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
            if assigns || KEYWORDS.contains(&first.as_str()) {
                words = rest;
                continue;
            }
            if first == "function" {
                words = rest.get(1..).unwrap_or_default();
                continue;
            }
            let arguments = if program == "git" { skip_options(rest, &GIT_OPTIONS_WITH_VALUE) } else { rest };
            // A wrapper counts as a command too, but a long chain of them is cut short.
            self.found.push([program.to_owned()].into_iter().chain(arguments.iter().take(64).cloned()).collect());
            let script = match program {
                "eval" => Some(rest.join(" ")),
                _ if SHELLS.contains(&program) => rest.iter().skip_while(|word| !gives_script(word)).nth(1).cloned(),
                _ => None,
            };
            if program == "find" {
                let actions = rest.split(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.as_str()));
                actions.skip(1).for_each(|action| self.command(action));
            }
            if let Some(script) = script {
                self.within(&script, |script| script.list(None));
            }
            let Some((_, with_value)) = WRAPPERS.iter().find(|(name, _)| *name == program) else { return };
            words = skip_options(rest, with_value).get(usize::from(program == "timeout")..).unwrap_or_default();
        }
    }
}
