//! The smallest plugin: a check that a client is connected.

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin]
mod echo {
    /// Repeat a message back.
    #[tool(read_only, open_world = false)]
    fn echo(
        /// The text to repeat.
        message: String,
    ) -> String {
        message
    }
}
