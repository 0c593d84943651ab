//! Why a file gives no table.

/// Why a file gives no table. The message is worded to follow `Cannot read NAME: `.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn file_changed() -> Self {
        Self("it changed while it was being read; try again".to_owned())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<documents::Error> for Error {
    fn from(error: documents::Error) -> Self {
        match error {
            documents::Error::OtherFormat { format, .. } => {
                Self(format!("it is {format}, which cannot be read as a table; save it as .xlsx or CSV first"))
            }
            documents::Error::NotADocument(kind) => {
                Self(format!("it is {kind}, which cannot be read as a table; give a CSV, JSON Lines or .xlsx file"))
            }
            other => Self(other.to_string()),
        }
    }
}
