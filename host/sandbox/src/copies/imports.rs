//! What an original can import. Every function that is not known to be harmless traps.

use crate::instance::State;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, Resource, ResourceType, Val};

/// None of these tells of the call, or changes anything outside the instance but the log. Without the other
/// interfaces, the only streams are the standard ones.
const HARMLESS: [&str; 7] = [
    "wasi:io/",
    "wasi:clocks/",
    "wasi:random/",
    "wasi:cli/",
    "wasi:config/",
    "toolbay:plugin/attachments@",
    "toolbay:plugin/variables@",
];

/// Stands for each resource of the other interfaces.
struct Unusable;

#[derive(Debug, thiserror::Error)]
#[error("it uses {0} as it starts")]
pub(super) struct NeedsCall(String);

/// `linker` has all of the host's functions.
pub(super) fn restrict(mut linker: Linker<State>, component: &Component) -> wasmtime::Result<Linker<State>> {
    linker.allow_shadowing(true);
    let engine = component.engine();
    let mut known_resources = Vec::new();
    for (interface, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else { continue };
        let is_harmless = HARMLESS.iter().any(|prefix| interface.starts_with(prefix));
        for (name, export) in instance.exports(engine) {
            match export.ty {
                // A resource is defined where it first appears. Later interfaces only name it.
                ComponentItem::Resource(resource) if !known_resources.contains(&resource) => {
                    known_resources.push(resource);
                    if !is_harmless {
                        linker.instance(interface)?.resource(name, ResourceType::host::<Unusable>(), |_, _| Ok(()))?;
                    }
                }
                ComponentItem::ComponentFunc(_) if !is_harmless => replace(&mut linker, interface, name)?,
                _ => {}
            }
        }
    }
    Ok(linker)
}

/// Runtimes list their folders as they start. With none, a guest that read a file would fail and the host not know.
fn replace(linker: &mut Linker<State>, interface: &str, function: &str) -> wasmtime::Result<()> {
    let mut instance = linker.instance(interface)?;
    if interface.starts_with("wasi:filesystem/preopens@") && function == "get-directories" {
        return instance.func_wrap(function, |_, (): ()| Ok((vec![(Resource::<Unusable>::new_own(0), "/")],)));
    }
    if interface.starts_with("wasi:filesystem/types@") && function == "[method]descriptor.get-type" {
        return instance.func_new(function, |store, _, arguments, results| {
            // The guest has lent its handle, and the call traps unless that is given back.
            if let [Val::Resource(folder)] = arguments {
                folder.try_into_resource::<Unusable>(store)?;
            }
            if let Some(result) = results.first_mut() {
                *result = Val::Result(Ok(Some(Box::new(Val::Enum("directory".into())))));
            }
            Ok(())
        });
    }
    let name = format!("{function} of {interface}");
    instance.func_new(function, move |_, _, _, _| Err(NeedsCall(name.clone()).into()))
}
