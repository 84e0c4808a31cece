//! The login for the server, from the environment or a file. No error quotes either.

use std::path::{Path, PathBuf};

use async_nats::ConnectOptions;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::{atomic, text};

const FILE_VARIABLE: &str = "SWARMFORGE_NATS_LOGIN";
const USUAL_FILE: &str = "swarm-handoff/nats.toml";
pub(super) const HOW_TO_LOG_IN: &str = "Set SWARMFORGE_NATS_USER and SWARMFORGE_NATS_PASSWORD, or write `user` and \
                                        `password` into ~/.config/swarm-handoff/nats.toml.";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Login {
    user: Option<String>,
    password: Option<String>,
    token: Option<String>,
    /// The certificate of the authority that has signed the server's.
    ca: Option<PathBuf>,
    /// A client certificate, and its key.
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn usual_file() -> Option<PathBuf> {
    let config = variable("XDG_CONFIG_HOME").map(PathBuf::from);
    Some(config.or_else(|| Some(Path::new(&variable("HOME")?).join(".config")))?.join(USUAL_FILE))
}

impl Login {
    /// A variable wins over the file's key.
    pub(super) fn find() -> Result<Self> {
        let named = variable(FILE_VARIABLE).map(PathBuf::from);
        let stored = match named.clone().or_else(usual_file) {
            Some(file) => Self::read(&file)?,
            None => None,
        };
        if let (Some(file), None) = (named, &stored) {
            return Err(Error::failed(format!("{FILE_VARIABLE} names {}, which does not exist", file.display()))
                .hint("Give the file's full path."));
        }
        let stored = stored.unwrap_or_default();
        let login = Self {
            user: variable("SWARMFORGE_NATS_USER").or(stored.user),
            password: variable("SWARMFORGE_NATS_PASSWORD").or(stored.password),
            token: variable("SWARMFORGE_NATS_TOKEN").or(stored.token),
            ca: variable("SWARMFORGE_NATS_CA").map(PathBuf::from).or(stored.ca),
            ..stored
        };
        if login.user.is_some() != login.password.is_some() || login.cert.is_some() != login.key.is_some() {
            return Err(Error::failed("the login is half given: a user needs a password, and a cert needs a key")
                .hint(HOW_TO_LOG_IN));
        }
        if let Some(file) = [&login.ca, &login.cert, &login.key].into_iter().flatten().find(|file| !file.is_file()) {
            return Err(Error::failed(format!("the login names {}, which is no file", file.display()))
                .hint("Give the file's full path."));
        }
        Ok(login)
    }

    fn read(file: &Path) -> Result<Option<Self>> {
        let Some(bytes) = atomic::read(file)? else { return Ok(None) };
        let source = text::decode(&bytes);
        let mut login: Self = toml::from_str(&source).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            Error::failed(format!("{} is invalid at line {line}", file.display()))
                .hint("It is TOML with the keys user, password, token, ca, cert and key, such as: user = \"hub\"")
        })?;
        for path in [&mut login.ca, &mut login.cert, &mut login.key].into_iter().flatten() {
            *path = file.with_file_name("").join(&*path);
        }
        Ok(Some(login))
    }

    pub(super) fn is_given(&self) -> bool {
        self.user.is_some() || self.token.is_some() || self.cert.is_some()
    }

    pub(super) fn options(self) -> ConnectOptions {
        let mut options = ConnectOptions::new();
        if let (Some(user), Some(password)) = (self.user, self.password) {
            options = options.user_and_password(user, password);
        }
        if let Some(token) = self.token {
            options = options.token(token);
        }
        if let Some(ca) = self.ca {
            options = options.add_root_certificates(ca);
        }
        if let (Some(cert), Some(key)) = (self.cert, self.key) {
            options = options.add_client_certificate(cert, key);
        }
        options
    }
}
