//! `wasi:config`, which shows a plugin the same values as its environment.

use crate::bindings::wasi::config::store::Error;
use crate::instance::State;
use wasmtime::component::Linker;

/// Pre-release versions match only exactly. These three have the same signatures.
const NAMES: [&str; 3] =
    ["wasi:config/store@0.2.0-rc.1", "wasi:config/store@0.2.0-draft", "wasi:config/runtime@0.2.0-draft"];

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    for name in NAMES {
        let mut interface = linker.instance(name)?;
        interface.func_wrap("get", |store, (key,): (String,)| {
            let value = store.data().call.settings().find(|(name, _)| *name == key).map(|(_, value)| value);
            Ok((Ok::<_, Error>(value),))
        })?;
        interface
            .func_wrap("get-all", |store, (): ()| Ok((Ok::<Vec<_>, Error>(store.data().call.settings().collect()),)))?;
    }
    Ok(())
}
