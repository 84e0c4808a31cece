//! What every request must pass, and the headers that every response gets.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::app::App;
use crate::text::{self, MIB};

/// A form spells a byte with up to three, so this admits the longest text that a task may have.
pub(super) const MAX_BODY: u64 = 13 * MIB;
pub(super) const TOO_LARGE: &str =
    "The request is over the limit of 13 MiB. Commit the material, and name its file in a shorter text.";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    // Under `no-referrer` a browser would post our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// A foreign name that resolves to 127.0.0.1 would make a foreign page ours in the browser's eyes.
fn is_our_host(host: &str, port: u16) -> bool {
    let (name, named_port) = host.rsplit_once(':').unwrap_or((host, "80"));
    (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && named_port == port.to_string()
}

fn refusal(app: &App, request: &Request) -> Option<(StatusCode, &'static str)> {
    let all = |name| request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
    let host = match all(header::HOST).collect::<Vec<_>>()[..] {
        [host] if is_our_host(host, app.port) => host,
        _ => {
            return Some((
                StatusCode::FORBIDDEN,
                "This Host is not the dashboard's. Open the URL that `swarmctl dashboard` printed.",
            ));
        }
    };
    if all(header::ORIGIN).any(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Some((
            StatusCode::FORBIDDEN,
            "The request has a foreign Origin. Open the URL that `swarmctl dashboard` printed.",
        ));
    }
    let token = request.uri().query().unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("token="));
    // Digests are compared, so that the time taken says nothing about the token.
    if token.map(text::digest) != Some(text::digest(&app.links.token)) {
        return Some((
            StatusCode::FORBIDDEN,
            "The token is missing or wrong. Open the URL that `swarmctl dashboard` printed; it is new at each start.",
        ));
    }
    let is_too_large = all(header::CONTENT_LENGTH).any(|length| length.parse().is_ok_and(|n: u64| n > MAX_BODY));
    is_too_large.then_some((StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE))
}

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    // A refusal is plain text, since every page holds the token.
    let mut response = match refusal(&app, &request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_with_our_port_are_ours() {
        for host in ["127.0.0.1:7878", "localhost:7878", "LOCALHOST:7878"] {
            assert!(is_our_host(host, 7878), "{host}");
        }
        for host in ["", "localhost", "localhost:787", "localhost.example.invalid:7878", "127.0.0.1:7878.invalid"] {
            assert!(!is_our_host(host, 7878), "{host}");
        }
        assert!(is_our_host("localhost", 80));
    }
}
