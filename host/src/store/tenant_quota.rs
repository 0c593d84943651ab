//! When a write is checked against `quota.storage`, which covers all of a tenant's spaces together.

/// The quota of whoever has none.
pub const UNLIMITED: u64 = u64::MAX;

/// Adding up a tenant's spaces takes as long as it has subjects, so it is done only when one of them is new or grows
/// past a step. A step is a small part of the quota, and is how far each space can overshoot it.
pub fn needs_counting(before: i64, after: i64, quota: u64) -> bool {
    if quota == UNLIMITED || after <= before {
        return false;
    }
    let step = (quota >> 16).max(1) as i64;
    before == 0 || after / step != before / step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_space_and_a_step_of_growth_are_counted() {
        let quota = 1 << 30;
        assert!(needs_counting(0, 70, quota));
        assert!(needs_counting(16_000, 16_400, quota));
        assert!(!needs_counting(100, 16_000, quota));
        assert!(!needs_counting(1 << 20, 100, quota));
        assert!(!needs_counting(0, 1 << 40, UNLIMITED));
    }
}
