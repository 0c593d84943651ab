//! The one tool of the bare runtime, which makes an archive of a document's files.

use super::allowance::Allowance;
use super::convert::convert;
use super::parse::parse;
use super::references::{Document, File};
use super::version::version_of;
use serde::Deserialize;
use serde_json::json;
use std::path::PathBuf;
use toolbay_sdk::{Error, Result};
use url::Url;

/// The limit on all the files of a document together.
const MAX_MEBIBYTES: u64 = 64;

#[derive(Deserialize)]
struct Arguments {
    /// The first is the root.
    documents: Vec<Fetched>,
    output: PathBuf,
}

#[derive(Deserialize)]
struct Fetched {
    url: String,
    file: Option<PathBuf>,
    /// Why the host has no file for it.
    #[serde(default)]
    error: String,
}

/// Returns JSON: the addresses of the files that it still `needs`, or a report on the archive that it has written.
pub fn pack(arguments: &str) -> Result<String> {
    let arguments: Arguments = serde_json::from_str(arguments).map_err(Error::invalid_arguments)?;
    let refuse = |problem: String| Error::new(format!("the document {problem}"));
    let size = total_size(&arguments.documents)?;
    let files = arguments.documents.iter().map(read_file).collect::<Result<Vec<File>>>()?;
    let (first, others) = files.split_first().ok_or_else(|| Error::invalid_arguments("`documents` is empty"))?;
    let root = first.content.as_ref().map_err(Error::new)?;
    let version = version_of(root).map_err(refuse)?;

    let document = Document::new(&first.url, root, others, version, Allowance::for_document(size));
    let converted = convert(&document, size);
    let needs = document.missing_files();
    if !needs.is_empty() && !document.allowance.is_used_up() {
        return Ok(json!({"needs": needs}).to_string());
    }
    let (report, archive) = converted.map_err(refuse)?;
    std::fs::write(&arguments.output, archive)?;
    Ok(serde_json::to_string(&report)?)
}

fn total_size(documents: &[Fetched]) -> Result<usize> {
    let mut size = 0;
    for file in documents.iter().filter_map(|fetched| fetched.file.as_ref()) {
        size += std::fs::metadata(file)?.len();
    }
    if size > MAX_MEBIBYTES << 20 {
        return Err(Error::new(format!(
            "the document is larger than {MAX_MEBIBYTES} MiB. Add a document with a part of its operations"
        )));
    }
    Ok(size as usize)
}

fn read_file(fetched: &Fetched) -> Result<File> {
    let url = Url::parse(&fetched.url).map_err(Error::invalid_arguments)?;
    let content = match &fetched.file {
        Some(file) => parse(&std::fs::read(file)?).map_err(|problem| format!("the document {problem}")),
        None => Err(fetched.error.clone()),
    };
    Ok(File { url, content })
}
