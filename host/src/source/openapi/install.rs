//! From an `openapi:` source, or from its pinned documents, to a component in the store.

use super::location::DocumentLocation;
use super::pinned_api::{PinnedApi, PinnedDocument};
use super::reader::{DocumentReader, MAX_SIZE, Referred};
use super::report::{Answer, ApiReport, recordable_address};
use crate::source::digest::Digest;
use crate::source::machine::Machine;
use crate::source::progress::DownloadProgress;
use crate::source::runtime::{Builds, CompilingPacker, Packer, Runtime, RuntimeKind};
use crate::source::store::StoredComponent;
use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tokio::task::spawn_blocking;

const MAX_FILES: usize = 5000;
/// Each round follows the references of the files that the last one brought.
const MAX_ROUNDS: usize = 32;
const AT_ONCE: usize = 8;
const SHOWN_REASONS: usize = 5;

/// The documents that the runtime has been given.
struct Packing {
    packer: Packer,
    /// Each as `pack` takes it, with those that are unavailable.
    listed: Vec<Value>,
    documents: Vec<(PinnedDocument, Vec<u8>)>,
    /// Why each of those that are unavailable is.
    unread_files: BTreeMap<String, String>,
}

/// Reads what the source holds now, and builds that.
pub async fn fetch(
    location: &DocumentLocation,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<(ApiReport, StoredComponent)> {
    let runtime = Runtime::read(RuntimeKind::Openapi, machine).await?;
    let compiling = CompilingPacker::start(&runtime, machine)?;
    let (reader, root) = DocumentReader::open(location, machine, progress).await?;
    let mut packing = Packing::new(compiling.ready(progress).await?);
    packing.add(reader.root_url.to_string(), Referred::Found(root)).await?;
    progress.set_step("Reading the document");
    let answer = packing.run(Some(&reader)).await?;

    let manifest = answer.manifest();
    let documents = packing.documents.iter().map(|(document, _)| document.clone()).collect();
    let report = answer.into_report(documents, packing.unread_files.clone());
    check_has_operations(&report)?;
    let builds = Builds::of(&machine.store, &report.api.digest());
    let component = runtime.build(packing.finish(&builds).await?, manifest, &builds).await?;
    Ok((report, component))
}

/// Builds pinned documents with this release's runtime, unless that has been done. Those that the store lacks are
/// read from the source again, and must not have changed.
pub async fn rebuild(
    plugin: &str,
    location: &DocumentLocation,
    api: &PinnedApi,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<StoredComponent> {
    let builds = Builds::of(&machine.store, &api.digest());
    let runtime = Runtime::read(RuntimeKind::Openapi, machine).await?;
    if let Some(component) = builds.find_intact(Some(&runtime.digest)).await? {
        return Ok(component);
    }
    tracing::info!(plugin, "building what is pinned");
    let compiling = CompilingPacker::start(&runtime, machine)?;
    let mut contents = stored_documents(api, &builds).await?;
    if contents.iter().any(Option::is_none) {
        let advice = format!(
            "copy {} from a machine that has it, or review the change with `toolbay update {plugin}`",
            builds.folder().display()
        );
        read_missing(location, api, &mut contents, &advice, machine, progress).await?;
    }

    let mut packing = Packing::new(compiling.ready(progress).await?);
    for (document, bytes) in api.documents.iter().zip(contents.into_iter().flatten()) {
        packing.add(document.url.clone(), Referred::Found(bytes)).await?;
    }
    let manifest = packing.run(None).await?.manifest();
    runtime.build(packing.finish(&builds).await?, manifest, &builds).await
}

fn file_name_in_store(document: &PinnedDocument) -> String {
    format!("{}.document", document.digest.hex())
}

/// The contents of each document, if the store has them undamaged.
async fn stored_documents(api: &PinnedApi, builds: &Builds) -> anyhow::Result<Vec<Option<Vec<u8>>>> {
    let documents = api.documents.clone();
    let folder = builds.folder().to_owned();
    let read = move |document: &PinnedDocument| {
        let bytes = std::fs::read(folder.join(file_name_in_store(document))).ok()?;
        document.digest.check(&bytes).ok()?;
        Some(bytes)
    };
    Ok(spawn_blocking(move || documents.iter().map(read).collect()).await?)
}

/// Fills each gap in `contents` from the source.
async fn read_missing(
    location: &DocumentLocation,
    api: &PinnedApi,
    contents: &mut [Option<Vec<u8>>],
    advice: &str,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<()> {
    let (reader, mut root) = DocumentReader::open(location, machine, progress).await?;
    for (index, (document, content)) in api.documents.iter().zip(contents).enumerate() {
        if content.is_some() {
            continue;
        }
        let which = if index == 0 { "it" } else { &document.url };
        let referred =
            if index == 0 { Referred::Found(std::mem::take(&mut root)) } else { reader.follow(&document.url).await? };
        let bytes = match referred {
            Referred::Found(bytes) => bytes,
            Referred::Unavailable(why) => bail!("{which} cannot be read any more ({why}); {advice}"),
        };
        document.digest.check(&bytes).with_context(|| format!("{which} has changed since it was pinned; {advice}"))?;
        *content = Some(bytes);
    }
    Ok(())
}

fn check_has_operations(report: &ApiReport) -> anyhow::Result<()> {
    if !report.api.operations.is_empty() {
        return Ok(());
    }
    let mut message = "it has no operation that can be served".to_owned();
    for left_out in report.left_out.iter().take(SHOWN_REASONS) {
        message += &format!("\n  {}: {}", left_out.operation, left_out.reason);
    }
    for (url, why) in report.unread_files.iter().take(SHOWN_REASONS) {
        message += &format!("\n  {url} was not read: {why}");
    }
    bail!(message)
}

impl Packing {
    fn new(packer: Packer) -> Self {
        Self { packer, listed: Vec::new(), documents: Vec::new(), unread_files: BTreeMap::new() }
    }

    async fn add(&mut self, url: String, referred: Referred) -> anyhow::Result<()> {
        let bytes = match referred {
            Referred::Found(bytes) => bytes,
            Referred::Unavailable(why) => {
                self.listed.push(json!({"url": url, "error": why}));
                self.unread_files.insert(recordable_address(&url).unwrap_or(url), why);
                return Ok(());
            }
        };
        let size = bytes.len() + self.documents.iter().map(|(_, earlier)| earlier.len()).sum::<usize>();
        ensure!(size as u64 <= MAX_SIZE, "its files are larger than the limit of {}", bytesize::ByteSize(MAX_SIZE));

        let file_name = self.listed.len().to_string();
        self.listed.push(json!({"url": url, "file": Packer::path_in_sandbox(&file_name)}));
        let file = self.packer.folder.join(file_name);
        let write = move || {
            // The runtime has had this folder, so nothing that is there already is written through.
            let mut new_file = std::fs::File::create_new(file)?;
            std::io::Write::write_all(&mut new_file, &bytes)?;
            anyhow::Ok((PinnedDocument { url, digest: Digest::of(&bytes) }, bytes))
        };
        self.documents.push(spawn_blocking(write).await?.context("cannot write to the temporary folder")?);
        Ok(())
    }

    /// Calls `pack` until it needs no more. Without a reader, it gets no other document than it has.
    async fn run(&mut self, reader: Option<&DocumentReader>) -> anyhow::Result<Answer> {
        for _ in 0..MAX_ROUNDS {
            let text = self.packer.pack(json!({"documents": self.listed})).await?;
            let answer: Answer = serde_json::from_str(&text).context("the runtime's answer is not valid")?;
            if answer.needs.is_empty() {
                return Ok(answer);
            }
            ensure!(self.listed.len() + answer.needs.len() <= MAX_FILES, "it refers to more than {MAX_FILES} files");
            let mut jobs = Vec::new();
            for url in answer.needs {
                jobs.push(follow(reader, url));
            }
            let mut followed = stream::iter(jobs).buffered(AT_ONCE);
            while let Some(outcome) = followed.next().await {
                let (url, referred) = outcome?;
                self.add(url, referred).await?;
            }
        }
        bail!("its files refer to each other more than {MAX_ROUNDS} deep")
    }

    /// Keeps the documents, so that a later release can read them with no network, and gives the attachment.
    async fn finish(self, builds: &Builds) -> anyhow::Result<Vec<u8>> {
        let attachment = self.packer.into_attachment().await?;
        let builds = builds.clone();
        let documents = self.documents;
        let keep = move || {
            documents.iter().try_for_each(|(document, bytes)| builds.put_file(&file_name_in_store(document), bytes))
        };
        spawn_blocking(keep).await??;
        Ok(attachment)
    }
}

async fn follow(reader: Option<&DocumentReader>, url: String) -> anyhow::Result<(String, Referred)> {
    let referred = match reader {
        Some(reader) => reader.follow(&url).await?,
        None => Referred::Unavailable("it is not among the pinned files".into()),
    };
    Ok((url, referred))
}
