//! Finds the table among a file's records: its header, its rows, and what stands around them.

mod body;
mod footer;
mod heading;
mod merged;
mod names;
mod sample;
mod survey;

pub use body::Body;
pub use heading::Heading;
pub use merged::FillDown;
pub use names::unique_names;
pub use survey::Survey;
