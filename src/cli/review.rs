//! The review of a conversion as text.

use crate::{
    convert::{State, Summary},
    diff,
    output::REPORT,
};

const LISTED_CHANGES: usize = 20;

pub fn text(summary: &Summary) -> String {
    let mut text: String = summary.review.divergences.iter().map(|divergence| divergence.text() + "\n").collect();
    if let Some(changes) = &summary.review.changes {
        text += &format!("Since the last conversion: {}", diff::text(changes, LISTED_CHANGES));
    }
    if let Some(folder) = summary.folder.as_ref().filter(|_| summary.review.has_report) {
        text += &format!("Report: {}\n", folder.join(REPORT).display());
    }
    if let Some(check) = &summary.review.check {
        text += &match check.state {
            State::Current => "The scripts are current.\n".to_owned(),
            State::Stale => format!("The scripts are stale: converting would change {}.\n", check.files.join(", ")),
            State::Broken => "The conversion is broken, so the scripts could not be checked.\n".to_owned(),
        };
    }
    text
}

pub fn is_stale(summary: &Summary) -> bool {
    summary.review.check.as_ref().is_some_and(|check| check.state != State::Current)
}
