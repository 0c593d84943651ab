//! The store that one call runs in.

use crate::console::{Channel, Sink};
use crate::folders::Preopens;
use crate::limits::{MAX_HTTP_FIELDS, MAX_RANDOM, Meter};
use crate::network::Outgoing;
use crate::schedule::SLICE_TICKS;
use crate::trace::Trace;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// One call into the host may carry at least this much, however small the output limit is.
const MIN_TRANSFER: u64 = 16 << 20;

pub(crate) struct Instance {
    pub trace: Arc<Trace>,
    pub table: ResourceTable,
    pub meter: Meter,
    pub preopens: Preopens,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    outgoing: Outgoing,
}

impl Instance {
    pub fn store(engine: &Engine, trace: &Arc<Trace>) -> Store<Self> {
        let terms = &trace.binding.terms;
        let mut wasi = WasiCtx::builder();
        wasi.stdout(Sink(trace.clone(), Channel::Stdout)).stderr(Sink(trace.clone(), Channel::Stderr));
        wasi.allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(MAX_RANDOM)
            .arg(&terms.plugin);
        for (name, value) in trace.settings().chain(terms.folders.variables(terms)) {
            wasi.env(name, value);
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(terms.limits.handles);
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(MAX_HTTP_FIELDS);

        let instance = Self {
            trace: trace.clone(),
            table,
            meter: Meter::new(trace.clone()),
            preopens: None,
            wasi: wasi.build(),
            http,
            outgoing: Outgoing::new(trace.clone()),
        };
        let mut store = Store::new(engine, instance);
        store.limiter(|instance| &mut instance.meter);
        store.set_max_component_handles(terms.limits.handles);
        store.set_hostcall_fuel(terms.limits.output.saturating_mul(2).max(MIN_TRANSFER) as usize);
        store.set_epoch_deadline(SLICE_TICKS);
        store.epoch_deadline_callback(|store| {
            store.data().trace.outlasted.store(true, SeqCst);
            Ok(UpdateDeadline::Yield(SLICE_TICKS))
        });
        store
    }
}

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Instance {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.outgoing }
    }
}
