//! The store that one call runs in.

use crate::console::{Channel, Sink};
use crate::folders::Preopens;
use crate::limits::{MAX_HTTP_FIELDS, MAX_RANDOM, Meter};
use crate::network::Outgoing;
use crate::schedule::SLICE_TICKS;
use crate::trace::Trace;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use wasmtime::component::ResourceTable;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// One call into the host may carry at least this much, however small the output limit is.
const MIN_TRANSFER: u64 = 16 << 20;

/// A store's data. A spare has none, and runs nothing that could ask for it.
#[derive(Default)]
pub(crate) struct State(Option<Instance>);

pub(crate) struct Instance {
    pub trace: Arc<Trace>,
    pub table: ResourceTable,
    pub meter: Meter,
    pub preopens: Preopens,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    outgoing: Outgoing,
}

impl State {
    /// Gives an unused store to a call.
    pub fn assign(store: &mut Store<Self>, trace: &Arc<Trace>) {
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

        let instance = Instance {
            trace: trace.clone(),
            table,
            meter: Meter::new(trace.clone()),
            preopens: None,
            wasi: wasi.build(),
            http,
            outgoing: Outgoing::new(trace.clone()),
        };
        store.data_mut().0 = Some(instance);
        store.limiter(|instance| &mut instance.meter);
        store.set_max_component_handles(terms.limits.handles);
        store.set_hostcall_fuel(terms.limits.output.saturating_mul(2).max(MIN_TRANSFER) as usize);
        store.set_epoch_deadline(SLICE_TICKS);
        store.epoch_deadline_callback(|store| {
            store.data().trace.outlasted.store(true, SeqCst);
            Ok(UpdateDeadline::Yield(SLICE_TICKS))
        });
    }
}

impl Deref for State {
    type Target = Instance;

    fn deref(&self) -> &Instance {
        self.0.as_ref().expect("only a call runs a guest")
    }
}

impl DerefMut for State {
    fn deref_mut(&mut self) -> &mut Instance {
        self.0.as_mut().expect("only a call runs a guest")
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Instance { wasi, table, .. } = &mut **self;
        WasiCtxView { ctx: wasi, table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Instance { http, table, outgoing, .. } = &mut **self;
        WasiHttpCtxView { ctx: http, table, hooks: outgoing }
    }
}
