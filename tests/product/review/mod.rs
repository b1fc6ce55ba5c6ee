//! Reviewing a change of the app, and the script's structure.

mod comparing;
mod decisions;
mod regeneration;
mod report;
mod structure;
mod swap;
