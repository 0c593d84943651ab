//! Says what cells mean: each by itself, and then as part of its column.

mod conversion;
mod dates;
mod decision;
mod meaning;
mod number_profile;
pub mod numbers;
mod profile;

pub use conversion::Conversion;
pub use decision::Evidence;
pub use meaning::Meaning;
pub use profile::Profile;
