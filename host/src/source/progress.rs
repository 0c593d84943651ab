//! How a download reports its progress.

/// Hears how far a download has come, so that the caller decides whether and how to show that.
pub trait DownloadProgress: Send + Sync {
    /// The server has said how many bytes there are. Not every server does.
    fn set_total(&self, bytes: u64);

    fn set_received(&self, bytes: u64);

    /// A fetch that has several steps says which it is at, in place of counting bytes.
    fn set_step(&self, _doing: &str) {}
}

/// The progress of a download that nobody watches.
pub struct Unwatched;

impl DownloadProgress for Unwatched {
    fn set_total(&self, _bytes: u64) {}

    fn set_received(&self, _bytes: u64) {}
}
