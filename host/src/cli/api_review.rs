//! Shows an API's operations, or how those, its hosts and its schemes have changed.

use super::review_text::{difference, visible};
use super::terminal::show;
use crate::source::openapi::{ApiReport, PinnedApi, PinnedOperation, SchemeKind};
use serde_json::{Value, json};
use std::io;

/// The most lines that one list takes.
const MAX_LINES: usize = 40;
const MAX_SUMMARY: usize = 100;

/// It shows nothing for a plugin that is not made of an OpenAPI document.
pub fn show_api(old: Option<&PinnedApi>, new: Option<&ApiReport>) -> io::Result<()> {
    let Some(report) = new else { return Ok(()) };
    let api = &*report.api;
    let describe = |name: &String, operation: &PinnedOperation| {
        let line = format!("{name}: {} {}", operation.method, operation.path);
        match report.summaries.get(name).filter(|summary| !summary.is_empty()) {
            Some(summary) => format!("{line} | {}", &summary[..summary.floor_char_boundary(MAX_SUMMARY)]),
            None => line,
        }
    };
    match old {
        None => {
            show_list("Operations", api.operations.iter().map(|(name, operation)| describe(name, operation)))?;
            show_list("Files that it refers to", api.documents.iter().skip(1).map(|document| document.url.clone()))?;
        }
        Some(old) => {
            difference("Its servers (a change grants no host)", &servers(old), &servers(api))?;
            difference("Its security schemes", &schemes(old), &schemes(api))?;
            difference("Files that it refers to", &files(old), &files(api))?;
            let mut added = Vec::new();
            let mut changed = Vec::new();
            for (name, operation) in &api.operations {
                match old.operations.get(name) {
                    None => added.push(describe(name, operation)),
                    Some(before) if before == operation => {}
                    Some(before) if before.method == operation.method && before.path == operation.path => {
                        changed.push(describe(name, operation));
                    }
                    Some(before) => {
                        changed.push(format!("{} (was {} {})", describe(name, operation), before.method, before.path));
                    }
                }
            }
            let removed = old.operations.iter().filter(|(name, _)| !api.operations.contains_key(*name));
            show_all("New operations", &added)?;
            show_all("Changed operations", &changed)?;
            show_all("Removed operations", &removed.map(|(name, gone)| describe(name, gone)).collect::<Vec<_>>())?;
        }
    }
    let unread: Vec<_> = report.unread_files.iter().map(|(url, why)| format!("{url}: {why}")).collect();
    show_all("Files that it refers to, and is served without", &unread)?;
    let left_out: Vec<_> = report.left_out.iter().map(|part| format!("{}: {}", part.operation, part.reason)).collect();
    show_all("Left out", &left_out)
}

pub fn api_as_json(report: &ApiReport) -> Value {
    let api = &report.api;
    let mut operations = Vec::new();
    for (name, PinnedOperation { method, path, .. }) in &api.operations {
        operations.push(json!({"name": name, "method": method, "path": path, "summary": report.summaries.get(name)}));
    }
    json!({
        "documents": api.documents,
        "servers": api.servers,
        "schemes": api.schemes,
        "operations": operations,
        "unread_files": report.unread_files,
        "left_out": report.left_out,
    })
}

fn show_list(title: &str, lines: impl Iterator<Item = String>) -> io::Result<()> {
    let lines: Vec<_> = lines.collect();
    show_first(title, &lines, MAX_LINES)?;
    if lines.len() > MAX_LINES {
        show(&format!("  and {} more, which `toolbay inspect SOURCE --json` lists", lines.len() - MAX_LINES))?;
    }
    Ok(())
}

fn show_all(title: &str, lines: &[String]) -> io::Result<()> {
    show_first(title, lines, lines.len())
}

fn show_first(title: &str, lines: &[String], count: usize) -> io::Result<()> {
    if !lines.is_empty() {
        show(&format!("{title} ({})", lines.len()))?;
    }
    lines.iter().take(count).try_for_each(|line| show(&format!("  {}", visible(line))))
}

fn as_text(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| visible(&line) + "\n").collect()
}

fn servers(api: &PinnedApi) -> String {
    let default = api.servers.first().map(|server| format!("{server} (the default)"));
    let of_operations = api.operation_servers.iter().map(|server| format!("{server} (for some operations)"));
    as_text(default.into_iter().chain(of_operations))
}

fn schemes(api: &PinnedApi) -> String {
    as_text(api.schemes.iter().map(|scheme| {
        let mut line = format!("{}: {}, from the secret {}", scheme.name, scheme.kind.describe(), scheme.secret);
        if let SchemeKind::Oauth(endpoints) = &scheme.kind {
            let urls = [&endpoints.discovery_url, &endpoints.authorization_url, &endpoints.token_url];
            for part in urls.into_iter().flatten().chain(&endpoints.scopes) {
                line += &format!(", {part}");
            }
        }
        line
    }))
}

fn files(api: &PinnedApi) -> String {
    as_text(api.documents.iter().skip(1).map(|document| document.url.clone()))
}
