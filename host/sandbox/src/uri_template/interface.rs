//! The contract's `uri-templates` interface, through which a guest learns which of its resources a URI means.

use super::UriTemplate;
use crate::instance::State;
use crate::schedule;
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower, WasmList, WasmStr};

const MAX_TEMPLATES: usize = 1_000;
const MAX_URI: usize = 64 << 10;
/// A match cannot be interrupted, and at worst takes a step for each pair of bytes of the URI and the template. This
/// allows the longest template with the longest URI that a client may send.
const MAX_STEPS: usize = (8 << 10) * (2 << 10);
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

/// The entries are read where they are, and the host holds one template at a time.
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
                check_steps(&entry, &uri)?;
                candidates.push((template.rank(), index));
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

    candidates.sort_unstable();
    for (attempts, (_, index)) in candidates.into_iter().enumerate() {
        if attempts >= QUICK_ATTEMPTS || uri.len() > SHORT_URI {
            schedule::leave_place(&call.outlasted).await;
        }
        let entry = entries.get(&mut store, index).expect("the index is within the list")?.to_str(&store)?;
        if let Ok(template) = UriTemplate::parse(&entry)
            && let Some(variables) = template.variables(&uri)
        {
            return Ok(Some(Found { index: index as u32, variables: serde_json::to_string(&variables)? }));
        }
    }
    Ok(None)
}

fn check_steps(template: &str, uri: &str) -> wasmtime::Result<()> {
    let longest_uri = MAX_STEPS / template.len();
    if uri.len() > longest_uri {
        wasmtime::bail!(
            "it tried to match a URI of {} bytes, and the limit for that template is {longest_uri}",
            uri.len()
        );
    }
    Ok(())
}

#[test]
fn a_long_template_is_matched_only_against_uris_that_a_client_could_send() {
    let template = format!("{{+a}}{}", "a".repeat(2044));
    assert!(check_steps(&template, &"a".repeat(8192)).is_ok());
    let error = check_steps(&template, &"a".repeat(8193)).unwrap_err();
    assert!(error.to_string().ends_with("the limit for that template is 8192"));
    assert!(check_steps("data://{+text}", &"a".repeat(MAX_URI)).is_ok());
}
