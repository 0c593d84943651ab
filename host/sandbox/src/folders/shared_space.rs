//! One temporary folder's part of the space that all of its tenant's temporary folders may take.

use crate::limits::Budget;
use std::sync::Arc;

/// Dropping it gives the space back.
pub(super) struct SharedSpace {
    budget: Arc<Budget>,
    taken: u64,
}

impl SharedSpace {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self { budget, taken: 0 }
    }

    /// The error holds the tenant's limit.
    pub fn raise_to(&mut self, bytes: u64) -> Result<(), u64> {
        if bytes > self.taken {
            self.budget.take(bytes - self.taken)?;
            self.taken = bytes;
        }
        Ok(())
    }

    pub fn lower_to(&mut self, bytes: u64) {
        if bytes < self.taken {
            self.budget.give(self.taken - bytes);
            self.taken = bytes;
        }
    }
}

impl Drop for SharedSpace {
    fn drop(&mut self) {
        self.lower_to(0);
    }
}
