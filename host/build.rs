//! The binary carries the SDKs, so it must be built again when they change.

fn main() {
    println!("cargo::rerun-if-changed=plugin-sdk");
    println!("cargo::rerun-if-changed=wit");
}
