//! JSON files that users keep. Each carries a format version.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Result};

pub fn from_json<T: DeserializeOwned>(file: &str, text: &str, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let malformed = |cause| Error::json(file, text, &cause);
    let Versioned { version } = serde_json::from_str(text).map_err(malformed)?;
    if version > newest {
        let message = format!("{file} has format version {version}; this loadsmith reads up to {newest}");
        return Err(Error::input(message).help("update loadsmith"));
    }
    serde_json::from_str(text).map_err(malformed)
}

pub fn to_json(model: &impl Serialize) -> String {
    serde_json::to_string_pretty(model).expect("models have only text keys") + "\n"
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
