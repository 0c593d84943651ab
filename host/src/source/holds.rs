//! Which config needs which fetched file, and for how long after its lock file has stopped naming it.

use super::digest::Digest;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// A lock file may be put back, or may only have moved, so a file outlasts its pin by this long.
const GRACE_SECONDS: u64 = 90 * 24 * 60 * 60;
/// A config holds at most this many versions of a plugin, unless its lock file itself names more.
const MAX_VERSIONS: usize = 6;

/// One plugin of one config.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Holder {
    /// The digest of the lock file's path.
    pub config: Digest,
    pub plugin: String,
}

/// A reason to keep one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Hold {
    /// A file that no config is known to have pinned has a hold without a holder.
    pub holder: Option<Holder>,
    pub component: Digest,
    /// The Unix time at which the lock file was first seen not to name it. `None` while it does.
    pub released: Option<u64>,
}

/// The holds that there are now. `pinned` is what the lock files name, and `before` is what the last call gave.
///
/// The pinned ones come first, and then the others, those that were released last at the front.
pub(super) fn renew(before: &[Hold], pinned: Vec<Hold>, now: u64) -> Vec<Hold> {
    let mut version_counts = HashMap::<Holder, usize>::new();
    for holder in pinned.iter().flat_map(|hold| &hold.holder) {
        *version_counts.entry(holder.clone()).or_default() += 1;
    }

    let mut holds = pinned;
    for old in before {
        if holds.iter().any(|hold| hold.replaces(old)) {
            continue;
        }
        let released = old.released.unwrap_or(now);
        if now.saturating_sub(released) > GRACE_SECONDS {
            continue;
        }
        if let Some(holder) = &old.holder {
            let count = version_counts.entry(holder.clone()).or_default();
            *count += 1;
            if *count > MAX_VERSIONS {
                continue;
            }
        }
        holds.push(Hold { released: Some(released), ..old.clone() });
    }
    holds
}

impl Hold {
    fn replaces(&self, old: &Self) -> bool {
        self.component == old.component && (old.holder.is_none() || self.holder == old.holder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(config: &str, version: usize) -> Hold {
        let holder = Holder { config: Digest::of(config.as_bytes()), plugin: "p".into() };
        Hold { holder: Some(holder), component: Digest::of(&version.to_be_bytes()), released: None }
    }

    fn released(config: &str, version: usize, at: u64) -> Hold {
        Hold { released: Some(at), ..pinned(config, version) }
    }

    #[test]
    fn the_grace_starts_when_the_pin_is_first_missed_and_then_ends() {
        let missed_at = 10 * GRACE_SECONDS;
        let holds = renew(&[pinned("a", 1)], Vec::new(), missed_at);
        assert_eq!(holds, [released("a", 1, missed_at)]);
        assert_eq!(renew(&holds, Vec::new(), missed_at + GRACE_SECONDS), holds);
        assert_eq!(renew(&holds, Vec::new(), missed_at + GRACE_SECONDS + 1), []);
        assert_eq!(renew(&holds, vec![pinned("a", 1)], missed_at + GRACE_SECONDS + 1), [pinned("a", 1)]);
    }

    #[test]
    fn many_updates_push_out_the_oldest_versions_of_that_config_only() {
        let mut holds = vec![released("b", 0, 0)];
        for version in 0..20 {
            holds = renew(&holds, vec![pinned("a", version)], 0);
        }
        let mut expected = vec![pinned("a", 19)];
        expected.extend((14..19).rev().map(|version| released("a", version, 0)));
        expected.push(released("b", 0, 0));
        assert_eq!(holds, expected);
    }

    #[test]
    fn a_file_of_no_known_config_passes_to_the_one_that_pins_it() {
        let stray = Hold { holder: None, ..released("", 1, 0) };
        assert_eq!(renew(&[stray], vec![pinned("a", 1)], 0), [pinned("a", 1)]);
    }
}
