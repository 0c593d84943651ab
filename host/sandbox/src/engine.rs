//! The Wasmtime engines and their linkers, made once for the process.

use crate::bindings::toolbay::plugin::context;
use crate::cache::Cache;
use crate::eviction::Evictor;
use crate::folders::temporary_root::TemporaryRoot;
use crate::instance::{Instance, State};
use crate::limits::{Budget, MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES, STACK};
use crate::schedule::Ticker;
use crate::shared_code::SharedCode;
use crate::spare::{MAX_SPARES, Spares};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use tokio::sync::Semaphore;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Strategy};

/// Resetting dirty pages in place is cheaper than faulting them in again, so a used slot of a pool keeps this much.
const KEPT_RESIDENT: usize = 1536 << 10;
/// A call in Python touches about this much if it makes a request.
const KEPT_RESIDENT_BY_COPIES: usize = 4 << 20;

/// What cannot change while the process runs.
pub struct Options {
    /// The most calls that will have an instance at once. Callers must keep to it.
    pub instances: u32,
    /// The folder for compiled code, and its size in bytes.
    pub cache: Option<(PathBuf, u64)>,
    /// Where instances' temporary folders are made. No grant may reach it.
    pub temporary: PathBuf,
    pub compilers: Compilers,
}

/// Which compilers a host may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Compilers {
    Optimizing,
    /// A large component runs on Winch's code until Cranelift's is ready.
    QuickThenOptimizing,
    /// For an author, who waits for each version and soon replaces it. Every component first runs on Winch's code.
    QuickWhileEditing,
}

/// What a plugin's instances need, which decides where they are made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InstanceKind {
    Usual,
    /// Each call's is a copy of one that has started, as an interpreter's are.
    Copied,
    /// They outlast their calls.
    Kept,
}

/// A compiler, and all that goes with its code.
pub(crate) struct Tier {
    pub engine: Engine,
    pub linker: Arc<Linker<State>>,
    pub cache: Option<Cache>,
    pub shared: SharedCode,
}

pub struct Sandbox {
    pub(crate) options: Options,
    has_pool: bool,
    pub(crate) optimizing: Tier,
    /// The same compiler, for code whose instances are kept, and so must take no place in the pool.
    unpooled: OnceLock<Result<Tier, String>>,
    /// The same compiler, with a pool whose slots keep more pages. It is `None` if there is no address space for that.
    for_copies: OnceLock<Option<Tier>>,
    quick: OnceLock<Option<Tier>>,
    pub(crate) ticker: Ticker,
    pub(crate) spares: Arc<Spares>,
    pub(crate) reading: Semaphore,
    /// Small and large components wait apart, so that no small one waits for a large one.
    pub(crate) compiling: [Semaphore; 2],
    pub(crate) improving: Semaphore,
    /// The memory of all calls together.
    pub budget: Arc<Budget>,
    pub evictor: Arc<Evictor>,
    pub(crate) temporary_root: Arc<TemporaryRoot>,
}

impl Tier {
    fn new(engine: Engine, options: &Options) -> wasmtime::Result<Self> {
        let cache = options.cache.as_ref().and_then(|(folder, size)| {
            let unusable =
                |error: &_| tracing::warn!(?folder, cause = ?format!("{error:#}"), "compiled code will not be cached");
            Cache::open(folder, *size, &engine).inspect_err(unusable).ok()
        });
        Ok(Self { linker: Arc::new(link(&engine)?), engine, cache, shared: SharedCode::default() })
    }
}

impl Sandbox {
    pub fn new(options: Options) -> anyhow::Result<Arc<Self>> {
        let pooled = Engine::new(&pooled(options.instances, KEPT_RESIDENT)).inspect_err(|error| {
            tracing::info!(cause = ?format!("{error:#}"), "no address space for the instance pool; allocating on demand");
        });
        let has_pool = pooled.is_ok();
        let optimizing = Tier::new(pooled.or_else(|_| Engine::new(&on_demand()))?, &options)?;
        let temporary_root = Arc::new(TemporaryRoot::new(options.temporary.clone()));
        let to_sweep = temporary_root.clone();
        std::thread::Builder::new().name("toolbay-sweep".into()).spawn(move || to_sweep.sweep())?;
        Ok(Arc::new(Self {
            temporary_root,
            options,
            has_pool,
            ticker: Ticker::start(&optimizing.engine)?,
            optimizing,
            unpooled: OnceLock::new(),
            for_copies: OnceLock::new(),
            spares: Arc::default(),
            quick: OnceLock::new(),
            reading: Semaphore::new(4),
            compiling: [Semaphore::new(2), Semaphore::new(1)],
            improving: Semaphore::new(1),
            budget: Arc::new(Budget::new(u64::MAX)),
            evictor: Arc::default(),
        }))
    }

    /// Deletes the temporary folders of instances that are still there. Call it before the process ends.
    pub fn close(&self) {
        self.temporary_root.remove_own();
    }

    /// Cranelift. All of its engines make the same code, so they share the cache.
    pub(crate) fn optimizing_for(&self, kind: InstanceKind) -> anyhow::Result<&Tier> {
        if !self.has_pool {
            return Ok(&self.optimizing);
        }
        match kind {
            InstanceKind::Usual => Ok(&self.optimizing),
            InstanceKind::Copied => {
                let make = || self.add_tier(&pooled(self.options.instances, KEPT_RESIDENT_BY_COPIES)).ok();
                Ok(self.for_copies.get_or_init(make).as_ref().unwrap_or(&self.optimizing))
            }
            InstanceKind::Kept => {
                let tier = self.unpooled.get_or_init(|| self.add_tier(&base()).map_err(|error| format!("{error:#}")));
                tier.as_ref().map_err(|cause| anyhow::anyhow!("the host cannot run stateful plugins: {cause}"))
            }
        }
    }

    fn add_tier(&self, config: &Config) -> wasmtime::Result<Tier> {
        let tier = Tier::new(Engine::new(config)?, &self.options)?;
        self.ticker.add(&tier.engine);
        Ok(tier)
    }

    /// Winch, on the one processor where Wasmtime gives it the same security support as Cranelift.
    pub(crate) fn quick(&self) -> Option<&Tier> {
        let make = || {
            let mut config = if self.has_pool { base() } else { on_demand() };
            self.add_tier(config.strategy(Strategy::Winch)).ok()
        };
        let is_allowed = self.options.compilers != Compilers::Optimizing && cfg!(target_arch = "x86_64");
        self.quick.get_or_init(|| is_allowed.then(make)?).as_ref()
    }
}

fn base() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(STACK).async_stack_size(STACK + (1 << 20));
    config
}

fn pooled(calls: u32, kept_resident: usize) -> Config {
    let instances = calls + MAX_SPARES as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .total_core_instances(instances * MAX_CORE_INSTANCES)
        .total_memories(instances * MAX_MEMORIES)
        .total_tables(instances * MAX_TABLES)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(8 << 20)
        .max_component_instance_size(32 << 20)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(kept_resident)
        .table_keep_resident(64 << 10)
        .max_unused_warm_slots(16);
    let mut config = base();
    config.allocation_strategy(pool);
    config
}

/// Reserves little address space, at the price of explicit bounds checks.
fn on_demand() -> Config {
    let mut config = base();
    config.memory_reservation(0).memory_reservation_for_growth(8 << 20).memory_guard_size(64 << 10);
    config
}

fn link(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::<State>::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    context::add_to_linker::<_, HasSelf<Instance>>(&mut linker, |state| state)?;
    crate::attachment_reads::link(&mut linker)?;
    crate::granted::link(&mut linker)?;
    crate::served_operations::link(&mut linker)?;
    crate::uri_template::link(&mut linker)?;
    crate::time_zones_interface::link(&mut linker)?;
    crate::keyvalue::link(&mut linker)?;
    crate::cancellation::link(&mut linker)?;
    crate::turns_interface::link(&mut linker)?;
    crate::outgoing_handler::link(&mut linker)?;
    crate::settings::link(&mut linker)?;
    crate::missing_variables::link(&mut linker)?;
    crate::filesystem::link(&mut linker)?;
    crate::sockets::link(&mut linker)?;
    Ok(linker)
}
