//! Finds JMeter, starts it, follows its results and stops it.

mod engine;
mod failures;
mod installation;
mod usage;

pub use self::{
    engine::{Engine, Finished, Job, LOG_FILE, OUTPUT_FILE, RESULTS_FILE, failed_script, is_reserved_property},
    installation::{ADVICE, Installation, JAVA_ADVICE, find_java, find_start_script},
    usage::ProcessorUse,
};
