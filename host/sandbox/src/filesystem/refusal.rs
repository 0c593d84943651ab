//! Tells the caller why a change that takes space was refused.

use crate::call_context::CallContext;
use crate::folders::DiskError;
use crate::remedy::Remedy;
use std::io;

/// Records a refusal as a denial, and gives the error that the guest gets.
pub(super) fn report(call: &CallContext, error: DiskError) -> io::Error {
    let advice = match error {
        DiskError::Io(error) => return error,
        DiskError::OverQuota(_) | DiskError::SharedOverQuota(_) | DiskError::TemporaryOverQuota(_) => {
            let table = match &*call.terms.remedy {
                Remedy::Grant { table: Some(table), .. } => table,
                _ => &call.terms.share.tenant,
            };
            format!("To make room, delete or shorten files. The operator can raise quota.disk in [tenants.{table:?}]")
        }
        DiskError::TemporaryFull(_) => {
            format!(
                "To make room, delete temporary files. The operator can raise limits.temporary for {}",
                call.terms.plugin
            )
        }
        DiskError::DiskNearlyFull => {
            "Ask the operator to free space on the disk. Deleting or emptying files may help".into()
        }
        DiskError::CannotMeasure(_) => "Try again, and if it goes on, ask the operator to check that folder".into(),
    };
    call.refuse(format!("{} may not write more: {error}\n{advice}", call.terms.plugin));
    no_space()
}

/// Wasmtime turns only the system's own code into WASI's `insufficient-space`.
#[cfg(unix)]
pub(super) fn no_space() -> io::Error {
    rustix::io::Errno::NOSPC.into()
}

#[cfg(not(unix))]
pub(super) fn no_space() -> io::Error {
    io::ErrorKind::StorageFull.into()
}
