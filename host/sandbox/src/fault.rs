//! Why the sandbox ended a call.

use crate::limits::{MAX_TABLE_ELEMENTS, STACK};
use bytesize::ByteSize;
use std::time::Duration;

/// Each message continues a sentence that begins with the plugin's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("ran past its timeout of {}", humantime::format_duration(*.0))]
    Timeout(Duration),
    #[error("needed more than its memory limit of {} (limits.memory)", ByteSize(*.0))]
    Memory(u64),
    #[error("needed more memory than is left of this tenant's {} (quota.memory)", ByteSize(*.0))]
    TenantMemory(u64),
    #[error("needed more memory than is left of the host's {} (host.memory)", ByteSize(*.0))]
    HostMemory(u64),
    #[error("returned more than its output limit of {} (limits.output)", ByteSize(*.0))]
    Output(u64),
    #[error("held more than its limit of {0} handles (limits.handles)")]
    Handles(usize),
    #[error("grew a table past the limit of {MAX_TABLE_ELEMENTS} elements")]
    Table,
    #[error("overflowed its stack of {}", ByteSize(STACK as u64))]
    Stack,
    #[error("exited with status {0}{1}")]
    Exit(i32, LastWords),
    #[error("crashed: {0}{1}")]
    Crash(String, LastWords),
    #[error("cannot start: {0}")]
    Setup(String),
}

/// The end of what the guest wrote to stderr, where a panic or an exception says what happened.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LastWords(pub(crate) String);

impl std::fmt::Display for LastWords {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        // Rust's hint about RUST_BACKTRACE is of no use in WebAssembly.
        let mut lines = self.0.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"));
        lines.try_for_each(|line| write!(f, "\n{line}"))
    }
}

impl Fault {
    /// Whether other calls had taken the memory, so that the same call may work a moment later.
    pub fn is_for_shared_memory(&self) -> bool {
        matches!(self, Self::TenantMemory(_) | Self::HostMemory(_))
    }

    /// Whether the guest handed the host more at once than it may.
    pub(crate) fn is_out_of_fuel(error: &wasmtime::Error) -> bool {
        error.root_cause().to_string().contains("fuel allocated for hostcalls")
    }
}
