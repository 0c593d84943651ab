//! How a slow step reports that it is under way.

use crate::source::DownloadProgress;

/// Hears when a slow step begins. The step has ended when the value that it was given is dropped.
pub trait Progress: Sync {
    fn fetching(&self, plugin: &str) -> Box<dyn DownloadProgress>;

    fn compiling(&self, plugin: &str) -> Box<dyn Send>;
}
