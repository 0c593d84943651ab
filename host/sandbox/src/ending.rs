//! Why a kept instance has ended.

use crate::fault::Fault;
use std::time::Duration;

/// Each message continues a sentence such as "notes was restarted, because".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Ending {
    /// The text continues a sentence that begins with the plugin's name.
    #[error("in an earlier call it {0}")]
    Fault(String),
    #[error("an earlier call ran past its timeout")]
    Timeout,
    #[error("an earlier call was cancelled, and did not stop in time")]
    Cancelled,
    #[error("its code changed")]
    CodeChanged,
    #[error("it was taken out of the config for a time")]
    Removed,
    #[error("its grants or settings changed")]
    GrantsChanged,
    #[error("the secret {0}, which it can read, changed")]
    SecretChanged(String),
    #[error("its user signed out, or signed in anew")]
    SignInChanged,
    #[error("one of its folders had to be opened again")]
    FolderChanged,
    #[error("it had more memory than its new limit (limits.memory)")]
    MemoryLimitLowered,
    #[error("an access that had used it was revoked")]
    Revoked,
    #[error("it was not called for {} (limits.idle)", humantime::format_duration(*.0))]
    Idle(Duration),
    #[error("this tenant's other calls needed its memory (quota.memory)")]
    TenantMemory,
    #[error("other calls needed its memory (host.memory)")]
    HostMemory,
    #[error("the host needed its place for another instance")]
    HostPlaces,
}

impl Ending {
    /// It leaves out the guest's last words, which the call that failed has had.
    pub(crate) fn after(fault: &Fault) -> Self {
        Self::Fault(fault.to_string().lines().next().unwrap_or_default().to_owned())
    }

    /// One word for it, from a fixed set, for metrics.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Fault(_) => "fault",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::CodeChanged
            | Self::Removed
            | Self::GrantsChanged
            | Self::SecretChanged(_)
            | Self::SignInChanged
            | Self::FolderChanged
            | Self::MemoryLimitLowered => "changed",
            Self::Revoked => "revoked",
            Self::Idle(_) => "idle",
            Self::TenantMemory | Self::HostMemory | Self::HostPlaces => "evicted",
        }
    }
}
