//! Serves the operations of an OpenAPI document as tools.
//!
//! The bare runtime has one tool, `pack`, which makes an archive of a document. With that archive attached, the runtime
//! is the API's plugin, and has the API's tools in place of `pack`.

mod api;
mod archive;
mod document;
mod media_types;
mod operation;
mod request;
mod search;
mod served;
mod tools;

/// Serves the operations of an OpenAPI document as tools
#[toolbay_sdk::plugin(name = "openapi")]
mod plugin {
    use crate::archive::Archive;
    use crate::{document, tools};
    use toolbay_sdk::{JsonText, Output, Result, Value, json};

    #[list(tools)]
    fn list() -> Result<Vec<Value>> {
        if let Some(archive) = Archive::attached() {
            return tools::list(&archive);
        }
        let description = "Makes the archive of an OpenAPI document. `toolbay add openapi:` calls this.";
        Ok(vec![json!({"name": "pack", "description": description, "inputSchema": {"type": "object"}})])
    }

    #[fallback(tools)]
    fn call(name: String, arguments: JsonText) -> Result<Output> {
        match Archive::attached() {
            Some(archive) => tools::call(&archive, &name, arguments.as_str()),
            None => document::pack(arguments.as_str()).map(Output::text),
        }
    }
}
