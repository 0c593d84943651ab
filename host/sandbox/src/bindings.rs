//! Generated bindings for the contract and for settings. Their behaviour is in each capability's module.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "
        package toolbay:host;
        world host {
            include toolbay:plugin/plugin@0.1.0;
            import wasi:config/store@0.2.0-rc.1;
            export toolbay:plugin/introduction@0.1.0;
            export toolbay:plugin/start-up@0.1.0;
        }
    ",
    world: "toolbay:host/host",
    imports: { "toolbay:plugin/context.subject": async | trappable },
    exports: { default: async },
    additional_derives: [PartialEq, serde::Serialize, serde::Deserialize],
});

/// The types of the plugin contract. `wit/plugin.wit` describes each.
pub mod contract {
    pub use super::exports::toolbay::plugin::completions::Target;
    pub use super::exports::toolbay::plugin::prompts::{Conversation, Message, Parameter, Prompt, Role};
    pub use super::exports::toolbay::plugin::resources::{Listing, Reading};
    pub use super::exports::toolbay::plugin::tools::{Output as ToolOutput, Tool};
    pub use super::toolbay::plugin::context::{Change, Level};
    pub use super::toolbay::plugin::types::{Body, Content, Document, Media, Pause, Question, Stop, TaskNeed};
}
