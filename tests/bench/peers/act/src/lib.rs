#[act_sdk::act_component]
mod echo {
    use act_sdk::prelude::*;

    #[act_tool(description = "Repeat a message back.")]
    fn echo(message: String) -> ActResult<String> {
        Ok(message)
    }
}
