//! All that is needed to play a converted folder against the live app.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{VerifyOptions, moved_origins, rows::Rows, session_and_config};
use crate::{
    Result,
    config::Config,
    data::Pool,
    output::Folder,
    player::Stage,
    proxy::Route,
    session::{self, Origin, Session, Trust},
};

pub struct Playable {
    pub folder: Folder,
    pub session: Session,
    pub config: Config,
    pub origins: Vec<Origin>,
    pub pool: Pool,
    pub route: Route,
    pub rows: Rows,
    files: BTreeMap<String, Bytes>,
}

impl Playable {
    pub fn open(options: &VerifyOptions) -> Result<Self> {
        let folder = Folder::open(&options.folder)?;
        let (session, config, _) = session_and_config(&folder)?;
        let route = options.connection.or_as_recorded(&session, &folder).route()?;
        let origins = moved_origins(&session.origins, options.base_url.as_ref(), &options.moves)?;
        let (name, key_columns) = session.pools.first().map_or(("", 0), |pool| (&pool.name, pool.key_columns));
        let rows = Rows::new(&folder, &config, name, key_columns);
        let (pool, files) = (folder.pool(&session)?, folder.uploads()?);
        Ok(Self { folder, session, config, origins, pool, route, rows, files })
    }

    pub fn stage(&self) -> Stage<'_> {
        let Self { origins, pool, files, route, rows, .. } = self;
        Stage { origins, pool, files, route, repeats_loop: !rows.are_used_once() }
    }
}

impl super::Connection {
    /// Trusts what the conversion did, unless the user says what to trust.
    #[must_use]
    pub fn or_as_recorded(&self, session: &Session, folder: &Folder) -> Self {
        let mut connection = self.clone();
        if !connection.insecure && connection.ca_file.is_none() {
            connection.insecure = session.trust == Trust::Any;
            connection.ca_file = (session.trust == Trust::CaFile).then(|| folder.root.join(session::CA_FILE));
        }
        connection
    }

    pub fn route(&self) -> Result<Route> {
        Ok(self.trust()?.route)
    }
}
