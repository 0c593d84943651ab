//! The tools, resources and prompts that the scenarios of the MCP conformance suite expect.

#[toolbay_sdk::plugin(needs(client = ["sampling", "roots"]))]
mod conformance {
    use std::time::Duration;
    use toolbay_sdk::{Change, Confirm, Content, Context, Document, Level, Message, Result, TaskNeed, Value, json};

    /// One transparent pixel.
    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\nIDATx\x9cc\0\x01\0\0\x05\0\x01\r\n-\xb4\0\0\0\0IEND\xaeB`\x82";
    /// No samples, at 8 kHz.
    const WAV: &[u8] = b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data\0\0\0\0";

    #[toolbay_sdk::data]
    struct Name {
        name: String,
    }

    fn pause(seconds: f64) {
        std::thread::sleep(Duration::from_secs_f64(seconds));
    }

    fn ask_name(context: &Context) -> Result<String> {
        Ok(context.ask::<Name>("user_name", "What is your name?")?.name)
    }

    fn form(context: &Context, key: &str, message: &str, properties: Value, required: &[&str]) -> Result<String> {
        let schema = json!({"type": "object", "properties": properties, "required": required});
        let answer =
            context.request(key, "elicitation/create", json!({"message": message, "requestedSchema": schema}))?;
        Ok(format!("action={}, content={}", answer["action"].as_str().unwrap_or_default(), answer["content"]))
    }

    /// Returns text.
    #[tool]
    fn test_simple_text() -> &'static str {
        "This is a simple text response for testing."
    }

    /// Returns an image.
    #[tool]
    fn test_image_content() -> Content {
        Content::image("image/png", PNG)
    }

    /// Returns a sound.
    #[tool]
    fn test_audio_content() -> Content {
        Content::audio("audio/wav", WAV)
    }

    /// Returns a resource.
    #[tool]
    fn test_embedded_resource() -> Content {
        Content::embedded(
            Document::text("test://embedded-resource", "This is an embedded resource content.").mime_type("text/plain"),
        )
    }

    /// Returns three kinds of content.
    #[tool]
    fn test_multiple_content_types() -> Vec<Content> {
        let document =
            Document::text("test://mixed-content-resource", json!({"test": "data", "value": 123}).to_string());
        vec![
            Content::text("Multiple content types test:"),
            test_image_content(),
            Content::embedded(document.mime_type("application/json")),
        ]
    }

    /// Always fails.
    #[tool]
    fn test_error_handling() -> Result {
        Err("This tool intentionally returns an error for testing".into())
    }

    /// Logs three times.
    #[tool]
    fn test_tool_with_logging(context: &Context) -> &'static str {
        for message in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
            context.log(Level::Info, message);
            pause(0.05);
        }
        "Logged."
    }

    /// Logs three times.
    #[tool]
    fn test_logging_tool(context: &Context) -> &'static str {
        test_tool_with_logging(context)
    }

    /// Reports progress three times.
    #[tool]
    fn test_tool_with_progress(context: &Context) -> &'static str {
        for done in [0.0, 50.0, 100.0] {
            context.progress(done, Some(100.0), None);
            pause(0.05);
        }
        "Finished."
    }

    /// Asks the model.
    #[tool]
    fn test_sampling(context: &Context, prompt: &str) -> Result<String> {
        Ok(format!("LLM response: {}", context.sample("answer", prompt, 100)?))
    }

    /// Needs sampling.
    #[tool]
    fn test_missing_capability(context: &Context) -> Result<String> {
        test_sampling(context, "Hello")
    }

    /// Asks the user.
    #[tool]
    fn test_elicitation(context: &Context, message: &str) -> Result<String> {
        let fields = json!({"username": {"type": "string"}, "email": {"type": "string"}});
        Ok(format!("User response: {}", form(context, "user", message, fields, &["username", "email"])?))
    }

    /// Asks with a default for each kind of field.
    #[tool]
    fn test_elicitation_sep1034_defaults(context: &Context) -> Result<String> {
        let fields = json!({
            "name": {"type": "string", "default": "John Doe"},
            "age": {"type": "integer", "default": 30},
            "score": {"type": "number", "default": 95.5},
            "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
            "verified": {"type": "boolean", "default": true},
        });
        Ok(format!("Elicitation completed: {}", form(context, "defaults", "Check these", fields, &[])?))
    }

    /// Asks with each kind of choice.
    #[tool]
    fn test_elicitation_sep1330_enums(context: &Context) -> Result<String> {
        let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
        let titled: Value =
            (1..=3).map(|n| json!({"const": format!("value{n}"), "title": format!("Choice {n}")})).collect();
        let fields = json!({
            "untitledSingle": plain,
            "titledSingle": {"type": "string", "oneOf": titled},
            "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
            "untitledMulti": {"type": "array", "items": plain},
            "titledMulti": {"type": "array", "items": {"anyOf": titled}},
        });
        Ok(format!("Elicitation completed: {}", form(context, "enums", "Choose", fields, &[])?))
    }

    /// Asks for a name.
    #[tool]
    fn test_input_required_result_elicitation(context: &Context) -> Result<String> {
        Ok(greet(&ask_name(context)?))
    }

    /// Asks for a name.
    #[tool]
    fn test_streaming_elicitation(context: &Context) -> Result<String> {
        test_input_required_result_elicitation(context)
    }

    /// Asks the model.
    #[tool]
    fn test_input_required_result_sampling(context: &Context) -> Result<String> {
        context.sample("capital_question", "What is the capital of France?", 100)
    }

    /// Asks for roots.
    #[tool]
    fn test_input_required_result_list_roots(context: &Context) -> Result<String> {
        Ok(format!("Roots: {:?}", context.roots("client_roots")?))
    }

    /// Keeps state across a question.
    #[tool]
    fn test_input_required_result_request_state(context: &Context) -> Result<String> {
        let saved: Option<String> = context.saved();
        context.save(&"state-ok")?;
        form(context, "confirm", "Please confirm", json!({"ok": {"type": "boolean"}}), &["ok"])?;
        Ok(saved.ok_or("the state was lost")?)
    }

    /// Keeps state across a question.
    #[tool]
    fn test_input_required_result_tampered_state(context: &Context) -> Result<String> {
        test_input_required_result_request_state(context)
    }

    /// Asks three things at once.
    #[tool]
    fn test_input_required_result_multiple_inputs(context: &Context) -> Result<String> {
        let (name, greeting, roots) =
            (ask_name(context), context.sample("greeting", "Generate a greeting", 50), context.roots("client_roots"));
        Ok(format!("{} {}, with {} roots", greeting?, name?, roots?.len()))
    }

    /// Asks two things in turn.
    #[tool]
    fn test_input_required_result_multi_round(context: &Context) -> Result<String> {
        let name = context.ask::<Name>("step1", "Step 1: What is your name?")?.name;
        let color = form(
            context,
            "step2",
            "Step 2: What is your favorite color?",
            json!({"color": {"type": "string"}}),
            &["color"],
        )?;
        Ok(format!("{name}: {color}"))
    }

    /// Asks whichever way the client can answer.
    #[tool]
    fn test_input_required_result_capabilities(context: &Context) -> Result<String> {
        if context.client_capabilities().get("elicitation").is_some() {
            ask_name(context)
        } else {
            context.sample("name", "Pick a name", 10)
        }
    }

    /// Announces that the tools changed.
    #[tool]
    fn test_trigger_tool_change(context: &Context) -> &'static str {
        context.changed(Change::Tools);
        "Announced."
    }

    /// Announces that the prompts changed.
    #[tool]
    fn test_trigger_prompt_change(context: &Context) -> &'static str {
        context.changed(Change::Prompts);
        "Announced."
    }

    /// Takes an argument that is also a header.
    #[tool]
    fn test_custom_headers(#[arg(header = "Region")] region: String) -> String {
        region
    }

    fn contact_schema() -> Value {
        let text = json!({"type": "string"});
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}}},
            "properties": {
                "name": text,
                "address": {"$ref": "#/$defs/address"},
                "contactMethod": {"type": "string", "enum": ["phone", "email"]},
                "phone": text,
                "email": text,
            },
            "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
            "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
            "then": {"required": ["phone"]},
            "else": {"required": ["email"]},
            "additionalProperties": false,
        })
    }

    /// Has a schema that its author wrote.
    #[tool(input_schema = contact_schema())]
    fn json_schema_2020_12_tool(name: Option<String>) -> String {
        greet(name.as_deref().unwrap_or("stranger"))
    }

    /// Greets at once.
    #[tool]
    fn greet(name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// Takes its time.
    #[tool(task)]
    fn slow_compute(#[arg(default = 0.0)] seconds: f64, label: Option<String>) -> String {
        pause(seconds);
        format!("Computed {}.", label.unwrap_or("it".into()))
    }

    /// Fails as a tool.
    #[tool(task = "required")]
    fn failing_job() -> Result {
        pause(1.0);
        Err("The job failed.".into())
    }

    /// Traps.
    #[tool(task)]
    fn protocol_error_job() {
        panic!("the job broke");
    }

    /// Asks while it is a task.
    #[tool(task)]
    fn confirm_delete(context: &Context, filename: Option<String>) -> Result<&'static str> {
        let question = format!("Delete {}?", filename.unwrap_or("it".into()));
        context.ask::<Confirm>("confirm", &question).map(|_| "Deleted.")
    }

    /// Asks twice at once while it is a task.
    #[tool(task)]
    fn multi_input(context: &Context) -> Result<&'static str> {
        let (first, second) = (context.ask::<Confirm>("first", "First?"), context.ask::<Confirm>("second", "Second?"));
        first.and(second).map(|_| "Both answered.")
    }

    /// Asks, and then becomes a task.
    #[tool]
    fn test_tool_with_task(context: &Context) -> Result<String> {
        let name = ask_name(context)?;
        context.become_task(TaskNeed::Required)?;
        Ok(greet(&name))
    }

    /// Fixed text.
    #[resource(uri = "test://static-text", mime_type = "text/plain")]
    fn static_text() -> &'static str {
        "This is the content of the static text resource."
    }

    /// A fixed image.
    #[resource(uri = "test://static-binary", mime_type = "image/png")]
    fn static_binary() -> &'static [u8] {
        PNG
    }

    /// Something to subscribe to.
    #[resource(uri = "test://watched-resource", mime_type = "text/plain")]
    fn watched() -> &'static str {
        "Watched."
    }

    /// Data for any id.
    #[resource(uri = "test://template/{id}/data", mime_type = "application/json")]
    fn template(id: &str) -> String {
        json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")}).to_string()
    }

    /// Has no arguments.
    #[prompt]
    fn test_simple_prompt() -> &'static str {
        "This is a simple prompt for testing."
    }

    /// Has two arguments.
    #[prompt]
    fn test_prompt_with_arguments(arg1: &str, arg2: &str) -> String {
        format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
    }

    #[complete(prompt = "test_prompt_with_arguments", argument = "arg1")]
    fn words(typed: &str) -> Vec<String> {
        ["paris", "park", "party"].into_iter().filter(|word| word.starts_with(typed)).map(String::from).collect()
    }

    /// Embeds a resource.
    #[prompt]
    fn test_prompt_with_embedded_resource(#[arg(name = "resourceUri")] uri: &str) -> Vec<Message> {
        let document = Document::text(uri, "Embedded resource content for testing.").mime_type("text/plain");
        vec![Message::user(Content::embedded(document)), Message::user("Please process the embedded resource above.")]
    }

    /// Holds an image.
    #[prompt]
    fn test_prompt_with_image() -> Vec<Message> {
        vec![Message::user(test_image_content()), Message::user("Please analyze the image above.")]
    }

    /// Asks before it answers.
    #[prompt]
    fn test_input_required_result_prompt(context: &Context) -> Result<String> {
        form(
            context,
            "user_context",
            "What context should the prompt use?",
            json!({"context": {"type": "string"}}),
            &["context"],
        )
    }
}
