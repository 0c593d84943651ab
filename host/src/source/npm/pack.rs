//! Has the runtime's `pack` tool join a set of packages into one file, in the sandbox, and makes a component of that.

use super::packages::PackageSet;
use super::tarballs::{Tarball, is_gzip};
use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use toolbay_sandbox::contract::{Content, Stop};
use toolbay_sandbox::folders::{Folder, Template};
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::storage::NoBackend;
use toolbay_sandbox::{Binding, Caller, Code, DEFAULT_TENANT, Grants, Limits, MAX_COMPONENT, Manifest};
use toolbay_sandbox::{Operation, Output, Remedy, Sandbox, TenantShare, Terms, append_attachment, private};

const LIMITS: Limits = Limits { memory: 1 << 30, output: 8 << 20, handles: 4096 };
const TIMEOUT: Duration = Duration::from_secs(600);
/// Where the runtime sees its one folder.
const WORK: &str = "/work";
/// The name of the file that it writes there, and of the attachment that the file becomes.
const PACKAGE: &str = "package";

/// After an upgrade every plugin is built again, and each build may take much memory.
static BUILDS_AT_ONCE: Semaphore = Semaphore::const_new(2);

struct NoClient;

impl Caller for NoClient {}

/// `tarballs` has one for each package. It gives the file that the runtime wrote.
pub(super) async fn pack(
    sandbox: Arc<Sandbox>,
    runtime: Arc<Code>,
    packages: &PackageSet,
    tarballs: Vec<Tarball>,
) -> anyhow::Result<Vec<u8>> {
    let _turn = BUILDS_AT_ONCE.acquire().await?;
    let temporary = private::temporary_folder()?;
    let work = dunce::canonicalize(temporary.path())?;
    let work_folder = work.clone();
    spawn_blocking(move || copy_tarballs(&tarballs, &work_folder)).await??;

    let mut listed = Vec::<Value>::new();
    for (index, package) in packages.packages.iter().enumerate() {
        listed.push(json!({"path": package.path, "tarball": format!("{WORK}/{index}.tgz")}));
    }
    let arguments = json!({"program": packages.program, "packages": listed, "output": format!("{WORK}/{PACKAGE}")});
    let operation = Operation::CallTool { name: "pack".into(), arguments: arguments.to_string() };
    let binding = Binding::new(sandbox, runtime, terms(&work)?);
    let outcome = binding.call(Arc::new(operation), Arc::new(NoClient), TIMEOUT).await;
    match outcome.returned.map_err(|fault| anyhow!("the runtime {fault}"))?.output {
        Output::Tool(output) if !output.is_error => {}
        Output::Tool(output) => bail!(text_of(&output.content)),
        Output::Stopped(Stop::Failed(cause) | Stop::InvalidArguments(cause)) => bail!(cause),
        _ => bail!("the runtime has no `pack` tool; install Toolbay again"),
    }

    let written = work.join(PACKAGE);
    let metadata = written.symlink_metadata().context("the runtime wrote nothing")?;
    ensure!(metadata.is_file() && metadata.len() <= MAX_COMPONENT, "it is larger than the limit of 256 MiB");
    Ok(tokio::fs::read(written).await?)
}

/// The plugin: the runtime, then what `pack` gave, and then the manifest.
pub(super) fn assemble(mut runtime: Vec<u8>, packed: &[u8], manifest: &Manifest) -> anyhow::Result<Vec<u8>> {
    append_attachment(&mut runtime, PACKAGE, packed);
    manifest.append_to(&mut runtime)?;
    ensure!(runtime.len() as u64 <= MAX_COMPONENT, "it is larger than the limit of 256 MiB");
    Ok(runtime)
}

/// They are copied and not linked, since the runtime may write to its folder. It takes only gzip.
fn copy_tarballs(tarballs: &[Tarball], work: &Path) -> anyhow::Result<()> {
    for (index, tarball) in tarballs.iter().enumerate() {
        let mut bytes = std::fs::read(&tarball.file)?;
        if !is_gzip(&bytes) {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
            encoder.write_all(&bytes)?;
            bytes = encoder.finish()?;
        }
        std::fs::write(work.join(format!("{index}.tgz")), bytes).context("cannot write to the temporary folder")?;
    }
    Ok(())
}

fn terms(work: &Path) -> anyhow::Result<Terms> {
    let path = Template::new(work.into()).map_err(|problem| anyhow!("{work:?}: {problem}"))?;
    let folder = Folder { path, at: Some(WORK.into()), write: true, shared: false };
    Ok(Terms {
        plugin: "node".into(),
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
