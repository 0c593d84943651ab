//! What every request handler shares.

use super::tokens::Issuer;
use crate::config::Config;
use crate::server::Server;
use std::sync::Arc;

pub(super) struct Site {
    pub server: Arc<Server>,
    pub issuer: Issuer,
}

impl Site {
    pub fn config(&self) -> Arc<Config> {
        self.server.app.catalog.config()
    }
}
