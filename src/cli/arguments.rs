//! Arguments that several commands share.

use std::{net::IpAddr, path::PathBuf};

use url::Url;

use crate::convert::{Connection, ScriptOptions};

#[derive(clap::Args)]
pub struct ConnectionArguments {
    /// Accept any certificate from the app
    #[arg(long, conflicts_with = "ca_file")]
    insecure: bool,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Reach a host name at this IP address, without asking DNS
    #[arg(long, value_name = "HOST=ADDRESS", value_parser = host_and_address)]
    resolve: Vec<(String, IpAddr)>,
    /// Reach the app through this company proxy [default: as HTTP_PROXY and HTTPS_PROXY say]
    #[arg(long, value_name = "URL", env = "LOADSMITH_PROXY", hide_env_values = true, value_parser = proxy_url)]
    proxy: Option<Url>,
}

#[derive(clap::Args)]
pub struct ScriptArguments {
    /// The load tools to write for: jmeter, opensta, locust [default: those in the folder, or else jmeter]
    #[arg(long, value_delimiter = ',')]
    target: Vec<String>,
    /// A folder of templates that replace built-in ones or add a target; it is remembered
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,
    /// Performance requirements (CSV or xlsx) to annotate the scripts with; a copy is kept in the folder
    #[arg(long, value_name = "FILE")]
    requirements: Option<PathBuf>,
}

impl From<ScriptArguments> for ScriptOptions {
    fn from(arguments: ScriptArguments) -> Self {
        Self { targets: arguments.target, templates: arguments.templates, requirements: arguments.requirements }
    }
}

impl From<ConnectionArguments> for Connection {
    fn from(arguments: ConnectionArguments) -> Self {
        Self {
            insecure: arguments.insecure,
            ca_file: arguments.ca_file,
            addresses: arguments.resolve,
            proxy: arguments.proxy,
        }
    }
}

#[derive(clap::Args)]
pub struct OriginArguments {
    /// The app's address, in place of the recorded one
    #[arg(long, value_name = "URL", value_parser = web_url)]
    pub base_url: Option<Url>,
    /// Send what was recorded for one origin to another; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = old_and_new)]
    pub map: Vec<(String, Url)>,
}

fn old_and_new(text: &str) -> Result<(String, Url), String> {
    let (old, new) =
        text.split_once('=').ok_or("expected two origins, like https://cdn.example.com=http://localhost:9000")?;
    Ok((old.to_owned(), web_url(new)?))
}

pub fn web_url(text: &str) -> Result<Url, String> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| "expected a URL that starts with http:// or https://".to_owned())
}

fn proxy_url(text: &str) -> Result<Url, String> {
    let url = web_url(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") });
    url.ok()
        .filter(|url| url.scheme() == "http")
        .ok_or_else(|| "expected a proxy like http://proxy.example.com:3128".to_owned())
}

fn host_and_address(text: &str) -> Result<(String, IpAddr), String> {
    let parsed = text.split_once('=').and_then(|(host, address)| Some((host.to_owned(), address.parse().ok()?)));
    parsed.ok_or_else(|| "expected a name and an address, like shop.test=127.0.0.1".to_owned())
}
