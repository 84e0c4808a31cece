//! Just enough HTTP to answer `gh` on a Unix socket.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Without the prefix that an enterprise host has.
    pub path: String,
    pub query: Vec<(String, String)>,
    /// In lower case.
    pub headers: String,
    pub body: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<String>,
    pub body: Value,
}

impl Request {
    pub fn read(stream: &UnixStream) -> io::Result<Self> {
        let mut input = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if input.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut body = Vec::new();
        let headers = head.to_lowercase();
        // `gh` sends what it reads from its input in chunks.
        while headers.contains("transfer-encoding: chunked") {
            let mut size = String::new();
            input.read_line(&mut size)?;
            let size = u64::from_str_radix(size.trim(), 16).map_err(io::Error::other)?;
            input.by_ref().take(size).read_to_end(&mut body)?;
            input.read_exact(&mut [0; 2])?;
            if size == 0 {
                break;
            }
        }
        let words: Vec<_> = head.split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        Ok(Self {
            method: words[0].to_owned(),
            path: path.trim_start_matches("/api/v3").to_owned(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers,
            body: if body.is_empty() { Value::Null } else { serde_json::from_slice(&body)? },
        })
    }

    pub fn parameter(&self, wanted: &str) -> Option<&str> {
        self.query.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message, "documentation_url": "https://docs.github.com/rest"}))
    }

    pub fn with(mut self, header: impl Into<String>) -> Self {
        self.headers.push(header.into());
        self
    }

    pub fn write(&self, mut stream: &UnixStream) -> io::Result<()> {
        let body = self.body.to_string();
        let headers: String = self.headers.iter().map(|header| format!("{header}\r\n")).collect();
        write!(
            stream,
            "HTTP/1.1 {} Status\r\nContent-Type: application/json; charset=utf-8\r\nConnection: close\r\n\
             Content-Length: {}\r\n{headers}\r\n{body}",
            self.status,
            body.len()
        )
    }
}
