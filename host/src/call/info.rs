//! What stays the same in every round of a call.

use crate::app::App;
use crate::observe::{CallId, Record};
use crate::tenant::Access;
use parking_lot::Mutex;
use std::sync::Arc;
use toolbay_protocol::request::Target;
use toolbay_protocol::{Client, Object};
use toolbay_sandbox::Denial;

pub(super) struct CallInfo {
    pub app: Arc<App>,
    pub id: CallId,
    pub access: Arc<Access>,
    pub client: Arc<Client>,
    pub target: Target,
    pub meta: Object,
    pub record: Option<Arc<Record>>,
    /// The progress that the request was last told of. It must rise, though each round starts over.
    pub last_progress: Mutex<Option<f64>>,
}

impl CallInfo {
    pub fn record_denial(&self, denial: &Denial) {
        if let Some(record) = &self.record {
            record.denied(denial);
        }
    }
}
