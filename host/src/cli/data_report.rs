//! Shows what is stored, and what a deletion would take.

use super::terminal::note;
use crate::admin::data::{OwnFolder, PendingDeletion};
use crate::config::ConfigSource;
use crate::store::data::{Contents, Selection};
use bytesize::ByteSize;
use serde_json::{Value, json};
use toolbay_sandbox::quote;

/// The most lines that a question about a deletion lists.
const MAX_LINES: usize = 20;

/// Lines up the columns of a table, whose last column is not padded.
pub fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let columns = rows.first().map_or(0, Vec::len);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A table with a header, or nothing.
pub fn table_of(contents: &Contents, folders: &[OwnFolder]) -> Vec<String> {
    let shown = |subject: &str| if subject.is_empty() { "-".to_owned() } else { subject.to_owned() };
    let mut rows = Vec::new();
    for (space, bytes) in &contents.spaces {
        let what = format!("storage of {}", space.plugin);
        rows.push(vec![space.tenant.clone(), shown(&space.subject), what, ByteSize(*bytes).to_string()]);
    }
    for secret in &contents.secrets {
        rows.push(vec![secret.tenant.clone(), shown(&secret.subject), secret.describe(), "-".into()]);
    }
    for folder in folders {
        let what = format!("folder {}", folder.path.display());
        rows.push(vec![folder.tenant.clone(), shown(""), what, size_of(folder)]);
    }
    if rows.is_empty() {
        return Vec::new();
    }
    rows.sort();
    rows.insert(0, ["TENANT", "SUBJECT", "WHAT", "SIZE"].map(String::from).into());
    aligned(&rows)
}

pub fn as_json(contents: &Contents, folders: &[OwnFolder]) -> Value {
    let subject = |id: &str| if id.is_empty() { Value::Null } else { id.into() };
    let mut storage = Vec::new();
    for (space, bytes) in &contents.spaces {
        storage.push(
            json!({"tenant": space.tenant, "subject": subject(&space.subject), "plugin": space.plugin, "bytes": bytes}),
        );
    }
    let mut secrets = Vec::new();
    for secret in &contents.secrets {
        secrets.push(json!({"tenant": secret.tenant, "subject": subject(&secret.subject), "name": secret.name}));
    }
    let folder = |OwnFolder { tenant, path, size }: &OwnFolder| json!({"tenant": tenant, "path": path.to_string_lossy(), "files": size.as_ref().map(|size| size.files), "bytes": size.as_ref().map(|size| size.bytes)});
    json!({"storage": storage, "secrets": secrets, "folders": folders.iter().map(folder).collect::<Value>()})
}

/// Lists the start of what would be lost, on stderr.
pub fn note_contents(contents: &Contents) {
    let lines = table_of(contents, &[]);
    for line in lines.iter().take(MAX_LINES) {
        note(&format!("  {line}"));
    }
    if lines.len() > MAX_LINES {
        note(&format!("  and {} more", lines.len() - MAX_LINES));
    }
}

pub fn note_deletion(deletion: &PendingDeletion) {
    for holding in deletion.holdings.iter().filter(|holding| !holding.contents.is_empty()) {
        note(&format!("This deletes {} from {}:", holding.contents, holding.dataset.place()));
        note_contents(&holding.contents);
    }
}

/// Says where else the deleted data still is.
pub fn note_copy_in_first_release(deletion: &PendingDeletion, config_source: &ConfigSource) {
    let config_flag = config_source.config_flag();
    if !deletion.left_in_first_release.is_empty() {
        note(&format!(
            "The SQLite file still has {} of this from release 0.1.0, for any config that has yet to take its copy. \
             To delete that too, run: toolbay data delete --from 0.1.0{}{config_flag}",
            deletion.left_in_first_release,
            flags_of(&deletion.selection)
        ));
    }
    let deletes_secrets = deletion.holdings.iter().any(|holding| !holding.contents.secrets.is_empty());
    if deletes_secrets {
        note_old_secret_files(config_source);
    }
}

pub fn note_old_secret_files(config_source: &ConfigSource) {
    let folder = config_source.user_folders.secret_files();
    if folder.exists() {
        note(&format!("{} still has secrets from release 0.1.0, unencrypted. You can delete it.", folder.display()));
    }
}

/// A folder that cannot be measured is still listed.
pub fn size_of(folder: &OwnFolder) -> String {
    folder.size.as_ref().map_or("an unknown size".into(), |size| ByteSize(size.bytes).to_string())
}

fn flags_of(selection: &Selection) -> String {
    let mut flags = String::new();
    for (flag, value) in [("tenant", &selection.tenant), ("subject", &selection.subject), ("plugin", &selection.plugin)]
    {
        if let Some(value) = value {
            flags += &format!(" --{flag} {}", quote(value));
        }
    }
    flags
}
