//! Generated bindings for the contract's `turns` interface.

wit_bindgen::generate!({
    path: "../../wit",
    inline: "package toolbay:remote; world remote { import toolbay:plugin/turns@0.1.0; }",
    world: "toolbay:remote/remote",
    with: { "wasi:io/poll@0.2.12": wasip2::io::poll, "toolbay:plugin/turns@0.1.0": generate },
});

pub use toolbay::plugin::turns::*;
