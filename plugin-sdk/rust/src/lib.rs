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

mod arguments;
mod ask;
mod content;
mod context;
mod error;
mod exports;
mod finite;
pub mod folders;
pub mod http;
mod json_text;
mod output;
mod schema;
pub mod storage;
#[cfg(not(target_family = "wasm"))]
pub mod testing;

pub use ask::{Confirm, Root};
pub use content::{Content, Document, Message};
pub use context::{Change, Context, Level, TaskNeed};
pub use error::{Error, Result};
pub use json_text::JsonText;
pub use output::Output;
pub use serde_json::Value;
pub use toolbay_sdk_macros::{data, plugin};

/// Builds a [`Value`] as `serde_json::json!` does. It panics at NaN or infinity, where that macro would put `null`.
#[macro_export]
macro_rules! json {
    ($($json:tt)+) => {
        $crate::__private::finite_json!($crate $($json)+)
    };
}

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
                import toolbay:plugin/transactions@0.1.0;
                import toolbay:plugin/cancellation@0.1.0;
                import toolbay:plugin/attachments@0.1.0;
                import toolbay:plugin/file-status@0.1.0;
                import toolbay:plugin/grants@0.1.0;
                import toolbay:plugin/operations@0.1.0;
                import toolbay:plugin/uri-templates@0.1.0;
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
    pub use crate::arguments::decode;
    pub use crate::exports::{Completer, Definition, Exports, Item, Kind};
    pub use crate::finite::expect_finite;
    pub use crate::output::{Infallible, IntoDocuments, IntoMessages, IntoOutput, Returned, output_schema};
    pub use crate::schema::{input_schema, prompt_arguments, schema_of_output};
    pub use toolbay_sdk_macros::finite_json;
    pub use {schemars, serde, serde_json};

    /// The bytes of a custom section.
    pub const fn section<const N: usize>(text: &str) -> [u8; N] {
        *text.as_bytes().first_chunk().expect("N is the text's length")
    }
}
