//! Bounds all of a tenant's storage together, by `quota.storage` and by the room on the disk.

use bytesize::ByteSize;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::fs::File;
use std::time::{Duration, Instant};
use toolbay_sandbox::folders::disk_has_room;

/// Adding up a tenant's spaces takes as long as it has subjects. In between, a host adds its own writes to the total.
const RECOUNT_AFTER: Duration = Duration::from_secs(10);
/// The operator may have deleted something since.
const RECOUNT_AFTER_REFUSAL: Duration = Duration::from_secs(1);
const MAX_TENANTS: usize = 10_000;

/// How much more one write may store.
pub struct Room {
    pub total: u64,
    pub quota: u64,
}

impl Room {
    /// For whoever has no quota.
    pub const UNLIMITED: Self = Self { total: 0, quota: u64::MAX };

    /// Whether a write that stores `growth` more bytes must be checked. A tenant may always store fewer.
    pub fn limits(&self, growth: i64) -> bool {
        growth > 0 && self.quota != Self::UNLIMITED.quota
    }

    /// The error says why the tenant may not have `growth` more bytes.
    pub fn check_quota(&self, growth: i64) -> Result<(), String> {
        if self.limits(growth) && self.total.saturating_add_signed(growth) > self.quota {
            return Err(format!("this tenant's {} of storage is used up (quota.storage)", ByteSize(self.quota)));
        }
        Ok(())
    }

    /// The error says why the disk that `folder` is on cannot take `bytes` more for this tenant's `growth`.
    pub fn check_disk(&self, growth: i64, folder: &File, bytes: u64) -> Result<(), String> {
        if !disk_has_room(folder, bytes, self.total.saturating_add_signed(growth)) {
            return Err("the host's disk is nearly full, and the operator must make room".into());
        }
        Ok(())
    }
}

struct Total {
    bytes: u64,
    counted: Instant,
    was_refused: bool,
}

/// What this host knows of each tenant's total.
#[derive(Default)]
pub struct Totals(Mutex<HashMap<String, Total>>);

impl Totals {
    /// It is `None` if the tenant's spaces must be counted again.
    pub fn get(&self, tenant: &str) -> Option<u64> {
        let totals = self.0.lock();
        let total = totals.get(tenant)?;
        let life = if total.was_refused { RECOUNT_AFTER_REFUSAL } else { RECOUNT_AFTER };
        if total.counted.elapsed() < life { Some(total.bytes) } else { None }
    }

    pub fn set(&self, tenant: &str, bytes: u64) {
        let mut totals = self.0.lock();
        if totals.len() >= MAX_TENANTS {
            totals.clear();
        }
        totals.insert(tenant.into(), Total { bytes, counted: Instant::now(), was_refused: false });
    }

    pub fn note_write(&self, tenant: &str, growth: i64, was_refused: bool) {
        if let Some(total) = self.0.lock().get_mut(tenant) {
            total.bytes = total.bytes.saturating_add_signed(growth);
            total.was_refused |= was_refused;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_that_is_over_its_quota_can_only_shrink() {
        let room = |total| Room { total, quota: 100 };
        assert_eq!(
            [room(90).check_quota(10), room(500).check_quota(0), room(500).check_quota(-1)],
            [Ok(()), Ok(()), Ok(())]
        );
        assert!(room(90).check_quota(11).unwrap_err().contains("quota.storage"));
    }

    #[test]
    fn a_total_follows_the_hosts_own_writes() {
        let totals = Totals::default();
        totals.note_write("a", 5, false);
        assert_eq!(totals.get("a"), None);
        totals.set("a", 100);
        totals.note_write("a", -30, false);
        assert_eq!((totals.get("a"), totals.get("b")), (Some(70), None));
    }
}
