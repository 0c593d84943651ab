//! Generated bindings for the plugin contract.

wit_bindgen::generate!({
    path: "../../wit",
    world: "toolbay:plugin/node",
    with: { "wasi:io/poll@0.2.12": wasip2::io::poll },
    pub_export_macro: true,
});

pub use exports::toolbay::plugin::{completions, introduction, prompts, resources, tools};
pub use toolbay::plugin::{attachments, cancellation, context, types};
