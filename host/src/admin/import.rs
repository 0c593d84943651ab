//! Brings data into a config, from an export or from another owner.

use super::stored::Stored;
use crate::store::data::{
    self, ArchiveReader, Contents, Dataset, ExistingSecret, Kinship, Owner, Reader, Record, SecretName, Selection,
    Writer,
};
use anyhow::ensure;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Seek};

/// What an import reads.
pub enum Origin {
    Export(File),
    Owner(Owner),
}

/// One pass over the records of an origin that `is_wanted` accepts.
struct Records<'a> {
    source: Source<'a>,
    is_wanted: &'a dyn Fn(&Record) -> bool,
    /// An entry is wanted if the space before it was.
    was_wanted: bool,
}

enum Source<'a> {
    Export(Box<ArchiveReader<BufReader<&'a File>>>),
    Dataset(Box<Reader>),
}

impl Origin {
    /// An import reads its file twice, so a pipe goes to a temporary file first.
    pub fn of_stream(mut stream: impl std::io::Read) -> std::io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        std::io::copy(&mut stream, &mut file)?;
        Ok(Self::Export(file))
    }

    async fn records<'a>(
        &'a self,
        selection: &Selection,
        is_wanted: &'a dyn Fn(&Record) -> bool,
    ) -> anyhow::Result<Records<'a>> {
        let source = match self {
            Self::Export(file) => {
                let mut file = BufReader::new(file);
                file.rewind()?;
                Source::Export(Box::new(ArchiveReader::new(file)?))
            }
            Self::Owner(owner) => Source::Dataset(Box::new(Reader::open(&owner.dataset, selection).await?)),
        };
        Ok(Records { source, is_wanted, was_wanted: false })
    }
}

impl Records<'_> {
    async fn next(&mut self) -> anyhow::Result<Option<Record>> {
        loop {
            let record = match &mut self.source {
                Source::Export(archive) => archive.next()?,
                Source::Dataset(reader) => reader.next().await?,
            };
            let Some(record) = record else { return Ok(None) };
            if !matches!(record, Record::Entry { .. }) {
                self.was_wanted = (self.is_wanted)(&record);
            }
            if self.was_wanted {
                return Ok(Some(record));
            }
        }
    }

    async fn close(self) -> anyhow::Result<()> {
        match self.source {
            Source::Dataset(reader) => reader.close().await,
            Source::Export(_) => Ok(()),
        }
    }
}

pub struct ImportRequest {
    pub origin: Origin,
    pub selection: Selection,
    /// Another owner, to get the data in place of the config.
    pub to: Option<String>,
    /// Whether the operator has said that tenants of one name are the same tenant.
    pub same_tenants: bool,
}

/// An import that has been read and found whole. Dropping it changes nothing.
pub struct PendingImport {
    request: ImportRequest,
    /// What the ledger must learn of the origin's tenants.
    tenants: Vec<Record>,
    pub target: Dataset,
    pub incoming: Contents,
    /// What the target has now under the same names, and would lose.
    pub replaced: Contents,
    /// The tenants that are left out, since the config's tenant of that name may be someone else.
    pub strangers: BTreeSet<String>,
    /// The secrets that no key of this machine opens. They are left out where the target has a value.
    pub unreadable_secrets: BTreeSet<SecretName>,
}

impl PendingImport {
    pub async fn prepare(stored: &Stored, request: ImportRequest) -> anyhow::Result<Self> {
        let ImportRequest { origin, selection, to, same_tenants } = &request;
        if let Origin::Owner(old) = origin
            && old.has_gone(&stored.config_source.user_folders)
        {
            ensure!(!stored.data.is_served(&old.dataset)?, "a running Toolbay still serves it; stop that first");
        }
        let mut incoming = Contents::default();
        let mut identities = BTreeMap::new();
        let mut secrets = Vec::new();
        let is_selected = |record: &Record| selection.has(record);
        let mut records = origin.records(selection, &is_selected).await?;
        while let Some(record) = records.next().await? {
            incoming.count(&record);
            match record {
                Record::Tenant { name, identity } => {
                    identities.insert(name, identity);
                }
                Record::Secret { of, sealed, .. } => secrets.push((of, sealed.0)),
                _ => {}
            }
        }
        records.close().await?;
        ensure!(!incoming.is_empty(), "it has nothing to import");

        let target = match to {
            Some(name) => stored.owner_named(name).await?.dataset,
            None => stored.data.standing_even_if_moved().await?.dataset.clone(),
        };
        if let Origin::Owner(source) = origin {
            ensure!(source.name() != target.name(), "that is the data that it would be imported into");
        }

        let is_first_data = selection.is_everything() && target.contents(selection).await?.is_empty();
        let tenants_with_data = incoming.tenants();
        let mut tenants = Vec::new();
        let mut strangers = BTreeSet::new();
        for (name, kinship) in data::kinships(&target, &stored.config, &identities).await? {
            let has_data = tenants_with_data.contains(&name);
            let identity = identities[&name].clone();
            match kinship {
                // A config that has moved, or a new machine, goes on from what was known before.
                _ if is_first_data && (kinship == Kinship::Same || identity.has_left) => {
                    tenants.push(Record::Tenant { name, identity });
                }
                Kinship::Absent(identity) if has_data || selection.is_everything() => {
                    tenants.push(Record::Tenant { name, identity });
                }
                Kinship::Stranger if has_data && !same_tenants => {
                    strangers.insert(name);
                }
                _ => {}
            }
        }
        incoming.spaces.retain(|space, _| !strangers.contains(&space.tenant));
        incoming.secrets.retain(|secret| !strangers.contains(&secret.tenant));

        let mut unreadable_secrets = incoming.secrets.clone();
        for (name, sealed) in secrets {
            if stored.data.secrets(&target).open(&name, &[sealed])?.is_some() {
                unreadable_secrets.remove(&name);
            }
        }
        let mut replaced = target.contents(selection).await?;
        incoming.secrets.retain(|secret| !unreadable_secrets.contains(secret) || !replaced.secrets.contains(secret));
        // A sign-in that is here has the newest refresh token, and a copy of an older one is of no use.
        incoming.secrets.retain(|secret| secret.plugin().is_none() || !replaced.secrets.contains(secret));
        let spaces: BTreeSet<_> = incoming.spaces.keys().map(|space| space.with_known_kind(&stored.config)).collect();
        replaced.spaces.retain(|space, _| spaces.contains(space));
        replaced.secrets.retain(|secret| incoming.secrets.contains(secret));
        Ok(Self { request, tenants, target, incoming, replaced, strangers, unreadable_secrets })
    }

    /// All of it arrives at once, or none does. If the origin is now only an old copy of the config's data, this gives
    /// its new name.
    pub async fn import(&mut self, stored: &Stored) -> anyhow::Result<Option<String>> {
        let ImportRequest { origin, selection, .. } = &self.request;
        let is_wanted = |record: &Record| match record {
            Record::Tenant { .. } => false,
            Record::Secret { of, .. } => self.incoming.secrets.contains(of),
            _ => selection.has(record) && record.tenant().is_some_and(|tenant| !self.strangers.contains(tenant)),
        };
        let mut records = origin.records(selection, &is_wanted).await?;
        let mut writer = Writer::open(&self.target, &stored.config, ExistingSecret::Replace).await?;
        while let Some(record) = records.next().await? {
            writer.put(record).await?;
        }
        records.close().await?;
        for tenant in std::mem::take(&mut self.tenants) {
            writer.put(tenant).await?;
        }
        writer.finish().await?;
        if !self.incoming.secrets.is_empty() {
            stored.data.secrets(&self.target).move_to_first_key().await?;
        }
        self.retire_origin(stored).await
    }

    /// The data of a config that has moved here would otherwise linger, to be served again or missed by a deletion.
    async fn retire_origin(&self, stored: &Stored) -> anyhow::Result<Option<String>> {
        let ImportRequest { origin: Origin::Owner(old), selection, to: None, .. } = &self.request else {
            return Ok(None);
        };
        let standing = stored.data.standing_even_if_moved().await?;
        let Some(heir) = &standing.local else { return Ok(None) };
        let has_moved_here = old.name() == heir.name() || old.has_gone(&stored.config_source.user_folders);
        if has_moved_here && selection.is_everything() && self.strangers.is_empty() {
            return data::keep_as_copy(&old.dataset, heir).await.map(Some);
        }
        Ok(None)
    }
}
