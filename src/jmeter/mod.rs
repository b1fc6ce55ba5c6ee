//! Finds JMeter, starts it, follows its results and stops it.

mod channel;
mod engine;
mod failures;
mod harness;
mod installation;
mod remote;
mod usage;

pub use self::{
    channel::{Channel, Message, NAP, Order, PATIENCE},
    engine::{Engine, Finished, Job, LOG_FILE, OUTPUT_FILE, RESULTS_FILE, failed_script, is_reserved_property},
    harness::{File, Harness, Share},
    installation::{ADVICE, Installation, JAVA_ADVICE, find_java, find_start_script},
    remote::{Host, Remote},
    usage::{ProcessorUse, SHORTEST_OBSERVATION},
};
