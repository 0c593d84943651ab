//! Leads a guest's streams and pollables to the call in progress, since in a kept instance they outlive a call.

use crate::call_context::CallContext;
use parking_lot::Mutex;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct CurrentCall(Arc<Mutex<Arc<CallContext>>>);

impl CurrentCall {
    pub fn new(call: Arc<CallContext>) -> Self {
        Self(Arc::new(Mutex::new(call)))
    }

    pub fn get(&self) -> Arc<CallContext> {
        self.0.lock().clone()
    }

    pub fn set(&self, call: Arc<CallContext>) {
        *self.0.lock() = call;
    }
}
