//! What reading a component's file showed, with which the same file can be loaded again and left unread.

use crate::attachments::Attachment;
use crate::manifest::Manifest;
use crate::sections::Sections;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Each later read of an attachment is still checked against its checksums.
#[derive(Serialize, Deserialize)]
pub struct FileFacts {
    pub(crate) digest: String,
    pub(crate) code_digest: String,
    /// The bytes of the file, attachments apart.
    pub(crate) code_size: usize,
    pub(crate) manifest: Option<Manifest>,
    pub(crate) sections: Sections,
    pub(crate) attachments: BTreeMap<String, Attachment>,
}
