//! How values are read from responses, changed, and written into requests.
//!
//! Correlation and the player both evaluate with this code, and each target mirrors it.

mod charset;
pub mod content;
mod events;
mod extractor;
mod generator;
mod headers;
pub mod html;
mod interner;
pub mod json;
pub mod multipart;
mod text;
mod transform;

/// In bytes.
pub const LONG_VALUE: usize = 1024;

pub use charset::Charset;
pub use events::Events;
pub use extractor::{Extractor, Miss, Reply};
pub use generator::{Date, Generator, TimeFormat};
pub use headers::{Headers, is_method, writes};
pub use interner::Interner;
pub use text::{Lookup, Part, Source, Text, Value};
pub use transform::{Algorithm, Cut, Transform, Until, collapse_spaces, request_target};
