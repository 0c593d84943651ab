//! QuickJS's bytecode for scripts, which rquickjs offers only for modules.

use rquickjs::{Ctx, Error, Result, Value, qjs};
use std::ffi::CString;

/// Takes over a value that QuickJS returned, or leaves its exception pending.
fn checked<'js>(context: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: The value came from this context, and the caller gives up its reference.
    let value = unsafe { Value::from_raw(context.clone(), value) };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}

/// `kind` is QuickJS's flag for a script or for a module. The bytecode has line numbers, and no source.
pub fn compile(context: &Ctx, name: &str, source: &str, kind: u32) -> Result<Vec<u8>> {
    let raw_context = context.as_raw().as_ptr();
    let name = CString::new(name)?;
    let terminated = format!("{source}\0");
    let flags = (kind | qjs::JS_EVAL_FLAG_COMPILE_ONLY) as i32;
    // SAFETY: Both strings end in a zero, as QuickJS requires.
    let code =
        unsafe { qjs::JS_Eval(raw_context, terminated.as_ptr().cast(), source.len() as _, name.as_ptr(), flags) };
    let code = checked(context, code)?;

    let flags = (qjs::JS_WRITE_OBJ_BYTECODE | qjs::JS_WRITE_OBJ_STRIP_SOURCE) as i32;
    let mut length = 0;
    // SAFETY: QuickJS returns null or `length` bytes, which are copied and then given back to it.
    unsafe {
        let written = qjs::JS_WriteObject(raw_context, &mut length, code.as_raw(), flags);
        if written.is_null() {
            return Err(Error::Exception);
        }
        let bytecode = std::slice::from_raw_parts(written, length as usize).to_vec();
        qjs::js_free(raw_context, written.cast());
        Ok(bytecode)
    }
}

/// Runs a script's bytecode, and gives the value of its last expression.
pub fn evaluate_script<'js>(context: &Ctx<'js>, bytecode: &[u8]) -> Result<Value<'js>> {
    let raw_context = context.as_raw().as_ptr();
    let flags = qjs::JS_READ_OBJ_BYTECODE as i32;
    // SAFETY: This runtime wrote the bytecode. Forged bytecode could do no more than the sandbox lets any plugin do.
    let value = unsafe {
        let code = qjs::JS_ReadObject(raw_context, bytecode.as_ptr(), bytecode.len() as _, flags);
        if qjs::JS_IsException(code) { code } else { qjs::JS_EvalFunction(raw_context, code) }
    };
    checked(context, value)
}
