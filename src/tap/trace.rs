//! Ties calls to actions under load, through the `traceparent` header of W3C Trace Context.
//!
//! Each request starts a trace whose id begins with its action's mark. Components change the parent, never the id.

use sha2::{Digest, Sha256};

use super::{Sight, Tap};
use crate::{
    scope::action_label,
    session::{Generated, Header, Role, Session},
    value::{Generator, Source, Text},
};

pub const HEADER: &str = "traceparent";
const VARIABLE: &str = "loadsmith_trace";
const MARK_DIGITS: usize = 16;

pub fn mark_of(label: &str) -> u64 {
    Sha256::digest(label).iter().take(size_of::<u64>()).fold(0, |mark, byte| mark << 8 | u64::from(*byte))
}

pub fn mark_in(header: &str) -> Option<u64> {
    u64::from_str_radix(header.split('-').nth(1)?.get(..MARK_DIGITS)?, 16).ok()
}

/// Each action's label, in the session's order.
pub fn labels(session: &Session) -> Vec<String> {
    let cases = session.test_cases.iter();
    cases.flat_map(|case| case.actions().map(move |action| action_label(session, case, action))).collect()
}

/// Does nothing unless a tap could read the header.
pub fn add_headers(taps: &[Tap], session: &mut Session) {
    if taps.iter().all(|tap| tap.sight() != Sight::Values) {
        return;
    }
    let labels = labels(session);
    for (action, label) in session.test_cases.iter_mut().flat_map(|case| case.actions_mut()).zip(labels) {
        let mut value = Text::default();
        for before in [format!("00-{:0MARK_DIGITS$x}", mark_of(&label)), "-".to_owned()] {
            value.push_str(&before);
            value.append(Source::Variable(VARIABLE.to_owned()).into());
        }
        // Not sampled: a load test must not make the app keep a trace of every request.
        value.push_str("-00");
        let requests = action.requests.iter_mut();
        for request in requests.filter(|request| request.role != Role::Resource && request.stream.is_none()) {
            let generator = Generator::Random { length: MARK_DIGITS, alphabet: "0123456789abcdef".to_owned() };
            request.generate.push(Generated { variable: VARIABLE.to_owned(), generator, guessed_at: None });
            request.headers.retain(|header| !header.name.eq_ignore_ascii_case(HEADER));
            request.headers.push(Header { name: HEADER.to_owned(), value: value.clone() });
        }
    }
}
