//! The revisions of MCP.

use serde::{Deserialize, Serialize};

/// Ordered from oldest to newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    pub const ALL: [Self; 5] =
        [Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];
    pub const NEWEST: Self = Self::V2026_07_28;
    /// The newest revision that begins with `initialize`.
    pub const NEWEST_STATEFUL: Self = Self::V2025_11_25;

    pub fn name(self) -> &'static str {
        ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"][self as usize]
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.name() == name)
    }

    /// Every name, newest first.
    pub fn names() -> Vec<&'static str> {
        Self::ALL.into_iter().rev().map(Self::name).collect()
    }

    pub(crate) fn is_stateless(self) -> bool {
        self > Self::NEWEST_STATEFUL
    }
}
