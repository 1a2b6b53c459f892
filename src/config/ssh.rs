//! How a real board is reached.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The `ssh` key of a board. What it leaves out comes from the user's own SSH configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Ssh {
    /// A destination as `ssh` takes it: a name, an alias, or `user@name`.
    pub host: String,
    /// The port.
    pub port: Option<u16>,
    /// The account.
    pub user: Option<String>,
    /// A configuration file in place of `~/.ssh/config`.
    pub config: Option<PathBuf>,
    /// Settings as `ssh -o` takes them.
    #[serde(default)]
    pub options: Vec<String>,
    /// The words of a command that runs the program, such as `[taskset, "2"]` or `[qemu-arm]`.
    #[serde(default)]
    pub prefix: Vec<String>,
    /// Where the scratch folder is made on the board. The default is its `$TMPDIR`, or `/tmp`.
    pub folder: Option<String>,
}

impl Ssh {
    /// Reads what follows `ssh://`, which is `[USER@]HOST[:PORT]`.
    pub(super) fn from_address(address: &str) -> Result<Self> {
        let address = address.trim_end_matches('/');
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !address.ends_with(']') => {
                (host, Some(port.parse().with_context(|| format!("'{port}' is not a port"))?))
            }
            _ => (address, None),
        };
        let ssh = Self { host: host.replace(['[', ']'], ""), port, ..Self::default() };
        ssh.check().map_err(|(_, problem)| anyhow::anyhow!(problem))?;
        Ok(ssh)
    }

    /// The first bad value, as its key and what is wrong with it.
    pub(super) fn check(&self) -> Result<(), (&'static str, String)> {
        let host = &self.host;
        if host.is_empty() || host.starts_with('-') || host.contains(char::is_whitespace) {
            return Err(("host", format!("'{host}' is not the name of a host")));
        }
        if self.port == Some(0) {
            return Err(("port", "port must be from 1 to 65535".to_owned()));
        }
        if let Some(option) = self.options.iter().find(|option| option.starts_with('-')) {
            return Err(("options", format!("'{option}' is not of the form Name=value")));
        }
        match &self.config {
            Some(config) if !config.exists() => {
                Err(("config", format!("there is no file {}", config.display())))
            }
            _ => Ok(()),
        }
    }
}
