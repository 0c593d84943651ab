//! A connection to PostgreSQL from inside the sandbox, with TLS, SCRAM and a read-only mode.
//!
//! [`Settings`] come from a URL. A [`Reader`] keeps a connection between calls and runs only queries on it, and
//! [`write`] runs anything, on a connection of its own. Values go in and come out in PostgreSQL's text form.

mod certificate;
mod error;
mod limits;
mod read_only;
mod reader;
mod request;
mod rows;
mod session;
mod settings;
mod sign_in;
mod tls;
mod tokens;
mod url;
mod wire;
mod writer;

pub use error::{Error, Result, ServerError};
pub use limits::Limits;
pub use reader::Reader;
pub use request::{Parameter, Statement};
pub use rows::{Column, RowSink};
pub use settings::Settings;
pub use writer::{Written, write};
