//! Generated bindings for `wasi:keyvalue`, and for the transactions that Toolbay adds to it.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "
        package toolbay:storage;
        world storage {
            include wasi:keyvalue/imports@0.2.0-draft2;
            import toolbay:plugin/transactions@0.1.0;
        }
    ",
    world: "toolbay:storage/storage",
    imports: { default: async | trappable },
    with: {
        "wasi:keyvalue/store.bucket": crate::keyvalue::bucket::Bucket,
        "wasi:keyvalue/atomics.cas": crate::keyvalue::bucket::Cas,
    },
});
