//! One version of one plugin file, shared by all tenants.

use super::backoff::{Backoff, Occasion};
use super::fallbacks::{CodeVersion, worth_keeping};
use super::known_file::{KnownFile, digest_of_file};
use super::preparation::Preparation;
use super::resources::HostResources;
use super::scan::{File, Version};
use super::trial::Trial;
use crate::config::ConfigSource;
use crate::source::{Definitions, Pin, StoredComponent, SweepCause, Unwatched};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;
use toolbay_sandbox::{Code, Sandbox, Summary, spawn_at_low_priority};

const FIRST_REFETCH: Duration = Duration::from_secs(5);
const MAX_DECLARED_TOOLS: usize = 1 << 20;
/// Code of this size takes longer to load than a native interpreter takes to start.
const SLOW_TO_LOAD: usize = 16 << 20;
/// Lets the first lists be answered.
const BEFORE_WARMING_UP: Duration = Duration::from_millis(100);

pub(super) struct Slot {
    pub name: String,
    pub file: File,
    pub current: Arc<CodeVersion>,
    pub preparation: Arc<Preparation>,
    fallbacks: Mutex<Vec<Arc<CodeVersion>>>,
    /// Whether its first fallback is the same input, built with the runtime of another release.
    pub has_earlier_build: bool,
    /// It is set if the plugin is known to be stateful without reading its file, and has no skills.
    pub stateful: Option<StatefulFile>,
    /// Whether it is loaded only when it is needed. Its file has loaded before, and its code is in the cache.
    is_deferred: bool,
    is_slow_to_load: bool,
    summary: OnceCell<Summary>,
    made: Instant,
    /// How long to wait before fetching it again, if the fetch fails.
    refetch: Backoff,
    /// The load that a build has already done, until a plugin takes it over.
    pub trial: Mutex<Option<Trial>>,
}

/// As much of a stateful plugin's file as it takes to serve its lists from a record.
pub(super) struct StatefulFile {
    /// In hex.
    pub digest: String,
    pub summary: Summary,
}

impl Slot {
    pub fn new(resources: &HostResources, name: String, file: File, replaces: Option<&Arc<Self>>) -> Arc<Self> {
        let mut fallbacks = Vec::new();
        let mut previous_refetch = None;
        if let Some(old) = replaces {
            if file.follows(&old.file) {
                fallbacks = worth_keeping([vec![old.current.clone()], old.fallbacks()].concat());
            }
            if old.file == file {
                previous_refetch = Some(old.refetch);
            }
        }
        let sandbox = resources.sandbox.clone();
        let user_folders = &resources.config_source.user_folders;
        let store = user_folders.store();
        let runtime_kind = file.version.pin().and_then(|pin| pin.source.runtime());
        let runtime = runtime_kind.and_then(|kind| digest_of_file(&sandbox, &user_folders.runtime(kind.name())));
        let stored = file.version.pin().and_then(|pin| pin.stored(&store, runtime.as_ref()));
        let earlier_build = file.version.pin().and_then(|pin| pin.earlier_build(&store, runtime.as_ref()));
        let has_earlier_build = earlier_build.is_some();
        if let Some(build) = earlier_build {
            fallbacks.insert(0, code_version(&file, load_earlier_build(sandbox.clone(), build).boxed()));
        }
        let known = KnownFile::find(&sandbox, stored.as_ref().map_or(&file.path, |stored| &stored.file));
        let mut is_deferred = known.as_ref().is_some_and(|known| sandbox.has_cached_code(&known.code_digest));
        let is_slow_to_load = known.as_ref().is_some_and(|known| known.code_size > SLOW_TO_LOAD);
        let mut stateful = known.map(|known| StatefulFile { digest: known.digest, summary: known.summary });
        if let Some(pin) = file.version.pin() {
            let digest = stored.as_ref().map_or(&pin.digest, |stored| &stored.digest).hex();
            let is_known = stored.is_some() && stateful.as_ref().is_some_and(|known| known.digest == digest);
            is_deferred &= is_known;
            if !is_known {
                // A signature does not cover the manifest in the lock file, so signed code is read for its own.
                let trusts_pin = pin.manifest.stateful && pin.signature.is_none();
                stateful = trusts_pin.then(|| StatefulFile { digest: digest.into(), summary: summary_of(pin) });
            }
        }
        // Skills are read from the file, so no record can stand in for it.
        if stateful.as_ref().is_some_and(|file| file.summary.has_skills) {
            stateful = None;
            is_deferred = false;
        }
        let preparation = Arc::new(Preparation::default());
        let load = match &file.version {
            Version::Pinned(pin) => {
                load_pinned(sandbox, resources.config_source.clone(), pin.clone(), stored, preparation.clone()).boxed()
            }
            Version::Local(_) => {
                load_local(sandbox, file.path.clone(), fallbacks.first().cloned(), preparation.clone()).boxed()
            }
        };
        Arc::new(Self {
            name,
            current: code_version(&file, load),
            file,
            preparation,
            fallbacks: Mutex::new(fallbacks),
            has_earlier_build,
            stateful,
            is_deferred,
            is_slow_to_load,
            summary: OnceCell::new(),
            made: Instant::now(),
            refetch: Backoff::after_failure(previous_refetch, FIRST_REFETCH, Occasion::Retry),
            trial: Mutex::default(),
        })
    }

    /// A slot that is ready at once, for a file that holds what the trial has loaded.
    pub fn after_trial(name: String, file: File, trial: Trial) -> Arc<Self> {
        let code = trial.loaded.binding.code.clone();
        let current = CodeVersion::new(file.version.clone(), std::future::ready(Ok(code)).boxed());
        // Code counts as compiled once it has been asked for.
        current.code().now_or_never();
        Arc::new(Self {
            name,
            file,
            current,
            preparation: Arc::default(),
            fallbacks: Mutex::default(),
            has_earlier_build: false,
            stateful: None,
            is_deferred: false,
            is_slow_to_load: false,
            summary: OnceCell::new(),
            made: Instant::now(),
            refetch: Backoff { delay: FIRST_REFETCH },
            trial: Mutex::new(Some(trial)),
        })
    }

    /// Whether the compiler has finished with it, for better or worse.
    pub fn is_compiled(&self) -> bool {
        self.current.code_if_ready().is_some()
    }

    /// Whether serving it will not have to wait for a fetch or the compiler.
    pub fn is_ready(&self) -> bool {
        self.is_deferred || self.is_compiled()
    }

    /// Does what must be done to make it ready.
    pub async fn prepare(&self, config_source: &ConfigSource) {
        if !self.is_deferred {
            // Whoever needs the code reports a failure.
            let _ = self.current.code().await;
        } else if let Some(pin) = self.file.version.pin() {
            hold_in_store(config_source.clone(), pin.clone()).await;
        }
    }

    /// Loads a large stateful plugin soon after the start, and makes an instance, so that its first call waits for neither.
    pub async fn warm_up(self: Arc<Self>, sandbox: Arc<Sandbox>) {
        if !self.is_slow_to_load {
            return;
        }
        tokio::time::sleep(BEFORE_WARMING_UP).await;
        // Whoever needs the code reports a failure.
        if let Ok(code) = self.current.code().await {
            spawn_at_low_priority(move || {
                sandbox.make_spare(&code);
                tracing::debug!(plugin = self.name, "ready for its first call");
            });
        }
    }

    /// Whether a fetch failed long enough ago to be worth another try.
    pub fn needs_refetch(&self) -> bool {
        let is_pinned = matches!(self.file.version, Version::Pinned(_));
        let has_failed = matches!(self.current.code_if_ready(), Some(Err(_)));
        is_pinned && has_failed && self.made.elapsed() > self.refetch.delay
    }

    /// It does not wait for the compiler.
    pub async fn summary(&self) -> Summary {
        if let Some(Ok(code)) = self.current.code_if_ready() {
            return code.summary();
        }
        if let Some(stateful) = &self.stateful {
            return stateful.summary.clone();
        }
        if let Some(pin) = self.file.version.pin() {
            return summary_of(pin);
        }
        let path = self.file.path.clone();
        let read = move || Summary::read(&path).unwrap_or_default();
        self.summary.get_or_init(async || tokio::task::spawn_blocking(read).await.unwrap_or_default()).await.clone()
    }

    /// The earlier versions that may be served in its place, newest first.
    pub fn fallbacks(&self) -> Vec<Arc<CodeVersion>> {
        self.fallbacks.lock().clone()
    }

    pub fn forget_fallbacks(&self) {
        self.fallbacks.lock().clear();
    }
}

fn code_version(file: &File, load: BoxFuture<'static, anyhow::Result<Arc<Code>>>) -> Arc<CodeVersion> {
    // It is spawned, so that it goes on even if the request that first wanted it is cancelled.
    let load = async move { tokio::spawn(load).await? };
    let code = load.map(|loaded| loaded.map_err(|error| format!("{error:#}"))).boxed();
    CodeVersion::new(file.version.clone(), code)
}

fn summary_of(pin: &Pin) -> Summary {
    Summary {
        manifest: Some(pin.manifest.clone()),
        has_introduction: pin.instructions.is_some(),
        has_skills: !pin.skills.is_empty(),
    }
}

fn expected_tools(pin: &Pin) -> Option<Definitions> {
    if pin.source.pins_tools() { Some(pin.tools.clone()) } else { None }
}

/// Tells the store of fetched plugins that this config needs the file.
async fn hold_in_store(config_source: ConfigSource, pin: Arc<Pin>) {
    let sweep = move || config_source.sweep_store(SweepCause::Serving(&pin.name, &pin.digest));
    // It fails only while the host stops, and the next start sweeps again.
    let _ = tokio::task::spawn_blocking(sweep).await;
}

async fn load_local(
    sandbox: Arc<Sandbox>,
    path: PathBuf,
    previous: Option<Arc<CodeVersion>>,
    preparation: Arc<Preparation>,
) -> anyhow::Result<Arc<Code>> {
    let begin = move |declared: Option<&[u8]>| {
        let declared = declared.filter(|json| json.len() <= MAX_DECLARED_TOOLS);
        preparation.begin(declared.and_then(|json| serde_json::from_slice(json).ok()));
    };
    let code = KnownFile::load(&sandbox, path, begin).await?;
    if code.may_be_cut_short()
        && let Some(previous) = previous
        && let Ok(previous) = previous.code().await
        && code.lacks_an_export_of(&previous)
    {
        anyhow::bail!(
            "it seems to be cut short, since it ends abruptly and lacks exports that its last version had; \
             if it is whole, restart Toolbay"
        );
    }
    Ok(code)
}

async fn load_stored(
    sandbox: &Arc<Sandbox>,
    component: StoredComponent,
    before_compiling: impl FnOnce(Option<&[u8]>) + Send + 'static,
) -> anyhow::Result<Arc<Code>> {
    let code = KnownFile::load(sandbox, component.file, before_compiling).await?;
    anyhow::ensure!(code.digest == component.digest.hex(), "its file is not what is pinned");
    Ok(code)
}

async fn load_earlier_build(sandbox: Arc<Sandbox>, build: StoredComponent) -> anyhow::Result<Arc<Code>> {
    build.mark_as_needed();
    load_stored(&sandbox, build, |_| {}).await
}

async fn load_pinned(
    sandbox: Arc<Sandbox>,
    config_source: ConfigSource,
    pin: Arc<Pin>,
    stored: Option<StoredComponent>,
    preparation: Arc<Preparation>,
) -> anyhow::Result<Arc<Code>> {
    hold_in_store(config_source.clone(), pin.clone()).await;
    let load = async |component: StoredComponent| {
        let recorded = pin.clone();
        let preparation = preparation.clone();
        let begin = move |_: Option<&[u8]>| preparation.begin(expected_tools(&recorded));
        load_stored(&sandbox, component, begin).await
    };
    if let Some(stored) = stored
        && let Ok(code) = load(stored).await
    {
        return Ok(code);
    }
    preparation.begin(expected_tools(&pin));
    let own_sandbox = sandbox.clone();
    let machine = config_source.machine(Box::new(move || Ok(own_sandbox.clone())));
    load(pin.restore(&machine, &Unwatched).await?).await
}
