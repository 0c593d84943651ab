//! One version of one plugin file, compiled at most once and shared by all tenants.

use super::Services;
use super::scan::{File, Version};
use crate::config::ConfigSource;
use crate::source::Pin;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, ready};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolbay_sandbox::{Code, Manifest, Sandbox};

const FETCH_AGAIN: Duration = Duration::from_secs(5);

type Once<T> = Shared<BoxFuture<'static, T>>;

pub struct Slot {
    pub name: String,
    pub file: File,
    code: Once<Result<Arc<Code>, String>>,
    manifest: Once<Option<Manifest>>,
    /// Until it has listed its tools: the last version that compiled, and then the last that worked.
    stand_ins: Mutex<Vec<Earlier>>,
    made: Instant,
    /// How often this same version has failed before.
    tries: u32,
}

#[derive(Clone)]
pub struct Earlier {
    /// At a start, it may still be compiling.
    pub code: Once<Result<Arc<Code>, String>>,
    pub version: Version,
}

impl Slot {
    pub(super) fn new(services: &Services, name: String, file: File, replaces: Option<&Arc<Self>>) -> Arc<Self> {
        let (sandbox, path) = (services.sandbox.clone(), file.path.clone());
        let (load, manifest) = match &file.version {
            Version::Pinned(pin) => (
                load_pinned(sandbox, services.origin.clone(), pin.clone()).boxed(),
                ready(Some(pin.manifest.clone())).boxed(),
            ),
            Version::Local(_) => {
                let file = path.clone();
                let read = move || Manifest::read(&toolbay_sandbox::read_component(&file).ok()?).ok()?;
                (
                    async move { sandbox.load(path).await }.boxed(),
                    async { tokio::task::spawn_blocking(read).await.ok()? }.boxed(),
                )
            }
        };
        // Spawned, so that it goes on even if the request that first wanted it is cancelled.
        let load = async move { tokio::spawn(load).await? };
        let earlier = replaces.filter(|old| file.follows(&old.file)).map_or(Vec::new(), |old| old.bequest());
        let tries = replaces.filter(|old| old.file == file).map_or(0, |old| old.tries + 1);
        Arc::new(Self {
            name,
            file,
            code: load.map(|loaded| loaded.map_err(|error| format!("{error:#}"))).boxed().shared(),
            manifest: manifest.shared(),
            made: Instant::now(),
            tries,
            stand_ins: Mutex::new(earlier),
        })
    }

    pub async fn code(&self) -> Result<Arc<Code>, String> {
        self.code.clone().await
    }

    pub fn is_loaded(&self) -> bool {
        self.code.peek().is_some()
    }

    /// Whether a fetch failed long enough ago to be worth another try.
    pub fn is_due(&self) -> bool {
        let is_unfetched = matches!((&self.file.version, self.code.peek()), (Version::Pinned(_), Some(Err(_))));
        is_unfetched && self.made.elapsed() > FETCH_AGAIN * 2u32.pow(self.tries.min(7))
    }

    /// Does not wait for the compiler.
    pub async fn manifest(&self) -> Option<Manifest> {
        match self.code.peek() {
            Some(Ok(code)) => code.manifest.clone(),
            _ => self.manifest.clone().await,
        }
    }

    pub fn stand_ins(&self) -> Vec<Earlier> {
        self.stand_ins.lock().clone()
    }

    /// What may stand in for the next version. A tenant's plugin lists only when it is used, so this one may be
    /// good without being proven.
    fn bequest(&self) -> Vec<Earlier> {
        let mut earlier = self.stand_ins();
        if let Some(Err(_)) = self.code.peek() {
            return earlier;
        }
        let own = Earlier { code: self.code.clone(), version: self.file.version.clone() };
        [own].into_iter().chain(earlier.pop()).collect()
    }

    pub fn prove(&self) {
        self.stand_ins.lock().clear();
    }
}

async fn load_pinned(sandbox: Arc<Sandbox>, origin: ConfigSource, pin: Arc<Pin>) -> anyhow::Result<Arc<Code>> {
    let store = origin.user_folders.store();
    // A store that cannot be written to is never swept either.
    let _ = store.enrol(&origin.lock_file());
    let load = async || {
        let code = sandbox.load(store.path(&pin.digest)).await?;
        anyhow::ensure!(code.digest == pin.digest.hex(), "its file is not what is pinned");
        Ok(code)
    };
    if let Ok(code) = load().await {
        return Ok(code);
    }
    pin.restore(&store, &crate::source::Unwatched).await?;
    load().await
}
