//! One version of one plugin file, compiled at most once and shared by all tenants.

use super::scan::File;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use std::sync::Arc;
use toolbay_sandbox::{Code, Manifest, Sandbox};

type Once<T> = Shared<BoxFuture<'static, T>>;

pub struct Slot {
    pub name: String,
    pub file: File,
    code: Once<Result<Arc<Code>, String>>,
    manifest: Once<Option<Manifest>>,
    standing: Mutex<Standing>,
}

enum Standing {
    /// It has yet to list its tools. Until it has, this earlier version may stand in for it.
    Unproven(Option<Arc<Slot>>),
    Proven,
}

impl Slot {
    pub fn new(sandbox: &Arc<Sandbox>, name: String, file: File, replaces: Option<&Arc<Self>>) -> Arc<Self> {
        let (sandbox, path) = (sandbox.clone(), file.path.clone());
        // Spawned, so that it goes on even if the request that first wanted it is cancelled.
        let load = async move { anyhow::Ok(Arc::new(tokio::spawn(async move { sandbox.load(path).await }).await??)) };
        let path = file.path.clone();
        let read = move || Manifest::read(&toolbay_sandbox::read_component(&path).ok()?).ok()?;
        let last_good = replaces.and_then(|old| match &*old.standing.lock() {
            Standing::Unproven(earlier) => earlier.clone(),
            Standing::Proven => Some(old.clone()),
        });
        Arc::new(Self {
            name,
            file,
            code: load.map(|loaded| loaded.map_err(|error| format!("{error:#}"))).boxed().shared(),
            manifest: async { tokio::task::spawn_blocking(read).await.ok()? }.boxed().shared(),
            standing: Mutex::new(Standing::Unproven(last_good)),
        })
    }

    pub async fn code(&self) -> Result<Arc<Code>, String> {
        self.code.clone().await
    }

    pub fn is_loaded(&self) -> bool {
        self.code.peek().is_some()
    }

    /// Does not wait for the compiler.
    pub async fn manifest(&self) -> Option<Manifest> {
        match self.code.peek() {
            Some(Ok(code)) => code.manifest.clone(),
            _ => self.manifest.clone().await,
        }
    }

    pub fn stand_in(&self) -> Option<Arc<Self>> {
        match &*self.standing.lock() {
            Standing::Unproven(earlier) => earlier.clone(),
            Standing::Proven => None,
        }
    }

    pub fn prove(&self) {
        *self.standing.lock() = Standing::Proven;
    }
}
