//! Reads source code: the package's, a granted folder's, and the layer's.

use crate::package;
use mcp_client::bindings::attachments;
use std::collections::BTreeMap;
use std::io;

const LAYER_ATTACHMENT: &str = "layer";

pub fn read_bytes(path: &str) -> io::Result<Vec<u8>> {
    if package::contains(path) {
        return package::read(path).ok_or_else(|| io::ErrorKind::NotFound.into());
    }
    std::fs::read(path)
}

pub fn read_source(path: &str) -> io::Result<String> {
    let bytes = read_bytes(path)?;
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.into_owned())
}

pub fn is_script(path: &str) -> bool {
    !path.ends_with(".json") && !path.ends_with(".node")
}

/// Each file of the layer by its name, as CommonJS.
pub fn layer_sources() -> BTreeMap<String, String> {
    let size = attachments::size(LAYER_ATTACHMENT).expect("the runtime is built with its layer");
    serde_json::from_slice(&attachments::read(LAYER_ATTACHMENT, 0, size as u32)).expect("the layer is JSON")
}
