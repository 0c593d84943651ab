//! `wasi:http/outgoing-handler`. Wasmtime's own never frees the options that it is given, so an instance that lives
//! long would reach its limit on handles.

use crate::instance::State;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::p2::bindings::http::outgoing_handler::Host;
use wasmtime_wasi_http::p2::types::HostOutgoingRequest;
use wasmtime_wasi_http::{RequestOptions, WasiHttpView};

type Arguments = (Resource<HostOutgoingRequest>, Option<Resource<RequestOptions>>);

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    let mut interface = linker.instance("wasi:http/outgoing-handler@0.2.12")?;
    interface.func_wrap("handle", |mut store, (request, options): Arguments| {
        let state = store.data_mut();
        let borrowed = options.as_ref().map(|options| Resource::new_borrow(options.rep()));
        let handled = state.http().handle(request, borrowed);
        if let Some(options) = options {
            state.table.delete(options)?;
        }
        match handled {
            Ok(response) => Ok((Ok(response),)),
            Err(error) => Ok((Err(error.downcast()?),)),
        }
    })?;
    linker.allow_shadowing(false);
    Ok(())
}
