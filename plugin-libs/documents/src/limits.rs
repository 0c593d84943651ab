//! How much a document may hold. Together these keep a call within a plugin's default time and memory.

pub const MIB: usize = 1024 * 1024;

/// The largest file that is read. A caller that knows a file's size can refuse it with
/// [`Error::FileTooLarge`](crate::Error::FileTooLarge) before loading it.
pub const MAX_FILE_BYTES: usize = 64 * MIB;

/// The most text that a document may give.
pub const MAX_TEXT_BYTES: usize = 48 * MIB;

/// The most that a document's content may unpack to in all. Pictures are never unpacked, and do not count.
pub const MAX_UNPACKED_BYTES: usize = 256 * MIB;

/// The most memory that one piece may take: a paragraph, a table's row, a cell, or a page's drawing instructions.
pub const MAX_PIECE_BYTES: usize = 32 * MIB;

/// How deep the parts of a document may lie inside one another.
pub const MAX_DEPTH: usize = 100;
