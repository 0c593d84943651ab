//! What `process` is made of: its arguments, variables, output and end.

use super::text::with_bytes;
use crate::console::Channel;
use crate::notes::{self, Shown};
use crate::package::{self, Contents};
use crate::{copying, exit, server_output};
use rquickjs::{Ctx, Exception, Function, Object, Result, Value, qjs};
use std::collections::BTreeMap;
use wasip2::cli::environment::get_environment;

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("arguments", Function::new(context.clone(), || std::env::args().skip(1).collect::<Vec<_>>())?)?;
    exports.set("variables", Function::new(context.clone(), || std::env::vars().collect::<BTreeMap<_, _>>())?)?;
    exports
        .set("memorySize", Function::new(context.clone(), || std::arch::wasm32::memory_size(0) as f64 * 65536.0)?)?;
    exports.set("howToGrant", Function::new(context.clone(), how_to_grant)?)?;
    exports.set("writeToStdout", Function::new(context.clone(), write_to_stdout)?)?;
    exports.set("writeToStderr", Function::new(context.clone(), write_to_stderr)?)?;
    exports.set("note", Function::new(context.clone(), note)?)?;
    exports.set("noteObstacle", Function::new(context.clone(), notes::add_obstacle)?)?;
    exports.set("noteIfNamed", Function::new(context.clone(), |name, text| notes::add(text, Shown::IfNamed(name)))?)?;
    exports.set("throwIfRejected", Function::new(context.clone(), throw_if_rejected)?)?;
    exports.set("exit", Function::new(context.clone(), exit_now)?)
}

/// The host's advice differs between callers, so the variables that a copied instance remembers do not have it.
fn how_to_grant() -> Option<String> {
    get_environment().into_iter().find(|(name, _)| name == "TOOLBAY_GRANT").map(|(_, advice)| advice)
}

fn write_to_stdout(data: Value) -> Result<()> {
    if package::contents() == Contents::Project {
        return with_bytes(&data, |bytes| copying::print(Channel::Stdout, bytes));
    }
    with_bytes(&data, server_output::write)
}

fn write_to_stderr(data: Value) -> Result<()> {
    with_bytes(&data, |bytes| copying::print(Channel::Stderr, bytes))
}

fn note(text: rquickjs::String, is_only_for_failure: bool) -> Result<()> {
    notes::add(text.to_string_lossy()?, if is_only_for_failure { Shown::OnFailure } else { Shown::Always });
    Ok(())
}

/// Throws the reason of a promise that was rejected.
fn throw_if_rejected(promise: rquickjs::Promise) -> Result<()> {
    promise.result::<Value>().transpose().map(drop)
}

/// Unwinds the server's code with an error that no `catch` or `finally` sees.
fn exit_now(context: Ctx, status: i32) -> Result<()> {
    exit::record(status);
    let error = Exception::from_message(context.clone(), "the process has exited")?;
    // SAFETY: The value is an error of this context.
    unsafe { qjs::JS_SetUncatchableError(context.as_raw().as_ptr(), error.as_value().as_raw()) };
    Err(error.throw())
}
