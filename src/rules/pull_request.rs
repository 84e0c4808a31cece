//! What follows from all that GitHub says of an open pull request: rework, with its reason, or a wait.

use std::collections::BTreeSet;

use crate::model::pull_facts::{CheckProgress, LineComment, Mergeability, Opinion, Pull, RemoteCheck, Review};
use crate::model::pull_request::Awaited;
use crate::text;

/// The most bytes of reviews and comments in one reason.
const MAX_QUOTED: usize = 32_000;
/// The most failed checks that one reason names.
const MAX_CHECKS: usize = 20;

pub(crate) struct Case<'a> {
    pub(crate) pull: &'a Pull,
    /// Oldest first.
    pub(crate) reviews: &'a [Review],
    pub(crate) comments: &'a [LineComment],
    pub(crate) checks: &'a [RemoteCheck],
    /// Completes "it conflicts with", if it does.
    pub(crate) conflict: Option<String>,
    /// The keys of what has been passed on before.
    pub(crate) heard: &'a BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Rework(Rework),
    Waits(Awaited),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Rework {
    /// Its first line is the gist.
    pub(crate) reason: String,
    /// Of all that it passes on.
    pub(crate) keys: Vec<String>,
    /// A person wants it, and not only a check.
    pub(crate) is_asked_for: bool,
}

fn review_key(review: &Review) -> String {
    format!("review {}", review.id)
}

/// The requests for changes that their authors have not taken back by approving, and that nobody has dismissed.
fn standing_requests(reviews: &[Review]) -> impl Iterator<Item = &Review> {
    let is_taken_back = |index: usize| {
        let mut later = reviews[index..].iter().filter(|later| later.author.login == reviews[index].author.login);
        later.any(|later| matches!(later.opinion, Opinion::Approves | Opinion::Dismissed))
    };
    let stands = move |index: &usize| reviews[*index].opinion == Opinion::WantsChanges && !is_taken_back(*index);
    (0..reviews.len()).filter(stands).map(|index| &reviews[index])
}

/// Those of them that are yet to be passed on. Line comments matter only if there is one.
pub(crate) fn new_requests<'r>(reviews: &'r [Review], heard: &BTreeSet<String>) -> Vec<&'r Review> {
    let is_new = |review: &&Review| review.author.is_trusted && !heard.contains(&review_key(review));
    standing_requests(reviews).filter(is_new).collect()
}

fn distinct<'n>(names: impl IntoIterator<Item = &'n String>) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(names.into_iter().cloned()))
}

/// With a mark in front of each line, so that none of them can pass for ours.
fn quoted(heading: String, words: &str) -> String {
    text::join([heading].into_iter().chain(words.lines().map(|line| format!("> {line}"))), "\n")
}

impl Case<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        let requests = new_requests(self.reviews, self.heard);
        let mut rework = Rework { is_asked_for: !requests.is_empty(), ..Rework::default() };
        let mut gists = Vec::new();
        let mut details = Vec::new();
        if rework.is_asked_for {
            let logins = distinct(requests.iter().map(|review| &review.author.login));
            gists.push(format!("{} asked for changes", text::excerpt(&logins.join(", "), 200)));
            details.extend(self.quote(&requests, &mut rework.keys));
        }

        // By name, so that a check that is run again on the same commit is no news.
        let check_key = |check: &RemoteCheck| format!("check {} {}", self.pull.head, check.name);
        let failed: Vec<_> = self.checks_at(CheckProgress::Failed).collect();
        if failed.iter().any(|check| !self.heard.contains(&check_key(check))) {
            let names = distinct(failed.iter().map(|check| &check.name));
            gists.push(format!(
                "{} failed ({})",
                text::count(names.len(), "check"),
                text::excerpt(&names.join(", "), 200)
            ));
            let link =
                |check: &&RemoteCheck| Some(format!("The output of {} is at {}", check.name, check.url.as_ref()?));
            details.extend(failed.iter().filter_map(link).take(MAX_CHECKS));
            rework.keys.extend(failed.into_iter().map(check_key));
        }

        let conflict_key = format!("conflict {}", self.pull.head);
        if let (Some(conflict), false) = (&self.conflict, self.heard.contains(&conflict_key)) {
            gists.push(format!("it conflicts with {conflict}"));
            rework.keys.push(conflict_key);
        }

        if gists.is_empty() {
            return Verdict::Waits(self.awaited());
        }
        let gist = format!("in pull request #{} ({}), {}.", self.pull.number, self.pull.url, gists.join(", and "));
        Verdict::Rework(Rework { reason: text::join([gist].into_iter().chain(details), "\n"), ..rework })
    }

    /// These reviews, and the line comments that no rework has had yet: first their own, then the others.
    fn quote(&self, requests: &[&Review], keys: &mut Vec<String>) -> Vec<String> {
        let comment_key = |comment: &LineComment| format!("comment {}", comment.id);
        let is_void = |comment: &LineComment| {
            let own = self.reviews.iter().find(|review| Some(review.id) == comment.review);
            own.is_some_and(|review| matches!(review.opinion, Opinion::Unsent | Opinion::Dismissed))
        };
        let is_new = |comment: &&LineComment| !self.heard.contains(&comment_key(comment)) && !is_void(comment);
        let (mut trusted, outsiders): (Vec<_>, Vec<_>) =
            self.comments.iter().filter(is_new).partition(|comment| comment.author.is_trusted);
        trusted.sort_by_key(|comment| requests.iter().all(|review| Some(review.id) != comment.review));
        keys.extend(requests.iter().map(|review| review_key(review)));
        keys.extend(trusted.iter().map(|comment| comment_key(comment)));

        let of_reviews = requests.iter().filter(|review| !review.text.is_empty());
        let mut quotes: Vec<_> =
            of_reviews.map(|review| quoted(format!("{} wrote:", review.author.login), &review.text)).collect();
        let on_line = |comment: &&LineComment| {
            quoted(format!("{} wrote on {}:", comment.author.login, comment.place), &comment.text)
        };
        quotes.extend(trusted.iter().map(on_line));

        let mut size = 0;
        let fits = |quote: &&String| {
            size += quote.len();
            size <= MAX_QUOTED
        };
        let left_out = quotes.split_off(quotes.iter().take_while(fits).count()).len();
        if left_out > 0 {
            quotes.push(format!("Left out for size: {}.", text::count(left_out, "comment")));
        }
        if !outsiders.is_empty() {
            quotes.push(format!("Left out: {} from outside the repository.", text::count(outsiders.len(), "comment")));
        }
        quotes
    }

    fn checks_at(&self, progress: CheckProgress) -> impl Iterator<Item = &RemoteCheck> {
        self.checks.iter().filter(move |check| check.progress == progress)
    }

    fn awaited(&self) -> Awaited {
        let names = |progress| distinct(self.checks_at(progress).map(|check| &check.name));
        let (trusted, mut outsiders): (Vec<_>, Vec<_>) =
            standing_requests(self.reviews).partition(|review| review.author.is_trusted);
        // An outsider's request holds up no merge, so one about an earlier commit is past.
        outsiders.retain(|review| review.commit.as_ref().is_none_or(|commit| *commit == self.pull.head));
        let logins = |reviews: &[&Review]| distinct(reviews.iter().map(|review| &review.author.login));
        // A run that a later one has replaced stays on the commit as cancelled.
        let mut unpassed = names(CheckProgress::Abandoned);
        unpassed.retain(|name| self.checks_at(CheckProgress::Passed).all(|check| check.name != *name));
        unpassed.extend(names(CheckProgress::Failed));
        let running = names(CheckProgress::Running);
        match self.pull.mergeability {
            _ if self.conflict.is_some() => Awaited::Resolution,
            _ if !unpassed.is_empty() && running.is_empty() => Awaited::Rerun(unpassed),
            _ if !running.is_empty() => Awaited::Checks(running),
            _ if !outsiders.is_empty() => Awaited::Outsiders(logins(&outsiders)),
            _ if !trusted.is_empty() => Awaited::SecondReview(logins(&trusted)),
            Mergeability::Unknown | Mergeability::Conflicting => Awaited::Verdict,
            Mergeability::Draft => Awaited::Readiness,
            Mergeability::Behind => Awaited::Update,
            Mergeability::Blocked => Awaited::Review,
            Mergeability::Mergeable => Awaited::Merge,
        }
    }
}
