//! Runs a runtime's `pack` tool in the sandbox, where it turns a plugin's input into its attachment.

use super::installed::{Runtime, describe_damage};
use crate::source::digest::Digest;
use crate::source::machine::Machine;
use crate::source::progress::DownloadProgress;
use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::task::AbortOnDropHandle;
use toolbay_sandbox::contract::{Content, Stop};
use toolbay_sandbox::folders::{Folder, Template};
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::storage::NoBackend;
use toolbay_sandbox::{Binding, Caller, Code, DEFAULT_TENANT, Grants, Limits, MAX_COMPONENT};
use toolbay_sandbox::{Operation, Output, Remedy, Sandbox, TenantShare, Terms, private};

const LIMITS: Limits = Limits { memory: 2 << 30, output: 32 << 20, handles: 4096, temporary: 0 };
const TIMEOUT: Duration = Duration::from_secs(600);
/// Where the runtime sees its one folder.
const WORK: &str = "/work";
/// The name of the file that it writes there.
const OUTPUT: &str = "packed";

/// After an upgrade every plugin is built again, and each build may take much memory.
static BUILDS_AT_ONCE: Semaphore = Semaphore::const_new(2);

/// A runtime that compiles while the plugin's input is being fetched.
pub struct CompilingPacker {
    name: &'static str,
    digest: Digest,
    sandbox: Arc<Sandbox>,
    code: AbortOnDropHandle<anyhow::Result<Arc<Code>>>,
}

/// A runtime with one temporary folder, and nothing else.
pub struct Packer {
    binding: Arc<Binding>,
    pub code: Arc<Code>,
    /// Where the host puts the input.
    pub folder: PathBuf,
    _temporary: TempDir,
    _turn: SemaphorePermit<'static>,
}

struct NoClient;

impl Caller for NoClient {}

impl CompilingPacker {
    pub fn start(runtime: &Runtime, machine: &Machine) -> anyhow::Result<Self> {
        let sandbox = (machine.sandbox)()?;
        let compiler = sandbox.clone();
        let file = runtime.file.clone();
        let damage = describe_damage(&file);
        let code = tokio::spawn(async move { compiler.load(file, |_| {}).await.context(damage) });
        let code = AbortOnDropHandle::new(code);
        Ok(Self { name: runtime.kind.name(), digest: runtime.digest.clone(), sandbox, code })
    }

    pub async fn ready(self, progress: &dyn DownloadProgress) -> anyhow::Result<Packer> {
        progress.set_step("Compiling the runtime");
        let code = self.code.await??;
        ensure!(code.digest == self.digest.hex(), "the runtime was replaced meanwhile; try again");
        let turn = BUILDS_AT_ONCE.acquire().await?;
        let temporary = private::temporary_folder()?;
        let folder = dunce::canonicalize(temporary.path())?;
        let binding = Binding::for_one_call(self.sandbox, code.clone(), terms(self.name, &folder)?);
        Ok(Packer { binding, code, folder, _temporary: temporary, _turn: turn })
    }
}

impl Packer {
    /// The path at which the runtime sees the file of this name in [`folder`](Self::folder).
    pub fn path_in_sandbox(file_name: &str) -> String {
        format!("{WORK}/{file_name}")
    }

    /// Calls the tool with these arguments and an `output`, and gives its text.
    pub async fn pack(&self, mut arguments: Value) -> anyhow::Result<String> {
        arguments["output"] = Self::path_in_sandbox(OUTPUT).into();
        let operation = Operation::CallTool { name: "pack".into(), arguments: arguments.to_string() };
        let outcome = self.binding.call(Arc::new(operation), Arc::new(NoClient), TIMEOUT).await;
        match outcome.returned.map_err(|fault| anyhow!("the runtime {fault}"))?.output {
            Output::Tool(output) if !output.is_error => Ok(text_of(&output.content)),
            Output::Tool(output) => bail!(text_of(&output.content)),
            Output::Stopped(Stop::Failed(cause) | Stop::InvalidArguments(cause)) => bail!(cause),
            _ => bail!("the runtime has no `pack` tool; install Toolbay again"),
        }
    }

    /// The file that the tool wrote.
    pub async fn into_attachment(self) -> anyhow::Result<Vec<u8>> {
        let written = self.folder.join(OUTPUT);
        let metadata = written.symlink_metadata().context("the runtime wrote nothing")?;
        ensure!(metadata.is_file() && metadata.len() <= MAX_COMPONENT, "it is larger than the limit of 256 MiB");
        Ok(tokio::fs::read(written).await?)
    }
}

fn terms(runtime_name: &str, work: &Path) -> anyhow::Result<Terms> {
    let path = Template::new(work.into()).map_err(|problem| anyhow!("{work:?}: {problem}"))?;
    let folder = Folder { path, at: Some(WORK.into()), write: true, shared: false };
    Ok(Terms {
        plugin: runtime_name.into(),
        share: Arc::new(TenantShare::new(DEFAULT_TENANT.into())),
        remedy: Arc::new(Remedy::Flags),
        limits: LIMITS,
        grants: Arc::new(Grants { folders: vec![folder], ..Grants::default() }),
        guard: Arc::default(),
        home: work.into(),
        dialer: Arc::new(Dialer::system()),
        storage: Arc::new(NoBackend),
        tokens: None,
    })
}

fn text_of(content: &[Content]) -> String {
    let mut lines = Vec::new();
    for block in content {
        if let Content::Text(text) = block {
            lines.push(text.as_str());
        }
    }
    lines.join("\n")
}
