//! The contract's `variables` interface, by which a guest that has failed says which variable it lacked.

use crate::call_context::CallContext;
use crate::instance::State;
use crate::variables;
use wasmtime::component::Linker;

const MAX_NAME: usize = 128;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.instance("toolbay:plugin/variables@0.1.0")?.func_wrap("report-missing", |store, (name,): (String,)| {
        report(&store.data().call, &name);
        Ok(())
    })
}

fn report(call: &CallContext, name: &str) {
    // The name goes into a command, so it must be one that a grant can have.
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if name.is_empty() || name.len() > MAX_NAME || !is_plain {
        return;
    }
    if variables::of(call).iter().any(|(granted, _)| granted == name) {
        return;
    }
    let plugin = &call.terms.plugin;
    let advice = call.terms.remedy.around(plugin, &format!("--env {name}=VALUE"));
    call.refuse(format!(
        "{plugin} looked for the variable {name}, which it has not been given\n\
         If that is a secret, use --secret {name}@HOST in place of --env.\n{advice}"
    ));
}
