//! Reads a document, and those of the files that it refers to which are its own.
//!
//! A document is untrusted, and what it refers to reaches the model. So a `$ref` may name only the document's origin,
//! or a JSON or YAML file in its folder that is not hidden.

use super::location::{DocumentLocation, advice_to_download, has_credential};
use crate::source::machine::Machine;
use crate::source::progress::{DownloadProgress, Unwatched};
use crate::source::web;
use anyhow::{Context, bail, ensure};
use reqwest::{Client, StatusCode};
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use tokio::task::spawn_blocking;
use url::Url;

/// The limit for one document, and for all of a plugin's together.
pub(super) const MAX_SIZE: u64 = 64 << 20;
const ENDINGS: [&str; 3] = ["json", "yaml", "yml"];
const BUNDLE: &str = "to use it, add what `npx @redocly/cli bundle DOCUMENT -o bundled.yaml` writes";

/// What came of following a `$ref`.
pub(super) enum Referred {
    Found(Vec<u8>),
    /// It is missing or out of bounds, for this reason. The API is served without it.
    Unavailable(String),
}

pub(super) struct DocumentReader {
    /// The root's address, against which the runtime resolves references.
    pub root_url: Url,
    scope: Scope,
}

enum Scope {
    /// The client follows a redirect only within the root's origin, or to the one that the root redirects to.
    Origin(Client),
    /// The root's real folder.
    Folder(PathBuf),
}

impl DocumentReader {
    /// It gives the root's contents too.
    pub async fn open(
        location: &DocumentLocation,
        machine: &Machine,
        progress: &dyn DownloadProgress,
    ) -> anyhow::Result<(Self, Vec<u8>)> {
        match location {
            DocumentLocation::Url(url) => Self::open_url(url, progress).await,
            DocumentLocation::Path(written) => {
                let file = machine.absolute(written);
                let root_url = portable_url(Path::new(written))?;
                spawn_blocking(move || Self::open_file(&file, root_url)).await?
            }
        }
    }

    async fn open_url(url: &Url, progress: &dyn DownloadProgress) -> anyhow::Result<(Self, Vec<u8>)> {
        let response = web::client(url, false)?.get(url.clone()).send().await.map_err(reqwest::Error::without_url)?;
        let status = response.status();
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            bail!("the server answered {status}. If the document needs a credential, {}", advice_to_download(url));
        }
        ensure!(status.is_success(), "the server answered {status}");
        let client = web::client_within(url, vec![url.origin(), response.url().origin()])?;
        let contents = web::read(response, MAX_SIZE, progress).await?;
        Ok((Self { root_url: url.clone(), scope: Scope::Origin(client) }, contents))
    }

    fn open_file(file: &Path, root_url: Url) -> anyhow::Result<(Self, Vec<u8>)> {
        ensure!(file.exists(), "there is no file {}; if you mean a URL, that begins with https://", file.display());
        let file = dunce::canonicalize(file)?;
        let contents = read_file(&file)?;
        let folder = file.parent().context("it is in no folder")?.to_owned();
        Ok((Self { root_url, scope: Scope::Folder(folder) }, contents))
    }

    /// It fails where another try might succeed, so that a passing fault pins no API with parts missing.
    pub async fn follow(&self, reference: &str) -> anyhow::Result<Referred> {
        let Ok(url) = Url::parse(reference) else { return Ok(Referred::Unavailable("it is no URL".into())) };
        match &self.scope {
            Scope::Origin(client) => self.download(client, url).await,
            Scope::Folder(folder) => {
                let folder = folder.clone();
                let root_url = self.root_url.clone();
                let read = spawn_blocking(move || read_file(&file_in_folder(&folder, &root_url, &url)?)).await?;
                Ok(read.map_or_else(|why| Referred::Unavailable(format!("{why:#}")), Referred::Found))
            }
        }
    }

    async fn download(&self, client: &Client, url: Url) -> anyhow::Result<Referred> {
        if url.origin() != self.root_url.origin() {
            return Ok(Referred::Unavailable(format!("it is not on the document's own origin; {BUNDLE}")));
        }
        if has_credential(&url) {
            return Ok(Referred::Unavailable(format!("its URL holds a login or a key; {BUNDLE}")));
        }
        let failure = format!("cannot download {url}, which it refers to");
        let response = client.get(url).send().await.map_err(reqwest::Error::without_url).context(failure.clone())?;
        let status = response.status();
        if status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) {
            bail!("{failure}: the server answered {status}");
        }
        if status.is_redirection() {
            return Ok(Referred::Unavailable(format!("it redirects off the document's own origin; {BUNDLE}")));
        }
        if !status.is_success() {
            return Ok(Referred::Unavailable(format!("the server answered {status}")));
        }
        let contents = web::read(response, MAX_SIZE, &Unwatched).await.context(failure)?;
        Ok(Referred::Found(contents))
    }
}

/// `~/work/v1/api.yaml` is `file:///v1/api.yaml`. The folder's name stays, since some documents refer to `../v1/x`.
fn portable_url(written: &Path) -> anyhow::Result<Url> {
    let folder = written.parent().and_then(Path::file_name).and_then(OsStr::to_str).unwrap_or("folder");
    let name = written.file_name().and_then(OsStr::to_str).context("it names no file")?;
    let mut url = Url::parse("file:///")?;
    url.path_segments_mut().ok().context("a file's URL has a path")?.pop_if_empty().extend([folder, name]);
    Ok(url)
}

/// The real path of the file that `url` stands for, if a document in `folder` may refer to it.
fn file_in_folder(folder: &Path, root_url: &Url, url: &Url) -> anyhow::Result<PathBuf> {
    let outside = format!("it is outside the document's folder; {BUNDLE}");
    let folder_url = root_url.join(".")?;
    let encoded = url.as_str().strip_prefix(folder_url.as_str()).context(outside.clone())?;
    let relative = PathBuf::from(&*percent_encoding::percent_decode_str(encoded).decode_utf8()?);
    // This comes first, so that a document cannot learn which other files exist.
    check_is_document(&relative)?;
    ensure!(relative.is_relative(), outside);
    let file = dunce::canonicalize(folder.join(relative)).ok().context("there is no such file")?;
    check_is_document(file.strip_prefix(folder).ok().context(outside)?)?;
    Ok(file)
}

fn check_is_document(relative: &Path) -> anyhow::Result<()> {
    let is_hidden = relative.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    ensure!(!is_hidden, "it is a hidden file, or in a hidden folder; {BUNDLE}");
    let ending = relative.extension().unwrap_or_default();
    ensure!(
        ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)),
        "its name ends in none of .json, .yaml and .yml"
    );
    Ok(())
}

fn read_file(file: &Path) -> anyhow::Result<Vec<u8>> {
    let metadata = file.metadata()?;
    // Opening a FIFO would never end.
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_SIZE, "it is larger than the limit of {}", bytesize::ByteSize(MAX_SIZE));
    let mut contents = Vec::new();
    std::fs::File::open(file)?.take(MAX_SIZE).read_to_end(&mut contents)?;
    Ok(contents)
}
