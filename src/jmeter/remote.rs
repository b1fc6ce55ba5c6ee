//! JMeter's remote engines, and how its client reaches them.

use std::{
    env, fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket},
    path::{Path, PathBuf},
    str::FromStr,
};

use itertools::Itertools;

use crate::{Error, Result};

const DEFAULT_PORT: u16 = 1099;
const KEYSTORE: &str = "rmi_keystore.jks";

/// It holds nothing that a plan or a command line could take for more than a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    name: String,
    port: u16,
}

pub struct Remote {
    pub hosts: Vec<Host>,
    /// Where the engines reach this machine.
    pub own_address: SocketAddr,
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, port) = match text.trim().rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((name, port)) => (name, port.parse().ok().filter(|port| *port > 0)),
            None => (text.trim(), Some(DEFAULT_PORT)),
        };
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let in_brackets = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let is_name = is_plain || in_brackets.is_some_and(|address| address.parse::<Ipv6Addr>().is_ok());
        let port = port.filter(|_| is_name).ok_or("expected HOST or HOST:PORT")?;
        Ok(Self { name: name.to_lowercase(), port })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.name, self.port)
    }
}

impl Host {
    /// This machine's address on the way to the host. No packet is sent.
    fn own_address(&self) -> Result<IpAddr> {
        let find = || {
            // Java prefers IPv4 too.
            let theirs = self.to_string().to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
            let theirs = theirs.ok_or_else(|| std::io::Error::other("it has no address"))?;
            let any: IpAddr =
                if theirs.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
            let socket = UdpSocket::bind((any, 0))?;
            socket.connect(theirs)?;
            socket.local_addr()
        };
        find().map(|own| own.ip()).map_err(|cause| Error::input(format!("cannot find the engine {self}: {cause}")))
    }
}

impl Remote {
    pub fn new(hosts: &[Host], own_address: Option<SocketAddr>) -> Result<Self> {
        if let Some(twice) = hosts.iter().duplicates().next() {
            return Err(Error::input(format!("--remote names {twice} twice")));
        }
        let routes: Vec<_> = hosts.iter().map(Host::own_address).try_collect()?;
        let widest = routes.into_iter().min_by_key(IpAddr::is_loopback).unwrap_or(Ipv4Addr::LOCALHOST.into());
        Ok(Self { hosts: hosts.to_vec(), own_address: own_address.unwrap_or((widest, 0).into()) })
    }

    pub(super) fn arguments(&self, properties: &[(String, String)]) -> Vec<String> {
        // Engines write the properties that they are sent into their logs.
        let shared = properties.iter().filter(|(name, _)| !name.starts_with("server.") && !name.starts_with("client."));
        // By default an engine holds samples back for up to a minute. The asynchronous modes would leave it busy for
        // good when the client dies.
        let own = ["-Jmode=StrippedBatch", "-Jtime_threshold=100", "-R"].map(String::from);
        shared
            .map(|(name, value)| format!("-G{name}={value}"))
            .chain(own)
            .chain([self.hosts.iter().join(",")])
            .collect()
    }
}

/// Each side opens the keystore by the path that the other side has set, which by default is a bare name.
pub(super) fn working_folder(jmeter_bin: &Path) -> PathBuf {
    let here = env::current_dir().unwrap_or_default();
    if !here.join(KEYSTORE).exists() && jmeter_bin.join(KEYSTORE).exists() { jmeter_bin.to_owned() } else { here }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_a_name_and_a_port_and_nothing_else() {
        let read = |text: &str| text.parse::<Host>().ok().map(|host| host.to_string());
        assert_eq!(["Gen-1", "[::1]:5"].map(read), ["gen-1:1099", "[::1]:5"].map(|it| Some(it.to_owned())));
        assert!(["", "a:0", "a:b", "-a", "${a}", "a b", "::1"].map(read).iter().all(Option::is_none));
    }
}
