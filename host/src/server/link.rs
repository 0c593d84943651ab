//! Where a message came from, and where its replies go.

use super::outlet::Outlet;
use super::session::Session;
use crate::tenant::Access;
use std::sync::Arc;
use toolbay_protocol::headers::Headers;

#[derive(Clone)]
pub struct Link {
    pub session: Arc<Session>,
    pub access: Arc<Access>,
    pub outlet: Outlet,
    pub headers: Option<Arc<dyn Headers>>,
    /// Whether anything but the response can reach the client.
    pub streams: bool,
}
