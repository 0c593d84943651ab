//! The part of each disk that tenants cannot fill, so that the audit log, storage and small tenants keep room.

use std::fs::File;

const MAX_RESERVED_BYTES: u64 = 2 << 30;
const MAX_RESERVED_FILES: u64 = 10_000;
/// A tenant is small if it holds no more than this, and no more than a sixteenth of the reserve.
const MAX_SMALL_HOLDING: u64 = 1 << 20;

/// How much of the reserve a change must leave. The last quarter is never a tenant's.
#[derive(Clone, Copy)]
pub(super) enum MustLeave {
    All,
    Half,
    Quarter,
}

/// How large a disk is, and how much of it is free. A total of zero means that there is no such limit.
#[derive(Default)]
pub(super) struct Disk {
    total_bytes: u64,
    free_bytes: u64,
    total_files: u64,
    free_files: u64,
}

/// Whether the disk that `file` is on can take this many more bytes from a tenant that would then hold `holding`.
/// A small tenant may use some of the reserve, so that another cannot shut it out.
pub fn disk_has_room(file: &File, bytes: u64, holding: u64) -> bool {
    let disk = Disk::of(file);
    let must_leave = if holding <= disk.small_holding() { MustLeave::Quarter } else { MustLeave::All };
    disk.has_room(bytes, must_leave)
}

impl Disk {
    #[cfg(unix)]
    pub fn of(file: &File) -> Self {
        // A file system that cannot say how full it is refuses for itself.
        let Ok(disk) = rustix::fs::fstatvfs(file) else { return Self::default() };
        Self {
            total_bytes: disk.f_blocks.saturating_mul(disk.f_frsize),
            free_bytes: disk.f_bavail.saturating_mul(disk.f_frsize),
            total_files: disk.f_files,
            free_files: disk.f_favail,
        }
    }

    #[cfg(not(unix))]
    pub fn of(_: &File) -> Self {
        Self::default()
    }

    /// Whether it can take this many more bytes, and one more file.
    pub fn has_room(&self, bytes: u64, must_leave: MustLeave) -> bool {
        let leaves_enough = |total: u64, free: u64, wanted: u64, max_reserve: u64| {
            let reserve = reserve_of(total, max_reserve);
            let to_leave = match must_leave {
                MustLeave::All => reserve,
                MustLeave::Half => reserve / 2,
                MustLeave::Quarter => reserve / 4,
            };
            total == 0 || free >= to_leave.saturating_add(wanted)
        };
        leaves_enough(self.total_bytes, self.free_bytes, bytes, MAX_RESERVED_BYTES)
            && leaves_enough(self.total_files, self.free_files, 1, MAX_RESERVED_FILES)
    }

    /// What a tenant may hold and still count as small.
    pub fn small_holding(&self) -> u64 {
        (reserve_of(self.total_bytes, MAX_RESERVED_BYTES) / 16).min(MAX_SMALL_HOLDING)
    }
}

fn reserve_of(total: u64, max_reserve: u64) -> u64 {
    (total / 10).min(max_reserve)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_is_a_tenth_of_a_small_disk_and_fixed_on_a_large_one() {
        let small = Disk { total_bytes: 1000, free_bytes: 150, ..Disk::default() };
        let large = Disk { total_bytes: 1 << 40, free_bytes: MAX_RESERVED_BYTES + 50, ..Disk::default() };
        for (disk, must_leave, room) in [
            (&small, MustLeave::All, 50),
            (&small, MustLeave::Half, 100),
            (&small, MustLeave::Quarter, 125),
            (&large, MustLeave::All, 50),
        ] {
            assert!(disk.has_room(room, must_leave));
            assert!(!disk.has_room(room + 1, must_leave));
        }
        assert!(Disk::default().has_room(50, MustLeave::All));
        assert_eq!([small.small_holding(), large.small_holding()], [6, MAX_SMALL_HOLDING]);
    }
}
