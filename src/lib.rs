//! loadsmith turns functional browser tests into load scripts. `docs/architecture.md` is the map.

pub mod browser;
pub mod cli;
pub mod config;
pub mod convert;
pub mod correlate;
pub mod data;
pub mod decisions;
pub mod diff;
pub mod doctor;
pub mod environment;
mod error;
pub mod input;
pub mod jmeter;
pub mod names;
pub mod output;
pub mod player;
pub mod precondition;
pub mod process;
pub mod proxy;
pub mod rate;
pub mod recording;
pub mod render;
pub mod report;
pub mod requirements;
pub mod requirements_file;
pub mod results;
pub mod run;
pub mod scope;
pub mod script;
pub mod session;
pub mod stored;
pub mod value;
pub mod workload;

pub use error::{Error, Fault, Result};
