//! Exports and imports what a config has stored.

use super::stored::Stored;
use crate::store::data::{
    ArchiveReader, ArchiveWriter, Contents, Dataset, ExistingSecret, Reader, Record, Selection, Writer,
};
use anyhow::{Context, ensure};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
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
    let mut archive = ArchiveWriter::new(BufWriter::new(out))?;
    while let Some(record) = reader.next().await? {
        contents.count(&record);
        archive.put(&record)?;
    }
    reader.close().await?;
    archive.finish()?;
    Ok(contents)
}

/// The file appears whole or not at all, and only its user can read it.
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

/// What an import reads.
pub enum Origin {
    Export(File),
    Dataset(Dataset),
}

/// One pass over an origin.
enum Records<'a> {
    Export { archive: ArchiveReader<BufReader<&'a File>>, selection: &'a Selection, is_selected: bool },
    Dataset(Box<Reader>),
}

impl Origin {
    /// An import reads its file twice, so a pipe goes to a temporary file first.
    pub fn of_stream(mut stream: impl std::io::Read) -> std::io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        std::io::copy(&mut stream, &mut file)?;
        Ok(Self::Export(file))
    }

    async fn records<'a>(&'a self, selection: &'a Selection) -> anyhow::Result<Records<'a>> {
        match self {
            Self::Export(file) => {
                let mut file = BufReader::new(file);
                file.rewind()?;
                Ok(Records::Export { archive: ArchiveReader::new(file)?, selection, is_selected: false })
            }
            Self::Dataset(dataset) => Ok(Records::Dataset(Box::new(Reader::open(dataset, selection).await?))),
        }
    }
}

impl Records<'_> {
    async fn close(self) -> anyhow::Result<()> {
        match self {
            Self::Dataset(reader) => reader.close().await,
            Self::Export { .. } => Ok(()),
        }
    }

    async fn next(&mut self) -> anyhow::Result<Option<Record>> {
        match self {
            Self::Dataset(reader) => reader.next().await,
            Self::Export { archive, selection, is_selected } => {
                while let Some(record) = archive.next()? {
                    // An entry is selected if the space before it was.
                    *is_selected = selection.has(&record).unwrap_or(*is_selected);
                    if *is_selected {
                        return Ok(Some(record));
                    }
                }
                Ok(None)
            }
        }
    }
}

/// An import that has been read and found whole. Dropping it changes nothing.
pub struct PendingImport {
    origin: Origin,
    selection: Selection,
    pub target: Dataset,
    pub incoming: Contents,
    /// What the target has now under the same names, and would lose.
    pub replaced: Contents,
}

pub struct Imported {
    /// The secrets in the target that no key of this machine opens.
    pub unreadable_secrets: usize,
    /// The tenants that got data, and that the config does not have.
    pub absent_tenants: BTreeSet<String>,
}

impl PendingImport {
    /// `to` names another owner, to get the data in place of the config.
    pub async fn prepare(
        stored: &Stored,
        origin: Origin,
        selection: Selection,
        to: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut incoming = Contents::default();
        let mut records = origin.records(&selection).await?;
        while let Some(record) = records.next().await? {
            incoming.count(&record);
        }
        records.close().await?;
        ensure!(!incoming.is_empty(), "it has nothing to import");

        let target = match to {
            Some(name) => stored.owner_named(name).await?.dataset,
            None => stored.data.standing_even_if_moved().await?.dataset.clone(),
        };
        if let Origin::Dataset(source) = &origin {
            ensure!(source.name() != target.name(), "that is the data that it would be imported into");
        }
        let incoming_spaces: BTreeSet<_> =
            incoming.spaces.keys().map(|space| space.with_known_kind(&stored.config)).collect();
        let mut replaced = target.contents(&selection).await?;
        replaced.spaces.retain(|space, _| incoming_spaces.contains(space));
        replaced.secrets.retain(|secret| incoming.secrets.contains(secret));
        Ok(Self { origin, selection, target, incoming, replaced })
    }

    /// All of it arrives at once, or none does.
    pub async fn import(&self, stored: &Stored) -> anyhow::Result<Imported> {
        let mut records = self.origin.records(&self.selection).await?;
        let mut writer = Writer::open(&self.target, &stored.config, ExistingSecret::Replace).await?;
        while let Some(record) = records.next().await? {
            writer.put(record).await?;
        }
        records.close().await?;
        writer.finish().await?;

        let unreadable_secrets = stored.data.secrets(&self.target).move_to_first_key().await?;
        let mut absent_tenants = self.incoming.tenants();
        absent_tenants.retain(|tenant| stored.config.roster(tenant).is_none());
        Ok(Imported { unreadable_secrets, absent_tenants })
    }
}
