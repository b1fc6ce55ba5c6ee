//! One user whom the caller steers request by request.

use super::{Failure, Stage, failure, user::User};
use crate::{
    proxy::Upstream,
    session::{Action, Request},
};

pub struct LoneUser<'a>(User<'a>);

impl<'a> LoneUser<'a> {
    pub fn new(stage: &'a Stage<'a>, row: usize) -> Self {
        Self(User::new(stage, Upstream::new(stage.route), row))
    }

    pub async fn play(&mut self, action: &Action, request: &Request) -> Result<(), Failure> {
        self.0.play(request).await.map_err(|setback| failure(action, request, Some(self.0.row), setback))
    }

    /// Its cells, variables and cookies.
    pub fn private(&self) -> Vec<String> {
        self.0.failed_request().map_or_else(|| self.0.variables.values().cloned().collect(), |played| played.private)
    }
}
