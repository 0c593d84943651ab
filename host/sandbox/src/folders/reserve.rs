//! The part of each disk that tenants cannot fill, so that the audit log and storage keep room.

use std::fs::File;

const MAX_RESERVED_BYTES: u64 = 2 << 30;
const MAX_RESERVED_FILES: u64 = 10_000;

/// Whether the disk that `file` is on can take this many more bytes, and one more file, outside its reserve.
#[cfg(unix)]
pub fn disk_has_room(file: &File, bytes: u64) -> bool {
    // A file system that cannot say how full it is refuses for itself.
    let Ok(disk) = rustix::fs::fstatvfs(file) else { return true };
    let total_bytes = disk.f_blocks.saturating_mul(disk.f_frsize);
    let free_bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
    leaves_reserve(total_bytes, free_bytes, bytes, MAX_RESERVED_BYTES)
        && leaves_reserve(disk.f_files, disk.f_favail, 1, MAX_RESERVED_FILES)
}

#[cfg(not(unix))]
pub fn disk_has_room(_: &File, _: u64) -> bool {
    true
}

/// The reserve is a tenth of the total, up to `max_reserve`. A total of zero means that there is no such limit.
fn leaves_reserve(total: u64, free: u64, wanted: u64, max_reserve: u64) -> bool {
    let reserve = (total / 10).min(max_reserve);
    total == 0 || free >= reserve.saturating_add(wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_is_a_tenth_of_a_small_disk_and_fixed_on_a_large_one() {
        assert!(leaves_reserve(1000, 150, 50, 500));
        assert!(!leaves_reserve(1000, 150, 51, 500));
        assert!(leaves_reserve(1_000_000, 550, 50, 500));
        assert!(!leaves_reserve(1_000_000, 550, 51, 500));
        assert!(leaves_reserve(0, 0, 50, 500));
    }
}
