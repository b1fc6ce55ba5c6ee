//! Which hosts may get load, and the variable that stands for each origin.

use indexmap::IndexMap;
use url::Url;

use super::traffic::Aligned;
use crate::{
    data::{Pool, namespace},
    names::{identifier, site},
    recording::Recording,
    session::{MAIN_ORIGIN, Origin},
};

pub struct Origins {
    sites: Vec<String>,
    allowed_hosts: Vec<String>,
    /// Variable names by origin, the main one first.
    named: IndexMap<String, String>,
}

impl Origins {
    pub fn new<'a>(recordings: impl Iterator<Item = &'a Recording>, allowed_hosts: &[String]) -> Self {
        let opened: Vec<_> = recordings.flat_map(|recording| &recording.opened).filter(|url| url.has_host()).collect();
        let main = opened.first().map(|url| (url.origin().ascii_serialization(), MAIN_ORIGIN.to_owned()));
        Self {
            sites: opened.into_iter().map(site).collect(),
            allowed_hosts: allowed_hosts.to_vec(),
            named: main.into_iter().collect(),
        }
    }

    pub fn allows(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let is_host =
            |allowed: &String| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(url.authority());
        self.sites.contains(&site(url)) || self.allowed_hosts.iter().any(is_host)
    }

    pub fn name<'a>(&mut self, traffic: impl Iterator<Item = &'a Aligned<'a>>, pool: &Pool) {
        let mut origins: Vec<_> =
            traffic.map(|aligned| aligned.first().reply.url.origin().ascii_serialization()).collect();
        origins.sort();
        let mut names = namespace(pool.names());
        for origin in origins {
            let host = origin.split_once("://").map_or("", |(_, host)| host);
            let name = format!("{}_url", identifier(host, "host"));
            self.named.entry(origin).or_insert_with(|| names.claim(&name));
        }
    }

    pub fn name_of(&self, url: &Url) -> &str {
        &self.named[&url.origin().ascii_serialization()]
    }

    pub fn number_of(&self, url: &Url) -> usize {
        self.named.get_index_of(&url.origin().ascii_serialization()).unwrap_or_default()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.values().map(String::as_str)
    }

    /// The first origin in `text`: where it stands, and its name.
    pub fn find(&self, text: &str) -> Option<(std::ops::Range<usize>, &str)> {
        let continues = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || ".:-".contains(c));
        let found = self.named.iter().filter_map(|(origin, name)| {
            let (at, _) = text.match_indices(origin.as_str()).find(|(at, _)| !continues(&text[at + origin.len()..]))?;
            Some((at..at + origin.len(), name.as_str()))
        });
        found.min_by_key(|(span, _)| span.start)
    }

    /// Where the text starts that follows the last mention of a host.
    pub fn end_of_last_host(&self, text: &str) -> usize {
        let hosts = self.named.keys().filter_map(|origin| origin.split_once("://"));
        let ends = hosts.flat_map(|(_, authority)| [authority, authority.split(':').next().unwrap_or(authority)]);
        ends.filter_map(|host| Some(text.rfind(host)? + host.len())).max().unwrap_or(0)
    }

    pub fn list(&self) -> Vec<Origin> {
        self.named.iter().map(|(url, name)| Origin { name: name.clone(), url: url.clone() }).collect()
    }
}
