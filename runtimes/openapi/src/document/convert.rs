//! Reads a whole document, and writes its archive.

use super::empty_endings::limit_empty_endings;
use super::names::{Naming, tool_names};
use super::operations::{OperationReader, own_servers};
use super::paths::{Entry, LeftOut, find_operations};
use super::references::Document;
use super::schemes::read_schemes;
use super::security::Security;
use super::servers::{Server, api_servers};
use super::text::{counted, digest, one_line, prose};
use super::version::Version;
use crate::api::{API_KEY, Api};
use crate::archive::ArchiveWriter;
use crate::operation::{Documentation, HEADINGS_KEY, Heading, Operation, documentation_key, operation_key};
use indexmap::IndexSet;
use serde::Serialize;

const TITLE_BYTES: usize = 200;
const DESCRIPTION_BYTES: usize = 1000;
const FINGERPRINT_DIGITS: usize = 16;
const MAX_SCHEMA_BYTES: usize = 16 << 10;
const MIN_SCHEMA_BYTES: usize = 1 << 10;
/// The input schemas together get this much room, and as much again as the document takes.
const SCHEMA_BYTES_OF_ANY_DOCUMENT: usize = 24 << 20;
const REASONS_SHOWN: usize = 3;
const TOO_MUCH_WORK: &str = "repeats so much of itself through `$ref` that it cannot be read in proportion to its \
                             size. Add a document with a part of its operations";

/// What the host is told of an archive.
#[derive(Serialize)]
pub struct Report {
    api: Api,
    operations: Vec<Served>,
    left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
struct Served {
    name: String,
    method: String,
    path: String,
    summary: String,
    server: Option<String>,
    security: Vec<Vec<String>>,
    fingerprint: String,
}

/// `size` is that of all its files. The error continues "the document ...".
pub fn convert(document: &Document, size: usize) -> Result<(Report, Vec<u8>), String> {
    let mut left_out = Vec::new();
    let entries = find_operations(document, &mut left_out)?;
    let servers = servers_of(document, &entries);
    let (schemes, unusable_schemes) = read_schemes(document, servers[0].address().as_deref());
    let schema_room = SCHEMA_BYTES_OF_ANY_DOCUMENT + size;
    let mut reader = OperationReader {
        document,
        security: Security::new(schemes),
        default_server: &servers[0],
        max_schema_bytes: room_for_each_schema(schema_room, entries.len()),
    };
    let mut archive = ArchiveWriter::default();
    let mut archive_bytes = 0;
    let mut operations = Vec::new();
    let mut served = Vec::new();
    for (entry, name) in entries.iter().zip(names_of(document, &entries)) {
        match reader.read(entry, name) {
            Ok((mut operation, documentation)) => {
                limit_empty_endings(document, &mut operation, &entries);
                let (listed, bytes) = add_operation(&mut archive, &operation, &documentation);
                archive_bytes += bytes;
                served.push(listed);
                operations.push((operation, documentation));
            }
            Err(reason) => left_out.push(LeftOut::operation(&entry.method, entry.path, reason)),
        }
        if document.allowance.is_used_up() || archive_bytes > 2 * schema_room {
            return Err(TOO_MUCH_WORK.into());
        }
    }
    if document.allowance.is_used_up() {
        return Err(TOO_MUCH_WORK.into());
    }
    if operations.is_empty() {
        return Err(describe_emptiness(&left_out));
    }
    left_out.extend(describe_broken_references(document));
    for (name, reason) in unusable_schemes {
        left_out.push(LeftOut { operation: format!("the security scheme {name}"), reason });
    }

    let info = &document.root["info"];
    let addresses: IndexSet<String> = servers.iter().filter_map(Server::address).collect();
    let api = Api {
        title: one_line(&prose(&info["title"], TITLE_BYTES)),
        version: one_line(&prose(&info["version"], TITLE_BYTES)),
        description: prose(&info["description"], DESCRIPTION_BYTES),
        // If the default's host is unknown, another server, such as a sandbox, must not take its place unasked.
        servers: if servers[0].origin.is_some() { addresses.into_iter().collect() } else { Vec::new() },
        base_path: servers[0].path.clone(),
        schemes: reader.security.into_schemes(),
    };
    let headings: Vec<&Heading> = operations.iter().map(|(operation, _)| &operation.heading).collect();
    archive.put(API_KEY, &api);
    archive.put(HEADINGS_KEY, &headings);
    crate::search::add_index(&mut archive, &operations);
    Ok((Report { api, operations: served, left_out }, archive.finish()))
}

/// A document that gives a server for each operation, and none for the API, has the first operation's.
fn servers_of(document: &Document, entries: &[Entry]) -> Vec<Server> {
    let names_none = document.version != Version::Swagger2 && document.root["servers"][0].is_null();
    if names_none
        && let Some(first) = entries.first()
        && entries.iter().all(|entry| !own_servers(document, entry).is_empty())
    {
        let servers = own_servers(document, first);
        if !servers.is_empty() {
            return servers;
        }
    }
    api_servers(document)
}

fn names_of(document: &Document, entries: &[Entry]) -> Vec<String> {
    let namings = entries.iter().map(|entry| Naming {
        id: document.allowance.text(&entry.operation["operationId"]).unwrap_or_default(),
        method: &entry.method,
        path: entry.path,
    });
    tool_names(&namings.collect::<Vec<_>>())
}

/// It is a power of two, so that it seldom changes as a document grows.
fn room_for_each_schema(room: usize, operations: usize) -> usize {
    1 << (room / operations.max(1)).clamp(MIN_SCHEMA_BYTES, MAX_SCHEMA_BYTES).ilog2()
}

/// Also returns how many bytes its records take.
fn add_operation(archive: &mut ArchiveWriter, operation: &Operation, documentation: &Documentation) -> (Served, usize) {
    let Heading { name, method, path, summary, .. } = operation.heading.clone();
    let operation_record = serde_json::to_vec(operation).expect("an operation is JSON");
    let documentation_record = serde_json::to_vec(documentation).expect("its documentation is JSON");
    let both = [operation_record.as_slice(), &documentation_record].concat();
    archive.put_bytes(&operation_key(&name), operation_record);
    archive.put_bytes(&documentation_key(&name), documentation_record);
    let served = Served {
        name,
        method,
        path,
        summary,
        server: operation.server.clone(),
        security: operation.security.clone(),
        fingerprint: digest(&both, FINGERPRINT_DIGITS),
    };
    (served, both.len())
}

fn describe_broken_references(document: &Document) -> Option<LeftOut> {
    let problems = document.problems();
    if problems.is_empty() {
        return None;
    }
    let mut reason = problems[..problems.len().min(REASONS_SHOWN)].join("; ");
    let has_definitions = document.root.get("components").is_some() || document.root.get("definitions").is_some();
    if !has_definitions && (reason.contains("no #/components") || reason.contains("no #/definitions")) {
        reason += ". It defines nothing at all, so it may have been cut short";
    }
    Some(LeftOut { operation: counted(problems.len(), "broken reference"), reason })
}

fn describe_emptiness(left_out: &[LeftOut]) -> String {
    if left_out.is_empty() {
        return "has no operations under `paths`. If other documents refer to it, add one of those".into();
    }
    let reasons = left_out.iter().take(REASONS_SHOWN).map(|it| format!("{}: {}", it.operation, it.reason));
    format!("has no operation that can be served. Left out: {}", reasons.collect::<Vec<_>>().join("; "))
}
