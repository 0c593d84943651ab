//! Write Toolbay plugins as plain Rust functions.
//!
//! ```
//! #[toolbay_sdk::plugin]
//! mod hello {
//!     /// Greet someone.
//!     #[tool(read_only)]
//!     pub fn greet(name: String, excited: Option<bool>) -> String {
//!         format!("Hello, {name}{}", if excited == Some(true) { "!" } else { "." })
//!     }
//! }
//! # fn main() {
//! assert_eq!(hello::greet("Ada".into(), None), "Hello, Ada.");
//! # }
//! ```
//!
//! Build the crate as a `cdylib` with `cargo build --target wasm32-wasip2`. The functions stay
//! ordinary functions, so `cargo test` runs them natively.

mod ask;
mod content;
mod context;
mod error;
mod exports;
pub mod folders;
pub mod http;
mod output;
mod schema;
pub mod storage;
mod uri_template;

pub use ask::{Confirm, Root};
pub use content::{Content, Document, Message};
pub use context::{Change, Context, Level, TaskNeed};
pub use error::{Error, Result};
pub use output::Output;
pub use serde_json::{Value, json};
pub use toolbay_sdk_macros::{data, plugin};

/// Puts a file of the plugin's tool definitions into the built plugin, in the form of a lock file's `tools`. A host
/// shows those to clients while it is still compiling the plugin, and the real ones from then on.
#[macro_export]
macro_rules! declare_tools {
    ($file:literal) => {
        #[cfg(target_family = "wasm")]
        #[unsafe(link_section = "toolbay.tools")]
        static DECLARED_TOOLS: [u8; include_bytes!($file).len()] = *include_bytes!($file);
    };
}

/// Whether this is a built plugin, and not a native test of one.
const HOSTED: bool = cfg!(target_family = "wasm");

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        inline: "
            package toolbay:rust;
            world sdk {
                include toolbay:plugin/plugin@0.1.0;
                include wasi:keyvalue/imports@0.2.0-draft2;
            }
        ",
        world: "toolbay:rust/sdk",
        generate_all,
        additional_derives: [PartialEq],
        additional_derives_ignore: ["cas-error"],
        pub_export_macro: true,
        default_bindings_module: "::toolbay_sdk::bindings",
    });
}

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use crate::exports::{Completer, Definition, Exports, Item, Kind, decode};
    pub use crate::output::{Infallible, IntoDocuments, IntoMessages, IntoOutput, Returned, output_schema};
    pub use crate::schema::{input_schema, prompt_arguments, schema_of_output};
    pub use {schemars, serde};

    /// The bytes of a custom section.
    pub const fn section<const N: usize>(text: &str) -> [u8; N] {
        *text.as_bytes().first_chunk().expect("N is the text's length")
    }
}
