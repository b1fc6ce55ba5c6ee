//! Bodies stay behind a handle, and equal ones are stored once.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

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

#[derive(Clone, Debug, Default)]
pub struct Bodies(BTreeMap<BodyId, Bytes>);

impl Bodies {
    pub fn add(&mut self, content: Bytes) -> BodyId {
        let id = BodyId::of(&content);
        self.0.entry(id.clone()).or_insert(content);
        id
    }

    /// Empty where there was no body.
    pub fn get(&self, id: Option<&BodyId>) -> Bytes {
        id.and_then(|id| self.0.get(id)).cloned().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&BodyId, &Bytes)> {
        self.0.iter()
    }
}
