//! `[[tap]]` and `[[control]]` in `loadsmith.toml`: the connections between an app's components, and what passes there.

mod architecture;
mod call;
mod control;
pub mod trace;

use std::net::SocketAddr;

use serde::Deserialize;
use toml::Spanned;
use url::Url;

pub use self::{
    architecture::{Architecture, Link, Sight},
    call::{Call, Ending, Message, Micros},
    control::Control,
};

/// Each has a thread.
const MOST_TAPS: usize = 200;

/// Without `listen` and `upstream` it is a connection that is known, but not watched.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tap {
    pub from: Spanned<String>,
    pub to: Spanned<String>,
    pub listen: Option<Listen>,
    pub upstream: Option<Address>,
    /// Calls that no action causes, such as health checks.
    #[serde(default)]
    pub ignore: Vec<CallPattern>,
    /// For an upstream that chooses a site by the `Host` header.
    #[serde(default)]
    pub rewrite_host: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub Url);

/// `POST /charges/*`, or a path alone for any method. The query is no part of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CallPattern(regex::Regex);

/// The text in the file that a problem is about, and the problem.
pub type Problem<'a> = (&'a Spanned<String>, String);

impl Tap {
    pub fn name(&self) -> String {
        architecture::link_name(self.from.get_ref(), self.to.get_ref())
    }

    pub fn ends(&self) -> Option<(SocketAddr, &Url)> {
        Some((self.listen?.0, &self.upstream.as_ref()?.0))
    }

    pub fn sight(&self) -> Sight {
        match self.ends() {
            None => Sight::Nothing,
            Some((_, upstream)) if upstream.scheme() == "tcp" => Sight::Times,
            Some(_) => Sight::Values,
        }
    }

    /// Whether what is sent to `origin` is meant for this tap, or for the server behind it.
    pub fn serves(&self, origin: &str) -> bool {
        let (Some((listen, upstream)), Ok(origin)) = (self.ends(), Url::parse(origin)) else { return false };
        is_at(&origin, listen) || place(&origin) == place(upstream)
    }
}

fn place(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().replace("localhost", "127.0.0.1");
    format!("{host}:{}", url.port_or_known_default().unwrap_or_default())
}

fn is_at(url: &Url, listen: SocketAddr) -> bool {
    let is_listened_to = |at: SocketAddr| {
        at == listen || (at.port() == listen.port() && listen.ip().is_unspecified() && at.ip().is_loopback())
    };
    place(url).parse().is_ok_and(is_listened_to)
}

/// What no single value shows to be wrong.
pub fn check<'a>(taps: &'a [Tap], controls: &'a [Control]) -> Result<(), Problem<'a>> {
    if let Some(surplus) = taps.get(MOST_TAPS) {
        return Err((&surplus.from, format!("there are more than {MOST_TAPS} taps")));
    }
    for (index, tap) in taps.iter().enumerate() {
        let listens_alike = |other: &Tap| other.listen == tap.listen && tap.listen.is_some_and(|at| at.0.port() != 0);
        let problem = if [&tap.from, &tap.to].iter().any(|name| name.get_ref().trim().is_empty()) {
            "a component needs a name"
        } else if tap.from == tap.to {
            "`from` and `to` name the same component"
        } else if tap.listen.is_some() != tap.upstream.is_some() {
            "a tap needs both `listen` and `upstream`; a connection that is not watched has neither"
        } else if taps[..index].iter().any(|other| other.name() == tap.name()) {
            "an earlier tap has the same `from` and `to`; give each server a name of its own"
        } else if taps[..index].iter().any(listens_alike) {
            "an earlier tap listens at the same address"
        } else if leads_to_itself(tap, taps) {
            "this tap's `upstream` leads back to its own `listen`"
        } else if tap.sight() == Sight::Times && (tap.rewrite_host || !tap.ignore.is_empty()) {
            "`ignore` and `rewrite_host` need an HTTP upstream"
        } else {
            continue;
        };
        return Err((&tap.from, problem.to_owned()));
    }
    control::check(controls, taps)
}

fn leads_to_itself(tap: &Tap, taps: &[Tap]) -> bool {
    let next = |tap: &&Tap| {
        let (_, upstream) = tap.ends()?;
        taps.iter().find(|other| other.listen.is_some_and(|listen| is_at(upstream, listen.0)))
    };
    std::iter::successors(Some(tap), next).skip(1).take(taps.len()).any(|reached| std::ptr::eq(reached, tap))
}

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let address = text.replace("localhost", "127.0.0.1").parse();
        address.map(Self).map_err(|_| format!("`{text}` is not an address and a port, like \"127.0.0.1:9001\""))
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_server = |url: &Url| {
            matches!(url.scheme(), "http" | "https" | "tcp") && url.has_host() && url.port_or_known_default().is_some()
        };
        let url = Url::parse(&text).ok().filter(is_server);
        let url = url.ok_or("expected a server like \"http://127.0.0.1:8001\" or \"tcp://127.0.0.1:5432\"")?;
        if url.authority().contains('@') || !matches!(&url[url::Position::BeforePath..], "" | "/") {
            return Err("an upstream is a scheme, a host and a port; paths and credentials are the caller's to send");
        }
        Ok(Self(url))
    }
}

impl TryFrom<String> for CallPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not a call like \"POST /charges\" or \"/products/*\", with no query");
        let (method, path) = text.trim().split_once(' ').unwrap_or(("*", text.trim()));
        if !path.starts_with(['/', '*']) || path.contains([' ', '?']) {
            return Err(malformed());
        }
        let pattern = regex::escape(&format!("{} {path}", method.to_uppercase())).replace(r"\*", r"\S*");
        regex::Regex::new(&format!("^{pattern}$")).map(Self).map_err(|_| malformed())
    }
}

impl CallPattern {
    pub fn matches(&self, method: &str, path: &str) -> bool {
        self.0.is_match(&format!("{method} {path}"))
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn a_tap_or_control_that_cannot_work_is_refused_with_its_line() {
        let tap = |rest: &str| format!("[[tap]]\nfrom = 'a'\nto = 'b'\n{rest}\n");
        let relay = tap("listen = '127.0.0.1:1'\nupstream = 'tcp://127.0.0.1:2'");
        let control = |rest: &str| format!("{relay}[[control]]\nname = 'c'\n{rest}");
        for (text, expected) in [
            (tap("listen = '9001'"), "line 4: `9001` is not an address"),
            (tap("listen = 'localhost:1'"), "line 2: a tap needs both"),
            (tap("upstream = 'tcp://db'"), "line 4: expected a server"),
            (tap("upstream = 'http://db/api'"), "line 4: an upstream is a scheme"),
            (tap("listen = '0.0.0.0:1'\nupstream = 'http://localhost:1'"), "line 2: this tap's `upstream` leads back"),
            (tap("") + &tap(""), "line 6: an earlier tap has the same"),
            (control("to = 'x'\ndrop = true"), "line 8: no tap leads to `x`"),
            (control("to = 'b'"), "line 7: this control does nothing"),
            (control("to = 'b'\nstatus = 500"), "line 7: `call`, `status`, `body` and `set` need"),
            (control("to = 'b'\nbandwidth = '5'"), "line 9: `5` is not a bandwidth"),
        ] {
            let message = Config::from_toml("f", &text).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }
}
