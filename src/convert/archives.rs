//! HAR files as recordings.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use url::Url;

use crate::{
    Result,
    browser::{find_upload, read_upload, upload_name},
    correlate::Notes,
    data::Pool,
    har::{self, Har},
    infer::{self, Mark, Pauses},
    input::open_har,
    names::{masked_path, site},
    recording::{Bodies, Recording},
};

const LISTED_RESPONSES: usize = 5;

/// One journey, from a HAR and perhaps its twin.
#[derive(Default)]
pub struct Archive {
    name: String,
    pub recordings: Vec<Recording>,
    notices: Vec<String>,
    /// The requests whose response could have supplied a value, and has no body.
    bodiless: Vec<String>,
}

pub struct Reader<'a> {
    pub pool: &'a mut Pool,
    pub base_url: Option<&'a Url>,
    /// Where to look for uploads that a HAR left out.
    pub folders: &'a [PathBuf],
    pub bodies: &'a mut Bodies,
}

/// `journey.har.gz` gives `journey`.
pub fn name_of(path: &Path) -> String {
    let stem = path.file_stem().map(Path::new).unwrap_or(path);
    let has_ending = stem.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("har"));
    stem.file_stem().filter(|_| has_ending).unwrap_or(stem.as_os_str()).to_string_lossy().into_owned()
}

impl Reader<'_> {
    pub fn read(&mut self, name: &str, paths: &[&PathBuf]) -> Result<Archive> {
        let mut archive = Archive { name: name.to_owned(), ..Archive::default() };
        for path in paths {
            // The name comes from the HAR, so it is never taken for a path.
            let uploads = |name: &str| read_upload(&find_upload(upload_name(name), self.folders)?).ok();
            let Har { exchanges, pages, bodiless, lost_files, notices } =
                har::read(&path.to_string_lossy(), open_har(path)?, &uploads, self.bodies)?;
            let mut recording = infer::recording(name, exchanges);
            // Chrome gives a page's URL as its title.
            let mark = |(time, title): (_, String)| {
                let name = Some(title.split_whitespace().join(" "))
                    .filter(|title| !title.is_empty() && !title.contains("://"));
                Mark { time, name, is_binding: false }
            };
            let marks = pages.into_iter().map(mark).collect_vec();
            infer::add_steps(&mut recording, &marks, Pauses::OfAPerson, (self.pool, self.base_url), self.bodies);
            archive.notices.extend(notices);
            archive.notices.extend(lost_files.iter().map(|file| {
                format!(
                    "the HAR lacks the content of the upload `{file}`; put that file beside the HAR and convert again"
                )
            }));
            archive.bodiless.extend(bodiless.into_iter().filter_map(|at| could_supply(&recording, at)));
            archive.recordings.push(recording);
        }
        infer::align_steps(&mut archive.recordings);
        infer::differences_to_columns(&mut archive.recordings, self.pool);
        Ok(archive)
    }
}

/// The request's name, if its response is of a kind that supplies values.
fn could_supply(recording: &Recording, at: usize) -> Option<String> {
    let exchange = &recording.exchanges[at];
    let url =
        Url::parse(&exchange.url).ok().filter(|url| recording.opened.iter().any(|opened| site(opened) == site(url)))?;
    let media_type = exchange.response.as_ref()?.headers.media_type();
    let is_data = ["html", "json", "/xml", "plain"].iter().any(|kind| media_type.ends_with(kind));
    is_data.then(|| format!("{} {}", exchange.method, masked_path(url.path())))
}

impl Archive {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Adds what is wrong with the HAR to the notes of its test case. Returns why values may have no source.
    pub fn annotate(&self, notes: &mut Notes) -> Option<String> {
        notes.notices.extend(self.notices.iter().unique().cloned());
        let requests = self.bodiless.iter().unique().collect_vec();
        let more = if requests.len() > LISTED_RESPONSES { ", ..." } else { "" };
        let cause = (!requests.is_empty()).then(|| {
            format!(
                "the HAR has no response body for {}{more}, so no value that came from there has a source; export it with \
                 its content, or record it through a proxy",
                requests.iter().take(LISTED_RESPONSES).join(", ")
            )
        });
        notes.notices.extend(cause.clone());
        cause
    }
}
