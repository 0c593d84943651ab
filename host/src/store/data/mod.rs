//! Whose the stored data is, and all that is done to it whole: counting, copying and deleting.
//!
//! A [`Dataset`] is one owner's rows in one database. [`ConfigData`] finds a config's dataset, checks who owns each
//! name in it, and is what the sandbox reads and writes through.

mod aliases;
mod archive;
mod backend;
mod claimant;
mod config_data;
mod dataset;
mod first_release;
mod handover;
mod keyring;
mod ledger;
mod owners;
mod reader;
mod recognition;
mod record;
mod secrets;
mod serving;
mod sign_ins;
mod standing;
mod writer;

pub use aliases::{alias_of, tenants_with_aliases};
pub use archive::{ArchiveReader, ArchiveWriter};
pub use config_data::{ConfigData, NOTICES};
pub use dataset::{Contents, Dataset, Selection};
pub use first_release::never_copied;
pub use keyring::Keyring;
pub use ledger::{Leftovers, forget_tenant, hand_back, kinships, leftovers, own_paths, paths_in_use};
pub use owners::{MovedConfig, Owner, keep_as_copy};
pub use reader::Reader;
pub use recognition::Kinship;
pub use record::{Record, SecretName};
pub use sign_ins::{StoredSignIn, Version};
pub use standing::{Standing, describe_earlier_tenant};
pub use writer::{ExistingSecret, Writer};
