//! Gives a guest the outcome of one of WASI's functions.

use wasmtime_wasi::TrappableError;

/// Separates an error that the guest gets from one that stops it.
pub(crate) fn for_guest<T, Code>(outcome: Result<T, TrappableError<Code>>) -> wasmtime::Result<(Result<T, Code>,)>
where
    Code: std::error::Error + Send + Sync + 'static,
{
    match outcome {
        Ok(value) => Ok((Ok(value),)),
        Err(error) => Ok((Err(error.downcast()?),)),
    }
}
