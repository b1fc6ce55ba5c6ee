//! Tests from outside: the built program, a real browser, real load tools, and what the server received.

mod commands;
mod correlation;
mod errors;
mod faults;
mod flows;
mod inputs;
mod review;
mod secrets;
mod shop;
mod support;
mod targets;
mod templates;
mod values;
mod workload;
