//! Checks the parts of a request and puts them into wire format.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// A host on this machine. No other kind can be made, so nothing connects elsewhere.
#[derive(Clone, PartialEq, Eq)]
pub struct Loopback {
    authority: String,
    addresses: Vec<SocketAddr>,
}

impl Loopback {
    /// Takes `host` or `host:port`. It asks no resolver, since a query would leave the machine.
    pub fn parse(authority: &str) -> Result<Self, String> {
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !authority.ends_with(']') => {
                (host, port.parse().map_err(|_| format!("`{authority}` has a bad port"))?)
            }
            _ => (authority, 80),
        };
        let host = host.to_ascii_lowercase();
        let addresses = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() => vec![address],
            _ if host == "localhost" || host.ends_with(".localhost") => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            _ => return Err(format!("`{host}` is not a loopback host")),
        };
        let addresses = addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect();
        Ok(Self { authority: format!("{host}:{port}"), addresses })
    }

    pub fn authority(&self) -> &str {
        &self.authority
    }

    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }
}

/// The string after URI: `http://host/path HTTP/1.x`.
pub struct Uri {
    pub url: String,
    pub host: Loopback,
    path: String,
    version: String,
}

impl Uri {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(text);
        let Some((url, version @ ("HTTP/1.0" | "HTTP/1.1"))) = text.rsplit_once(' ') else {
            return Err(format!("the URI {text:?} does not end in HTTP/1.0 or HTTP/1.1"));
        };
        if url.starts_with("https://") {
            return Err(format!("https is not supported: {url}"));
        }
        if let Some(bad) = url.chars().find(|c| !c.is_ascii_graphic() || *c == '#') {
            return Err(format!("the URL {url:?} holds an unencoded {bad:?}"));
        }
        let parts = url.strip_prefix("http://").and_then(|rest| rest.split_once('/'));
        let (authority, path) = parts.ok_or_else(|| format!("the URL {url:?} is not of the form http://host/path"))?;
        Ok(Self {
            url: url.to_owned(),
            host: Loopback::parse(authority)?,
            path: format!("/{path}"),
            version: version.to_owned(),
        })
    }
}

/// One `Name: value` line, without its line end.
pub struct Field {
    pub line: Vec<u8>,
    colon: usize,
}

impl Field {
    pub fn parse(line: &[u8]) -> Result<Self, String> {
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte);
        let colon = line.iter().take_while(|byte| in_name(byte)).count();
        let broken = line.iter().any(|byte| matches!(byte, b'\r' | b'\n' | 0));
        if colon == 0 || line.get(colon) != Some(&b':') || broken {
            return Err(format!("{:?} is not one `Name: value`", String::from_utf8_lossy(line)));
        }
        Ok(Self { line: line.to_vec(), colon })
    }

    pub fn is_named(&self, name: &[u8]) -> bool {
        self.line[..self.colon].eq_ignore_ascii_case(name)
    }

    pub fn value(&self) -> &[u8] {
        self.line[self.colon + 1..].trim_ascii()
    }
}

/// The values of all fields of that name.
pub fn values<'a>(fields: &'a [Field], name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    fields.iter().filter(move |field| field.is_named(name)).map(Field::value)
}

/// Whether a comma-separated field holds the token.
pub fn lists(fields: &[Field], name: &[u8], token: &[u8]) -> bool {
    let mut tokens = values(fields, name).flat_map(|value| value.split(|byte| *byte == b','));
    tokens.any(|listed| listed.trim_ascii().eq_ignore_ascii_case(token))
}

/// Whether this side of an exchange lets the connection stay open.
pub fn keeps_alive(version: &str, fields: &[Field]) -> bool {
    !lists(fields, b"Connection", b"close") && (version == "HTTP/1.1" || lists(fields, b"Connection", b"keep-alive"))
}

/// The fields of HEADER, less those that WITH replaces or WITHOUT names, then those of WITH.
pub fn merge_fields(header: &[u8], with: &[Vec<u8>], without: Option<&[u8]>) -> Result<Vec<Field>, String> {
    if with.iter().any(Vec::is_empty) {
        return Err("a WITH item is empty".into());
    }
    let added = with.iter().map(|item| Field::parse(item)).collect::<Result<Vec<_>, _>>()?;
    let lines = header.split_inclusive(|byte| *byte == b'\n');
    let mut fields = lines.map(|line| Field::parse(without_line_end(line))).collect::<Result<Vec<_>, _>>()?;
    fields.retain(|field| {
        let replaced = added.iter().any(|item| field.is_named(&item.line[..item.colon]));
        !replaced && !without.is_some_and(|name| field.is_named(name))
    });
    fields.extend(added);
    Ok(fields)
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// A request that is ready to send.
pub struct Message {
    pub bytes: Vec<u8>,
    pub is_head: bool,
    pub keeps_alive: bool,
}

impl Message {
    pub fn new(method: &str, uri: &Uri, fields: &[Field], body: &[u8], through_proxy: bool) -> Result<Self, String> {
        check_content_length(fields, body.len())?;
        let target = if through_proxy { &uri.url } else { &uri.path };
        let mut bytes = format!("{method} {target} {}\r\n", uri.version).into_bytes();
        for field in fields {
            bytes.extend_from_slice(&field.line);
            bytes.extend_from_slice(b"\r\n");
        }
        bytes.extend_from_slice(b"\r\n");
        bytes.extend_from_slice(body);
        Ok(Self { bytes, is_head: method == "HEAD", keeps_alive: keeps_alive(&uri.version, fields) })
    }
}

fn check_content_length(fields: &[Field], length: usize) -> Result<(), String> {
    let mut stated = values(fields, b"Content-Length").map(String::from_utf8_lossy).peekable();
    if stated.peek().is_none() && length > 0 {
        return Err(format!("a body of {length} bytes has no Content-Length"));
    }
    match stated.find(|stated| *stated != length.to_string()) {
        Some(wrong) => Err(format!("Content-Length is {wrong:?}, but the body has {length} bytes")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::Loopback;

    #[test]
    fn only_loopback_hosts_parse() {
        for host in ["127.0.0.1:8080", "127.9.9.9", "[::1]", "[::1]:81", "LocalHost", "a.localhost"] {
            let addresses = Loopback::parse(host).unwrap().addresses;
            assert!(!addresses.is_empty() && addresses.iter().all(|a| a.ip().is_loopback()));
        }
        for host in ["192.0.2.1", "0.0.0.0:80", "shop.invalid", "localhost.invalid", ""] {
            let refusal = Loopback::parse(host).err().unwrap();
            assert!(refusal.contains("not a loopback host"), "{host}: {refusal}");
        }
    }
}
