//! The dashboard's URLs. Each carries the token: a cookie would also go to every other server on 127.0.0.1.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Page {
    Board,
    Task(String),
    Role(String),
    Message(String),
}

impl Page {
    /// What is no other page is the board, so no redirect can leave the dashboard.
    pub(super) fn at(path: &str, id: &str) -> Self {
        match path {
            "/task" => Self::Task(id.into()),
            "/role" => Self::Role(id.into()),
            "/message" => Self::Message(id.into()),
            _ => Self::Board,
        }
    }

    fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Board => ("/", ""),
            Self::Task(id) => ("/task", id),
            Self::Role(id) => ("/role", id),
            Self::Message(id) => ("/message", id),
        }
    }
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
        let (path, id) = page.parts();
        self.path(path, &[("id", id)])
    }

    /// Where a form posts to. The browser then goes on to `then`.
    pub(super) fn action(&self, verb: &str, query: &[(&str, &str)], then: &Page) -> String {
        let (path, id) = then.parts();
        self.path(&format!("/do/{verb}"), &[query, &[("then", path), ("then_id", id)]].concat())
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
