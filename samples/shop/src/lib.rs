//! A small web shop with what makes load scripts hard: a session, CSRF tokens, ids and a JSON call.
//!
//! Any `userNN` can sign in with the password in `users.csv`.

mod pages;
mod release;
mod routes;
pub mod services;
mod store;

pub use release::Release;
pub use routes::router;
pub use store::{Faults, Order, Shop};
