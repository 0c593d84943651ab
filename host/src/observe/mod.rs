//! What the operator learns of each call: the audit log, metrics and traces, all fed by one [`Record`].

mod audit;
mod collector;
mod facts;
mod mask;
mod metrics;
mod observer;
mod record;
mod sign_in;
mod traces;

pub use audit::{StdoutUse, check_audit_file};
pub use facts::{CallId, Verdict};
pub use metrics::Gauges;
pub use observer::Observer;
pub use record::{NewCall, Record};
pub use sign_in::SignInEvent;
