//! From the recordings of a test to its part of the session, with no rule for any app.
//!
//! `traffic` lines the replays up. `sinks` takes each request apart and explains every piece, by the
//! user's `entries` or by one of the `sources`. `checks` adds the assertions, and `assemble` orders
//! and names it all. Throughout, a slice of values holds one value for each replay.

mod assemble;
mod checks;
mod decided;
mod entries;
mod flows;
mod made_up;
mod notes;
mod origins;
mod shapes;
mod sinks;
mod sources;
mod structure;
mod supplied;
mod traffic;
mod variables;

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;

use self::{entries::Entries, origins::Origins, sinks::Jar, sources::Sources, traffic::Aligned, variables::Variables};
pub use self::{
    notes::{Difference, Notes, Reason},
    shapes::is_token,
    structure::causes,
    variables::{Doubt, Evidence},
};
use crate::{
    Error, Result,
    config::Config,
    data::Pool,
    recording::{Bodies, Recording},
    session::{self, PoolFile, Session},
};

pub struct Input<'a> {
    pub name: &'a str,
    /// For each test, its replays.
    pub tests: &'a [Vec<Recording>],
    pub bodies: &'a Bodies,
    pub pool: &'a Pool,
    pub config: &'a Config,
    pub allowed_hosts: &'a [String],
    /// For each test by name, explanations that have failed a proof.
    pub rejected: &'a BTreeMap<String, HashSet<Doubt>>,
}

pub struct Correlated {
    pub session: Session,
    pub data: Data,
    /// One for each test case of the session.
    pub notes: Vec<Notes>,
    /// Tests that could not be converted.
    pub failures: Vec<Error>,
}

/// What goes into the `data` folder.
#[derive(Clone, Debug, Default)]
pub struct Data {
    pub pool: Pool,
    pub holds_password: bool,
    pub files: BTreeMap<String, Bytes>,
    /// The columns whose cells name files to upload.
    pub upload_columns: Vec<String>,
    /// The columns made from literals, by field and value.
    literals: BTreeMap<(String, String), String>,
}

/// The state of correlating one test.
struct Correlator<'a> {
    replays: &'a [Recording],
    traffic: &'a [Aligned<'a>],
    config: &'a Config,
    origins: &'a Origins,
    entries: &'a Entries,
    jar: Jar<'a>,
    data: Data,
    sources: Sources,
    variables: Variables,
    notes: Notes,
}

pub fn correlate(input: &Input) -> Result<Correlated> {
    supplied::check_columns(input.config, input.pool)?;
    let mut data = Data { pool: input.pool.clone(), ..Data::default() };
    let allowed_hosts: Vec<_> = input.allowed_hosts.iter().cloned().chain(input.config.kept_hosts()).collect();
    let mut origins = Origins::new(input.tests.iter().flatten(), &allowed_hosts);
    let mut failures = Vec::new();
    let replies = traffic::Replies::new(input.bodies);
    let tests: Vec<_> = input.tests.iter().map(|replays| traffic::with_messages_as_exchanges(replays)).collect();
    let mut prepared = Vec::new();
    for replays in &tests {
        let mut notes = Notes::default();
        match traffic::align(replays, &replies, &origins, &mut notes) {
            Ok(traffic) => prepared.push((replays, traffic, Entries::new(replays, input.bodies, &mut data)?, notes)),
            Err(error) => failures.push(error),
        }
    }
    origins.name(prepared.iter().flat_map(|(_, traffic, ..)| traffic), &data.pool);
    let mut drafts = Vec::new();
    for (replays, traffic, entries, notes) in &prepared {
        let rejected = input.rejected.get(&replays[0].test).cloned().unwrap_or_default();
        let correlator = Correlator {
            replays,
            traffic,
            config: input.config,
            origins: &origins,
            entries,
            jar: Jar::new(replays),
            data,
            sources: Sources::new(traffic, rejected),
            variables: Variables::default(),
            notes: notes.clone(),
        };
        let draft;
        (draft, data) = correlator.draft();
        drafts.push(draft);
    }
    let taken = || data.pool.names().chain(origins.names());
    let (mut test_cases, notes): (Vec<_>, Vec<_>) =
        drafts.into_iter().map(|draft| draft.assemble(crate::data::namespace(taken()))).unzip();
    structure::mark(&mut test_cases, input.tests);
    let pools = pool_file(&data, input.pool).into_iter().collect();
    let session = Session {
        version: session::VERSION,
        name: input.name.to_owned(),
        origins: origins.list(),
        pools,
        test_cases,
        ..Session::default()
    };
    Ok(Correlated { session, data, notes, failures })
}

fn pool_file(data: &Data, given: &Pool) -> Option<PoolFile> {
    let columns: Vec<_> = data.pool.names().map(str::to_owned).collect();
    let holds_password =
        data.holds_password || columns.iter().any(|name| name.contains("pass") || name.contains("secret"));
    let key_columns = if given.columns.is_empty() { columns.len() } else { given.columns.len() };
    (!columns.is_empty()).then(|| PoolFile { name: given.name(), columns, holds_password, key_columns })
}

impl Data {
    /// The column that holds a literal. Tests that put the same text into the same field share it.
    fn column_for(&mut self, field: &str, literal: &str) -> String {
        let key = (field.to_owned(), literal.to_owned());
        self.literals.entry(key).or_insert_with(|| self.pool.add_constant(field, literal)).clone()
    }

    pub fn add_file(&mut self, name: &str, content: Bytes) -> Result<()> {
        match self.files.insert(name.to_owned(), content.clone()) {
            Some(other) if other != content => {
                Err(Error::input(format!("two different files to upload are called {name}")).help("rename one"))
            }
            _ => Ok(()),
        }
    }
}
