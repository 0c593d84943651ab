//! Uses each feature of the Rust SDK, as an author would.

/// Shows what the SDK can do.
#[toolbay_sdk::plugin(instructions = "Try everything.", needs(storage = "1MiB", client = ["sampling", "roots"]))]
mod showcase {
    use std::time::Duration;
    use toolbay_sdk::{
        Change, Confirm, Content, Context, Document, Error, Level, Message, Output, Result, Value, json, storage,
    };

    #[toolbay_sdk::data]
    #[serde(rename_all = "lowercase")]
    enum Shape {
        /// Round.
        Circle,
        Square,
    }

    #[toolbay_sdk::data]
    struct Point {
        x: i32,
        label: Option<String>,
    }

    #[toolbay_sdk::data]
    struct Drawing {
        shape: Option<Shape>,
        at: Point,
        scale: f64,
    }

    /// Draw a shape.
    ///
    /// It is not kept.
    #[tool(title = "Draw", read_only, icon = "data:image/png;base64,AA==", ui = "ui://showcase/canvas", meta = json!({"example/kind": "art"}))]
    fn draw(
        /// Where it goes.
        at: Point,
        shape: Option<Shape>,
        #[arg(default = 1.5)] scale: f64,
    ) -> Result<Drawing, String> {
        if scale < 0.0 { Err("the scale is negative".into()) } else { Ok(Drawing { shape, at, scale }) }
    }

    #[tool]
    fn add(a: i64, b: i64) -> i64 {
        a + b
    }

    #[tool]
    fn route(#[arg(header = "Region")] region: String, #[arg(header = "Shard")] shard: Option<u32>) -> String {
        format!("{region} {shard:?}")
    }

    #[tool]
    fn media() -> Output {
        Output::new([
            Content::text("hello").with(
                "annotations",
                json!({"audience": ["user"], "priority": 0.5, "lastModified": "2026-01-02T03:04:05Z"}),
            ),
            Content::image("image/png", [1, 2, 3]),
            Content::audio("audio/wav", [4, 5, 6]),
            Content::link("note://a", "a"),
            Content::embedded(Document::blob("note://raw", [7]).mime_type("application/octet-stream")),
        ])
        .meta(json!({"example/cost": 1}))
    }

    #[tool]
    fn report(context: &Context, label: &str) -> &'static str {
        for step in 1..=3 {
            context.progress(step.into(), Some(3.0), Some(label));
            std::thread::sleep(Duration::from_millis(20));
        }
        context.log(Level::Debug, "detail");
        context.log(Level::Warning, label);
        std::thread::sleep(Duration::from_millis(20));
        "reported"
    }

    #[tool]
    fn whoami(context: &Context) -> Value {
        json!({"tenant": context.tenant(), "subject": context.subject(), "meta": context.meta(), "capabilities": context.client_capabilities()})
    }

    #[toolbay_sdk::data]
    struct Person {
        name: String,
    }

    /// Takes two rounds of questions, and checks that its id and its state last through them.
    #[tool(destructive)]
    fn delete(context: &Context, what: &str, #[arg(default = false)] force: bool) -> Result<String> {
        let first_id = context.saved().unwrap_or_else(|| context.call_id());
        context.save(&first_id)?;
        context.progress(1.0, None, None);
        let person: Person = context.ask("who", "Who are you?")?;
        context.progress(2.0, None, None);
        let _: Confirm = context.ask("confirm", &format!("Delete {what}?"))?;
        assert_eq!(first_id, context.call_id());
        Ok(format!("{} deleted {what}{}", person.name, if force { " by force" } else { "" }))
    }

    #[tool]
    fn sign_in(context: &Context) -> Result<&'static str> {
        context.open_url("login", "Sign in", "https://example.com/login").map(|()| "signed in")
    }

    #[tool]
    fn consult(context: &Context) -> Result<String> {
        let (poem, roots) = (context.sample("poem", "Write a poem", 50), context.roots("roots"));
        Ok(format!("{} in {}", poem?, roots?.first().ok_or("no roots")?.uri))
    }

    #[tool(task)]
    fn slow(context: &Context, seconds: f64, #[arg(default = false)] ask: bool) -> Result<String> {
        let name = if ask { context.ask::<Person>("who", "Who are you?")?.name } else { "nobody".into() };
        context.progress(1.0, None, Some("working hard"));
        std::thread::sleep(Duration::from_secs_f64(seconds));
        Ok(format!("done for {name}"))
    }

    #[tool(task = "required")]
    fn only_as_task() -> &'static str {
        "ran"
    }

    /// Stores a note, which adds a resource, and with the first one a tool and a prompt.
    #[tool]
    fn save(context: &Context, name: &str, text: &str) -> Result {
        storage::set(name, &text)?;
        for change in [Change::Document(format!("note://{name}")), Change::Resources, Change::Tools, Change::Prompts] {
            context.changed(change);
        }
        Ok(())
    }

    fn has_notes(_: &Context) -> Result<bool> {
        Ok(!storage::keys()?.is_empty())
    }

    #[tool(when = has_notes)]
    fn count_notes() -> Result<usize> {
        Ok(storage::keys()?.len())
    }

    #[prompt(when = has_notes)]
    fn summarize() -> &'static str {
        "Summarize my notes."
    }

    #[list(resources)]
    fn notes() -> Result<Vec<Value>> {
        Ok(storage::keys()?.iter().map(|name| json!({"uri": format!("note://{name}"), "name": name})).collect())
    }

    /// As many tools as the variable `GENERATED` says.
    #[list(tools)]
    fn generated() -> Vec<Value> {
        let count = std::env::var("GENERATED").map_or(0, |count| count.parse().unwrap());
        (0..count).map(|index: u32| json!({"name": format!("g{index}"), "inputSchema": {"type": "object"}})).collect()
    }

    #[fallback(tools)]
    fn call_generated(name: &str, arguments: Value) -> String {
        format!("{name} {arguments}")
    }

    /// A stored note.
    #[resource(uri = "note://{name}", mime_type = "text/plain")]
    fn note(name: &str) -> Result<String> {
        storage::get(name)?.ok_or_else(Error::not_found)
    }

    #[resource(uri = "showcase://logo", mime_type = "image/png", title = "Logo", extra = json!({"size": 3}))]
    fn logo() -> Vec<u8> {
        vec![1, 2, 3]
    }

    #[resource(uri = "ui://showcase/canvas", mime_type = "text/html;profile=mcp-app")]
    fn canvas() -> Document {
        Document::text("ui://showcase/canvas", "<canvas></canvas>").meta(json!({"ui": {"prefersBorder": true}}))
    }

    /// Greet someone.
    #[prompt(title = "Greeting")]
    fn greet(
        /// Whom to greet.
        name: &str,
        tone: Option<String>,
    ) -> Vec<Message> {
        vec![
            Message::user(format!("Greet {name}, {}.", tone.as_deref().unwrap_or("warmly"))),
            Message::assistant(Content::audio("audio/wav", [0])),
        ]
    }

    #[complete(prompt = "greet", argument = "name")]
    fn names(typed: &str, tone: Option<String>) -> Vec<String> {
        (0..150).map(|index| format!("{typed}{}{index}", tone.as_deref().unwrap_or(""))).collect()
    }

    #[complete(resource = "note://{name}", argument = "name")]
    fn note_names(typed: &str) -> Result<Vec<String>> {
        Ok(storage::keys()?.into_iter().filter(|name| name.starts_with(typed)).collect())
    }

    #[test]
    fn functions_run_natively_with_answers_and_storage() {
        let context = Context::default().with_answer("who", json!({"action": "accept", "content": {"name": "Ada"}}));
        assert_eq!(delete(&context, "a", false).unwrap_err().to_string(), "waiting for the client's answer");
        let context = context.with_answer("confirm", json!({"action": "accept"}));
        assert_eq!(delete(&context, "a", false).unwrap(), "Ada deleted a");
        save(&context, "n", "text").unwrap();
        assert_eq!((note("n").unwrap(), note("m")), ("text".into(), Err(Error::not_found())));
    }
}
