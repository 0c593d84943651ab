//! The store that a call runs in.

use crate::call_context::CallContext;
use crate::console::Channel;
use crate::counted_handles::{CountedHandles, Handle, Preopen};
use crate::current_call::CurrentCall;
use crate::fault::{Fault, LastWords};
use crate::limits::{Limits, MAX_HTTP_FIELDS, MAX_RANDOM};
use crate::meter::{MemoryCharge, Meter, SpareMeter};
use crate::network::{Lookups, held_by_socket, may_use_address};
use crate::outgoing_http::{OutgoingRequests, held_by_handle};
use crate::overwrite::Overwrites;
use crate::schedule::SLICE_TICKS;
use crate::stdio::Sink;
use crate::temporary::TemporaryFolder;
use crate::variables;
use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use wasmtime::component::{ResourceTable, ResourceTableError};
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::{HostMonotonicClock, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// One call into the host may carry at least this much, however small the output limit is.
const MIN_TRANSFER: u64 = 16 << 20;

/// A store's data. A spare has no instance, and runs nothing that could ask for it.
#[derive(Default)]
pub(crate) struct State {
    instance: Option<Instance>,
    pub spare_meter: SpareMeter,
}

/// What an instance is to the plugin's start. The time is when the original began, from which their clock counts.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// It starts for itself.
    Alone,
    /// It serves no call, and is to be copied.
    Original(Instant),
    Copy(Instant),
}

pub(crate) struct Instance {
    pub call: Arc<CallContext>,
    purpose: Purpose,
    /// Whether the plugin's `start` has been called.
    pub has_started: bool,
    /// It is made for the first stream or pollable that needs it.
    current_call: OnceLock<CurrentCall>,
    pub table: ResourceTable,
    pub meter: Meter,
    /// The granted folders and the paths at which the guest sees them, once it has asked.
    pub preopens: Option<Vec<Preopen>>,
    /// It is there once the guest has used it.
    pub temporary_folder: Option<Box<TemporaryFolder>>,
    /// It is made when the guest first uses a socket.
    pub lookups: Option<Box<Lookups>>,
    pub counted_handles: CountedHandles,
    /// It is made when a tenant with a quota on disk first opens a file.
    pub overwrites: Option<Box<Overwrites>>,
    /// It is made when the guest first needs it, which many calls never do.
    wasi: Option<Box<WasiCtx>>,
    http: WasiHttpCtx,
    outgoing: OutgoingRequests,
    /// What the headers, unsent requests and sockets among its handles held when its last time slice ended.
    pub held_by_handles: Option<MemoryCharge>,
}

impl State {
    /// Gives an unused store to a call.
    pub fn assign(store: &mut Store<Self>, call: &Arc<CallContext>, purpose: Purpose) {
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(MAX_HTTP_FIELDS);

        let instance = Instance {
            call: call.clone(),
            purpose,
            has_started: false,
            current_call: OnceLock::new(),
            table: ResourceTable::new(),
            meter: Meter::new(call.clone()),
            preopens: None,
            temporary_folder: None,
            lookups: None,
            counted_handles: CountedHandles::default(),
            overwrites: None,
            wasi: None,
            http,
            outgoing: OutgoingRequests::new(call.clone()),
            held_by_handles: None,
        };
        store.data_mut().instance = Some(instance);
        store.limiter(|instance| &mut instance.meter);
        set_limits(store, &call.terms.limits);
        store.epoch_deadline_callback(|mut store| {
            store.data().call.outlasted.store(true, SeqCst);
            store.data_mut().charge_for_handles()?;
            Ok(UpdateDeadline::Yield(SLICE_TICKS))
        });
    }

    /// Gives the store of a kept instance to its next call.
    pub fn hand_over(store: &mut Store<Self>, call: &Arc<CallContext>) {
        let instance = store.data_mut();
        instance.call = call.clone();
        if let Some(current_call) = instance.current_call.get() {
            current_call.set(call.clone());
        }
        instance.meter.hand_over(call.clone());
        instance.outgoing.hand_over(call.clone());
        set_limits(store, &call.terms.limits);
    }
}

/// The bytes that the host holds for one of a guest's handles.
pub(crate) fn held_for(resource: &dyn Any) -> u64 {
    (held_by_handle(resource) + held_by_socket(resource)) as u64
}

fn set_limits(store: &mut Store<State>, limits: &Limits) {
    store.data_mut().table.set_max_capacity(limits.handles);
    store.set_max_component_handles(limits.handles);
    store.set_hostcall_fuel(limits.output.saturating_mul(2).max(MIN_TRANSFER) as usize);
    store.set_epoch_deadline(SLICE_TICKS);
}

/// A monotonic clock that an original and its copies share, so that time never runs backwards for a copy.
struct ClockSince(Instant);

impl HostMonotonicClock for ClockSince {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.elapsed().as_nanos() as u64
    }
}

fn wasi_context(current_call: CurrentCall, purpose: Purpose) -> WasiCtx {
    let call = current_call.get();
    let mut wasi = WasiCtx::builder();
    wasi.stdout(Sink { call: current_call.clone(), channel: Channel::Stdout });
    wasi.stderr(Sink { call: current_call, channel: Channel::Stderr });
    // The functions in `sockets` decide where a guest may connect, and do its lookups.
    wasi.allow_tcp(true).allow_udp(false).allow_ip_name_lookup(false);
    wasi.socket_addr_check(|_, usage| Box::pin(std::future::ready(may_use_address(usage))));
    wasi.max_random_size(MAX_RANDOM);
    wasi.arg(&call.terms.plugin);
    wasi.args(&call.arguments());
    wasi.envs(&variables::of(&call));
    // The advice differs between callers, who all share one original.
    if !matches!(purpose, Purpose::Original(_)) {
        let (name, advice) = call.terms.advice_variable(Some(&*call.caller));
        wasi.env(name, advice);
    }
    if let Purpose::Original(began) | Purpose::Copy(began) = purpose {
        wasi.monotonic_clock(ClockSince(began));
    }
    wasi.build()
}

impl Instance {
    pub fn current_call(&self) -> CurrentCall {
        self.current_call.get_or_init(|| CurrentCall::new(self.call.clone())).clone()
    }

    /// Wasmtime fills these handles without asking, so they are measured. A guest can add little in one time slice.
    fn charge_for_handles(&mut self) -> wasmtime::Result<()> {
        let bytes = self.table.iter_mut().map(|resource| held_for(resource)).sum();
        if bytes == self.held_by_handles.as_ref().map_or(0, MemoryCharge::bytes) {
            return Ok(());
        }
        self.held_by_handles = None;
        match MemoryCharge::take(&self.call, bytes) {
            Ok(charge) => self.held_by_handles = Some(charge),
            Err(fault) => {
                self.meter.refusal = Some(fault.clone());
                return Err(fault.into());
            }
        }
        Ok(())
    }

    /// The folder that a handle stands for. The inner error is for the guest, and the outer one stops it.
    pub fn dir(&self, handle: &Handle) -> wasmtime::Result<Result<Dir, ErrorCode>> {
        Ok(match self.table.get(handle)? {
            Descriptor::Dir(dir) => Ok(dir.clone()),
            Descriptor::File(_) => Err(ErrorCode::NotDirectory),
        })
    }

    /// Says why the guest stopped with `error`.
    pub fn explain(&mut self, error: &wasmtime::Error) -> Fault {
        let call = &self.call;
        let last_words = LastWords(call.console.lock().last_words(&call.terms, &call.redactor));
        if let Some(refusal) = self.meter.refusal.take() {
            return refusal;
        }
        if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
            return Fault::Exit(exit.0, last_words);
        }
        let cause = error.root_cause().to_string();
        if let Some(trap) = error.downcast_ref::<Trap>() {
            return match trap {
                Trap::StackOverflow => Fault::Stack,
                // Compilers keep part of the stack in linear memory, and it runs off the start.
                Trap::MemoryOutOfBounds => {
                    Fault::Crash("a stack overflow, or another access outside its memory".into(), last_words)
                }
                Trap::UnreachableCodeReached => Fault::Crash("it aborted".into(), last_words),
                _ => Fault::Crash(cause, last_words),
            };
        }
        // Wasmtime has no public types for its limits on handles and on fuel, so only the text tells.
        let table_is_full = matches!(error.downcast_ref(), Some(ResourceTableError::Full));
        if table_is_full || cause.contains("handle limit exceeded") {
            return Fault::Handles(call.terms.limits.handles);
        }
        if Fault::is_out_of_fuel(error) {
            return Fault::Output(call.terms.limits.output);
        }
        Fault::Crash(call.redactor.text(cause), last_words)
    }
}

impl Deref for State {
    type Target = Instance;

    fn deref(&self) -> &Instance {
        self.instance.as_ref().expect("only a call runs a guest")
    }
}

impl DerefMut for State {
    fn deref_mut(&mut self) -> &mut Instance {
        self.instance.as_mut().expect("only a call runs a guest")
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        if self.wasi.is_none() {
            self.wasi = Some(Box::new(wasi_context(self.current_call(), self.purpose)));
        }
        let Instance { wasi, table, .. } = &mut **self;
        WasiCtxView { ctx: wasi.as_mut().expect("it has just been made"), table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Instance { http, table, outgoing, .. } = &mut **self;
        WasiHttpCtxView { ctx: http, table, hooks: outgoing }
    }
}
