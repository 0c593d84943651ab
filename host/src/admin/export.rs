//! Exports what a config has stored.

use super::stored::Stored;
use crate::store::data::{ArchiveWriter, Contents, Dataset, Reader, Selection};
use anyhow::{Context, ensure};
use std::io::{BufWriter, Write};
use std::path::Path;

/// The dataset to export. An export of nothing is refused, since it would pass for a backup.
pub async fn source_of_export(stored: &Stored, selection: &Selection, from: Option<&str>) -> anyhow::Result<Dataset> {
    let dataset = match from {
        Some(name) => stored.owner_named(name).await?.dataset,
        None => {
            let file = stored.config_source.user_folders.database();
            let standing = stored.standing().await?;
            standing
                .with_context(|| format!("there is nothing to export: {} does not exist", file.display()))?
                .dataset
                .clone()
        }
    };
    ensure!(!dataset.contents(selection).await?.is_empty(), "there is nothing to export in {}", dataset.place());
    Ok(dataset)
}

/// Writes the selection as it was at one moment, and says what that was.
pub async fn export(dataset: &Dataset, selection: &Selection, out: impl Write) -> anyhow::Result<Contents> {
    let mut contents = Contents::default();
    let mut reader = Reader::open(dataset, selection).await?;
    let mut archive = ArchiveWriter::new(BufWriter::with_capacity(1 << 16, out))?;
    while let Some(record) = reader.next().await? {
        contents.count(&record);
        archive.put(&record)?;
    }
    reader.close().await?;
    archive.finish()?;
    Ok(contents)
}

/// The file appears whole or not at all, and only its user can read it. Dropping the future leaves none of it.
pub async fn export_to_file(dataset: &Dataset, selection: &Selection, path: &Path) -> anyhow::Result<Contents> {
    let write = async {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let file = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
        let contents = export(dataset, selection, file.as_file()).await?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        anyhow::Ok(contents)
    };
    write.await.with_context(|| format!("cannot export to {}", path.display()))
}
