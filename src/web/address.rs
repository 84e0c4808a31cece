//! The dashboard's URLs. Each carries the token: a cookie would also go to every other server on 127.0.0.1.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Page {
    Board,
    Attention,
    Landing,
    Usage,
    Task(String),
    Role(String),
    Message(String),
}

impl Page {
    /// What is no other page is the board, so no redirect can leave the dashboard.
    pub(super) fn at(path: &str, id: &str) -> Self {
        match path {
            "/attention" => Self::Attention,
            "/landing" => Self::Landing,
            "/usage" => Self::Usage,
            "/task" => Self::Task(id.into()),
            "/role" => Self::Role(id.into()),
            "/message" => Self::Message(id.into()),
            _ => Self::Board,
        }
    }

    fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Board => ("/", ""),
            Self::Attention => ("/attention", ""),
            Self::Landing => ("/landing", ""),
            Self::Usage => ("/usage", ""),
            Self::Task(id) => ("/task", id),
            Self::Role(id) => ("/role", id),
            Self::Message(id) => ("/message", id),
        }
    }
}

/// What an address may hold beside the token.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Query {
    pub(super) id: String,
    /// The kind of Attention item that is meant.
    pub(super) kind: String,
    /// The action that a sheet asks about.
    pub(super) verb: String,
    /// The page that follows an action.
    pub(super) then: String,
    pub(super) then_id: String,
    /// The number of the report to show.
    pub(super) said: Option<u64>,
    /// The board's filter, and the one lane that it is to show.
    pub(super) name: String,
    pub(super) state: String,
    pub(super) under: String,
    pub(super) lane: String,
    /// The period of the usage page, such as `7d`.
    pub(super) since: String,
    /// How many of a long list to pass over.
    pub(super) from: usize,
    /// A review shows the whole change, even where there was an earlier one.
    pub(super) whole: bool,
    /// The script is refreshing a page whose diff it keeps, so that may be left out.
    pub(super) has_diff: bool,
    /// The page is in a tab at which nobody is looking.
    pub(super) hidden: bool,
    /// The revision of the task whose diff that page has.
    pub(super) shown: Option<String>,
}

pub(super) struct Links {
    pub(super) token: String,
}

impl Links {
    /// Empty values are left out.
    pub(super) fn path(&self, path: &str, query: &[(&str, &str)]) -> String {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        pairs.append_pair("token", &self.token).extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
        format!("{path}?{}", pairs.finish())
    }

    pub(super) fn to(&self, page: &Page) -> String {
        self.with(page, &[])
    }

    pub(super) fn with(&self, page: &Page, query: &[(&str, &str)]) -> String {
        let (path, id) = page.parts();
        self.path(path, &[&[("id", id)], query].concat())
    }

    /// Where the sheet is that asks about an action. The browser goes on to `then` after that.
    pub(super) fn sheet(&self, verb: &str, query: &[(&str, &str)], then: &Page) -> String {
        self.leading_to("/sheet", &[&[("verb", verb)], query].concat(), then)
    }

    fn leading_to(&self, path: &str, query: &[(&str, &str)], then: &Page) -> String {
        let (next, id) = if *then == Page::Board { ("", "") } else { then.parts() };
        self.path(path, &[query, &[("then", next), ("then_id", id)]].concat())
    }

    /// Where a form posts to. The browser then goes on to `then`.
    pub(super) fn action(&self, verb: &str, query: &[(&str, &str)], then: &Page) -> String {
        self.leading_to(&format!("/do/{verb}"), query, then)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_value() {
        let links = Links { token: "t".into() };
        assert_eq!(links.to(&Page::Task("a&b=c #é+".into())), "/task?token=t&id=a%26b%3Dc+%23%C3%A9%2B");
        assert_eq!(links.to(&Page::at("//elsewhere.invalid", "x")), "/?token=t");
    }
}
