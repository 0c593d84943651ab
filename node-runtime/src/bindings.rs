//! Generated bindings for what a project uses beyond the `node` world, whose bindings are in `mcp_client`.

wit_bindgen::generate!({
    path: "../wit",
    world: "toolbay:plugin/typescript-sdk",
    generate_all,
    pub_export_macro: true,
    export_macro_name: "export_start_up",
});

pub use exports::toolbay::plugin::start_up;
pub use toolbay::plugin::{uri_templates, variables};
pub use wasi::keyvalue::{atomics, store};
