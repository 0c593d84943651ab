//! Run the test with `cargo test`.

#[toolbay_sdk::plugin]
mod plugin {
    /// Greet someone.
    #[tool(read_only)]
    fn greet(name: String, excited: Option<bool>) -> String {
        format!("Hello, {name}{}", if excited == Some(true) { "!" } else { "." })
    }

    #[test]
    fn it_greets() {
        assert_eq!(greet("Ada".into(), None), "Hello, Ada.");
    }
}
