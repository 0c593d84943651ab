//! Why a document gives no text.

use crate::limits::{MAX_FILE_BYTES, MAX_PIECE_BYTES, MAX_TEXT_BYTES, MAX_UNPACKED_BYTES, MIB};
use std::fmt::Display;

/// Why a document gives no text. Each message is worded to follow `Cannot read NAME: `.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is encrypted; ask for a copy that opens without a password")]
    Encrypted,
    #[error("it is damaged or incomplete ({0}); get it again, or open it and save a new copy")]
    Damaged(String),
    #[error("it is {format}, which cannot be read as text; save it as {save_as} first")]
    OtherFormat { format: &'static str, save_as: &'static str },
    /// The file began as documents do, and is some other binary file.
    #[error("it is {0}, and not text, a PDF, a .docx or an .xlsx file")]
    NotADocument(&'static str),
    #[error("it is larger than {} MiB, the limit for a document; split it into smaller files", MAX_FILE_BYTES / MIB)]
    FileTooLarge,
    #[error(
        "it unpacks to more than {} MiB, the limit for a document; split it into smaller files",
        MAX_UNPACKED_BYTES / MIB
    )]
    UnpacksTooLarge,
    #[error(
        "one page, paragraph or cell of it unpacks to more than {} MiB, which is the limit; save a simpler copy",
        MAX_PIECE_BYTES / MIB
    )]
    PieceTooLarge,
    #[error(
        "its text is longer than {} MiB, the limit for a document; split it into smaller files",
        MAX_TEXT_BYTES / MIB
    )]
    TextTooLong,
}

impl Error {
    /// The cause may quote the file, so only its start is kept.
    pub(crate) fn damaged(cause: impl Display) -> Self {
        Self::Damaged(result_budget::excerpt(&cause.to_string()).into_owned())
    }
}
