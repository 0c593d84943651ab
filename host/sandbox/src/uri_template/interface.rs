//! The contract's `uri-templates` interface, through which a guest learns which of its resources a URI means.

use super::UriTemplate;
use crate::instance::State;
use crate::schedule;
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower, WasmList, WasmStr};

const MAX_TEMPLATES: usize = 1_000;
const MAX_URI: usize = 64 << 10;
/// After reading this many bytes of entries, other calls run, and the guest's own may be ended.
const BYTES_PER_TURN: usize = 256 << 10;
/// The same happens before a template is tried, unless it is one of the first few and the URI is short.
const QUICK_ATTEMPTS: usize = 2;
const SHORT_URI: usize = 256;

#[derive(ComponentType, Lower)]
#[component(record)]
struct Found {
    index: u32,
    variables: String,
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/uri-templates@0.1.0")?;
    interface.func_wrap_async("find", |store, (entries, uri): (WasmList<WasmStr>, WasmStr)| {
        Box::new(async move { Ok((find(store, entries, uri).await?,)) })
    })
}

/// The entries are read where they are, so the host copies only the templates that could match.
async fn find(
    mut store: StoreContextMut<'_, State>,
    entries: WasmList<WasmStr>,
    uri: WasmStr,
) -> wasmtime::Result<Option<Found>> {
    let call = store.data().call.clone();
    let uri = uri.to_str(&store)?;
    if uri.len() > MAX_URI {
        wasmtime::bail!("it tried to match a URI of {} bytes, and the limit is {MAX_URI}", uri.len());
    }
    let uri = uri.into_owned();

    let mut candidates = Vec::new();
    let mut template_count = 0;
    let mut bytes_read = 0;
    for index in 0..entries.len() {
        let entry = entries.get(&mut store, index).expect("the index is within the list")?.to_str(&store)?;
        if entry.contains('{') {
            template_count += 1;
            if template_count <= MAX_TEMPLATES
                && let Ok(template) = UriTemplate::parse(&entry)
                && template.could_start(&uri)
            {
                candidates.push((index as u32, template));
            }
        } else if entry == uri {
            return Ok(Some(Found { index: index as u32, variables: "{}".into() }));
        }
        bytes_read += entry.len() + size_of::<WasmStr>();
        if bytes_read > BYTES_PER_TURN {
            bytes_read = 0;
            schedule::leave_place(&call.outlasted).await;
        }
    }
    if template_count > MAX_TEMPLATES {
        wasmtime::bail!("it tried to match {template_count} templates at once, and the limit is {MAX_TEMPLATES}");
    }

    candidates.sort_by_cached_key(|(_, template)| template.rank());
    for (attempts, (index, template)) in candidates.into_iter().enumerate() {
        if attempts >= QUICK_ATTEMPTS || uri.len() > SHORT_URI {
            schedule::leave_place(&call.outlasted).await;
        }
        if let Some(variables) = template.variables(&uri) {
            return Ok(Some(Found { index, variables: serde_json::to_string(&variables)? }));
        }
    }
    Ok(None)
}
