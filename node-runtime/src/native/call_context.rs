//! What a project can learn of, and report about, its call. `Host` in the SDK's `src/host.ts` has the types.

use super::text::Text;
use crate::bindings::{uri_templates, variables};
use crate::copying::{must_wait_for_call, require_call};
use mcp_client::bindings::context::{self as call, Change, Level};
use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, Function, IntoJs, Object, Result};

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("tenant", getter(context, call::tenant)?)?;
    exports.set("subject", getter(context, call::subject)?)?;
    exports.set("callId", getter(context, call::call_id)?)?;
    exports.set("clientCapabilities", getter(context, call::client_capabilities)?)?;
    exports.set("requestMeta", getter(context, call::request_meta)?)?;
    exports.set("inTask", getter(context, call::in_task)?)?;
    exports.set("savedState", getter(context, saved_state)?)?;
    exports.set("answer", Function::new(context.clone(), answer)?)?;
    exports.set("progress", Function::new(context.clone(), progress)?)?;
    exports.set("log", Function::new(context.clone(), log)?)?;
    exports.set("changed", Function::new(context.clone(), changed)?)?;
    exports.set("findResource", Function::new(context.clone(), find_resource)?)?;
    exports.set("reportMissingVariable", Function::new(context.clone(), report_missing_variable)?)
}

fn getter<'js, T: IntoJs<'js> + 'js>(context: &Ctx<'js>, get: fn() -> T) -> Result<Function<'js>> {
    Function::new(context.clone(), move |context: Ctx<'js>| require_call(&context).map(|()| get()))
}

fn saved_state() -> Option<String> {
    call::saved_state().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn answer(context: Ctx, key: Text) -> Result<Option<String>> {
    require_call(&context)?;
    Ok(call::answer(&key.0))
}

fn progress(context: Ctx, done: f64, total: Option<f64>, message: Option<Text>) -> Result<()> {
    require_call(&context)?;
    call::progress(done, total, message.as_ref().map(|message| message.0.as_str()));
    Ok(())
}

fn log(context: Ctx, level: Text, message: Text) -> Result<()> {
    require_call(&context)?;
    let level = match level.0.as_str() {
        "debug" => Level::Debug,
        "info" => Level::Info,
        "notice" => Level::Notice,
        "warning" => Level::Warning,
        "error" => Level::Error,
        "critical" => Level::Critical,
        "alert" => Level::Alert,
        "emergency" => Level::Emergency,
        other => {
            let levels = "debug, info, notice, warning, error, critical, alert or emergency";
            return Err(Exception::throw_type(&context, &format!("{other:?} is no level; use {levels}")));
        }
    };
    call::log(level, &message.0);
    Ok(())
}

fn changed(context: Ctx, what: Text) -> Result<()> {
    require_call(&context)?;
    call::changed(&match what.0.as_str() {
        "tools" => Change::Tools,
        "prompts" => Change::Prompts,
        "resources" => Change::Resources,
        _ => Change::Document(what.0),
    });
    Ok(())
}

/// The position of the URI or template that answers for `uri`, and its variables as JSON.
fn find_resource(context: Ctx, entries: Vec<Text>, uri: Text) -> Result<Option<List<(u32, String)>>> {
    require_call(&context)?;
    let entries: Vec<String> = entries.into_iter().map(|entry| entry.0).collect();
    Ok(uri_templates::find(&entries, &uri.0).map(|found| List((found.index, found.variables))))
}

fn report_missing_variable(name: Text) {
    // The top level may have failed only for want of a call. It runs again in one, and reports then if it fails again.
    if !must_wait_for_call() {
        variables::report_missing(&name.0);
    }
}
