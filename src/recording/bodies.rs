//! Bodies stay behind a handle, and equal ones are stored once.

use std::{collections::BTreeMap, fmt::Debug, io, sync::Arc};

use bytes::Bytes;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MOST_IN_MEMORY: usize = 16 << 20;

/// The SHA-256 of the content, in hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BodyId(String);

impl BodyId {
    pub fn of(content: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(content)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Room outside memory.
pub trait Shelf: Debug + Send + Sync {
    /// Returns where the content begins.
    fn put(&self, content: &[u8]) -> io::Result<u64>;
    fn read(&self, start: u64, length: usize) -> io::Result<Bytes>;
}

#[derive(Clone, Debug)]
enum Place {
    Memory(Bytes),
    Shelf(Arc<dyn Shelf>, u64, usize),
}

#[derive(Clone, Debug, Default)]
pub struct Bodies {
    places: BTreeMap<BodyId, Place>,
    size: usize,
    shelf: Option<Arc<dyn Shelf>>,
}

impl Bodies {
    pub fn with_shelf(shelf: impl Shelf + 'static) -> Self {
        Self { shelf: Some(Arc::new(shelf)), ..Self::default() }
    }

    pub fn add(&mut self, content: Bytes) -> BodyId {
        let id = BodyId::of(&content);
        self.places.entry(id.clone()).or_insert_with(|| {
            self.size += content.len();
            let shelf = self.shelf.as_ref().filter(|_| self.size > MOST_IN_MEMORY);
            // What a full disk does not take stays in memory.
            let shelved = shelf.and_then(|shelf| Some((Arc::clone(shelf), shelf.put(&content).ok()?)));
            shelved.map_or(Place::Memory(content.clone()), |(shelf, start)| Place::Shelf(shelf, start, content.len()))
        });
        id
    }

    pub fn add_all(&mut self, others: &Self) {
        others.places.keys().for_each(|id| drop(self.add(others.get(Some(id)))));
    }

    /// Empty where there was no body.
    pub fn get(&self, id: Option<&BodyId>) -> Bytes {
        id.and_then(|id| self.places.get(id)?.read().ok()).unwrap_or_default()
    }

    /// In the shelf's order, which a disk reads fastest.
    pub fn iter(&self) -> impl Iterator<Item = (&BodyId, io::Result<Bytes>)> {
        let start = |place: &Place| if let Place::Shelf(_, start, _) = place { Some(*start) } else { None };
        self.places.iter().sorted_by_key(|(_, place)| start(place)).map(|(id, place)| (id, place.read()))
    }
}

impl Place {
    fn read(&self) -> io::Result<Bytes> {
        match self {
            Self::Memory(content) => Ok(content.clone()),
            Self::Shelf(shelf, start, length) => shelf.read(*start, *length),
        }
    }
}
