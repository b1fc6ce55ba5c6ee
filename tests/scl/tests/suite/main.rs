//! The tests of the public API and the command, in one binary that shares its helpers.

mod command_line;
mod http;
mod rejected;
mod semantics;
mod server;
mod support;
