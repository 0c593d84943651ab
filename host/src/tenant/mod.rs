//! Who is asking, and every permit and budget that keeps one tenant from crowding out another.
//!
//! A request takes its permits in this order, and never waits for an earlier kind while it holds a later one.
//! That is why no two requests can wait for each other.
//!
//! 1. Its tenant's rate, and a [`BytesPermit`] for the request itself.
//! 2. A [`ListingPermit`], if the plugin has yet to list. It is given back before the next step.
//! 3. For each round, an [`InstancePermit`] if the plugin is stateful, and then a [`CallPermit`]: the plugin's place,
//!    then the tenant's, then the host's.
//! 4. A [`LargeJsonPermit`], if its output is large.
//! 5. A [`BytesPermit`] for the response, until the client has read it.
//!
//! Work on the tenant's [`Workers`], with or without a `CheckPermit`, waits for nothing else, so it may come at any
//! step. The budgets for listeners, tasks and questions refuse at once where they are full.

mod access;
mod byte_budget;
mod changes;
mod gate;
mod host_limits;
mod instances;
mod lease;
mod notices;
mod state;
mod usage;
mod workers;

pub use access::Access;
#[cfg(test)]
pub use byte_budget::ByteBudgets;
pub use byte_budget::{ByteBudget, BytesPermit};
pub use changes::Changes;
pub use gate::{CallPermit, Gate, GateRequest, Queueing, plugin_is_busy};
pub use host_limits::HostLimits;
pub use instances::{InstancePermit, OverlapPermit};
pub use notices::{EVERY_TASK, Mail, Mailbox};
pub use state::{ListingPermit, Tenant};
pub use usage::SessionPermit;
pub use workers::{LargeJsonPermit, Workers};
