//! Tells a document from other files by its first bytes.

/// What the start of a file says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pdf,
    /// A ZIP archive, as `.docx` and `.xlsx` files are. Only its end says which, so reading any other archive gives
    /// [`Error::NotADocument`](crate::Error::NotADocument).
    Zip,
    /// The container of `.doc`, `.xls` and encrypted Office files. Reading it gives an error that says which it is.
    OldOffice,
}

impl Kind {
    /// How much of a file [`Kind::of`] looks at.
    pub const START_BYTES: usize = 1024;

    /// The kind of a file that begins with these bytes, or `None` for text and all else.
    pub fn of(start_of_file: &[u8]) -> Option<Self> {
        let start = &start_of_file[..start_of_file.len().min(Self::START_BYTES)];
        if start.starts_with(b"PK\x03\x04") {
            return Some(Self::Zip);
        }
        if start.starts_with(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1") {
            return Some(Self::OldOffice);
        }
        // Some web servers put a byte order mark or empty lines before a PDF.
        let start = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start).trim_ascii_start();
        if start.starts_with(b"%PDF-") {
            return Some(Self::Pdf);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_only_mentions_a_format_is_no_document() {
        assert_eq!(Kind::of(b"A PDF begins with %PDF-1.7"), None);
        assert_eq!(Kind::of(b"PK is short for primary key"), None);
        assert_eq!(Kind::of(b""), None);
    }

    #[test]
    fn a_pdf_may_follow_empty_lines() {
        assert_eq!(Kind::of(b"\xEF\xBB\xBF\r\n\n%PDF-1.4\n"), Some(Kind::Pdf));
    }
}
