mod document;

pub use document::write;
