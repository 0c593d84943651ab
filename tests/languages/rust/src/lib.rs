#[toolbay_sdk::plugin(instructions = "Test me.", needs(storage = "1MiB", secrets(TOKEN(description = "for the API", hosts = ["api.example.com"]))))]
mod suite {
    use std::collections::BTreeMap;
    use std::hash::BuildHasher;
    use std::time::{SystemTime, UNIX_EPOCH};
    use toolbay_sdk::{Change, Content, Context, Error, JsonText, Level, Result, Value, folders, http, json, storage};

    #[toolbay_sdk::data]
    struct Stats {
        count: usize,
        mean: f64,
    }

    #[toolbay_sdk::data]
    struct Person {
        name: String,
    }

    /// Greet someone.
    #[tool(read_only)]
    fn greet(
        /// Whom to greet.
        name: &str,
        excited: Option<bool>,
    ) -> String {
        format!("Hello, {name}{}", if excited == Some(true) { "!" } else { "." })
    }

    #[tool]
    fn stats(values: &[f64]) -> Result<Stats> {
        if values.is_empty() { Err("no values".into()) } else { Ok(Stats { count: values.len(), mean: values.iter().sum::<f64>() / values.len() as f64 }) }
    }

    #[tool]
    fn crash() {
        panic!("out of cheese");
    }

    #[tool]
    fn fresh() -> Result<Value> {
        let random = std::hash::RandomState::new().hash_one(0);
        Ok(json!({"random": random, "now": SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64(), "env": std::env::var("COLOR")?}))
    }

    #[tool]
    fn report(context: &Context) -> Content {
        println!("printed");
        context.progress(1.0, Some(2.0), Some("half"));
        context.log(Level::Warning, "careful");
        Content::image("image/png", [1, 2, 3])
    }

    #[tool]
    fn interview(context: &Context) -> Result<String> {
        let person: Person = context.ask("who", "Who are you?")?;
        Ok(format!("{}: {}", person.name, context.sample("poem", "Write a poem", 50)?))
    }

    #[tool(task)]
    fn slow() -> &'static str {
        "done"
    }

    #[tool]
    fn post(url: &str, body: &str) -> Result<String> {
        Ok(http::post(url).bearer(&std::env::var("TOKEN")?).body(body).send()?.text())
    }

    #[tool]
    fn copy(source: &str, target: &str) -> Result<String> {
        let text = std::fs::read_to_string(folders::readable(source)?)?;
        std::fs::write(target, &text)?;
        Ok(text)
    }

    #[tool]
    fn save(context: &Context, name: &str, text: &str) -> Result<String> {
        storage::set(name, &text)?;
        context.changed(Change::Resources);
        Ok(storage::increment("#", 1)?.to_string())
    }

    #[list(resources)]
    fn notes() -> Result<Vec<Value>> {
        Ok(storage::keys()?.iter().filter(|name| *name != "#").map(|name| json!({"uri": format!("note://{name}"), "name": name})).collect())
    }

    #[resource(uri = "note://{name}", mime_type = "text/plain")]
    fn note(name: &str) -> Result<String> {
        storage::get(name)?.ok_or_else(Error::not_found)
    }

    #[resource(uri = "suite://logo", mime_type = "image/png")]
    fn logo() -> Vec<u8> {
        vec![1, 2, 3]
    }

    #[prompt]
    fn hello(name: &str) -> String {
        format!("Say hello to {name}.")
    }

    #[complete(prompt = "hello", argument = "name")]
    fn names(typed: &str) -> Vec<String> {
        vec![format!("{typed}da")]
    }

    // The resources of tests/e2e/test_uri_templates.py.
    fn matched(name: &str, a: Option<String>, b: Option<String>) -> String {
        format!("{name} {} {}", a.as_deref().unwrap_or("-"), b.as_deref().unwrap_or("-"))
    }

    #[resource(uri = "match://{+a}")]
    fn rest(a: Option<String>, b: Option<String>) -> String {
        matched("rest", a, b)
    }

    #[resource(uri = "match://{a}")]
    fn one(a: Option<String>, b: Option<String>) -> String {
        matched("one", a, b)
    }

    #[resource(uri = "match://file/{a*}{.b}")]
    fn file(a: Option<String>, b: Option<String>) -> String {
        matched("file", a, b)
    }

    #[resource(uri = "match://tree{/a,b}")]
    fn segments(a: Option<String>, b: Option<String>) -> String {
        matched("segments", a, b)
    }

    #[resource(uri = "match://find{?a}{&b}")]
    fn query(a: Option<String>, b: Option<String>) -> String {
        matched("query", a, b)
    }

    #[resource(uri = "match://page/{+a}{#b}")]
    fn fragment(a: Option<String>, b: Option<String>) -> String {
        matched("fragment", a, b)
    }

    #[resource(uri = "suite://{a}")]
    fn shadow(a: Option<String>, b: Option<String>) -> String {
        matched("shadow", a, b)
    }

    #[resource(uri = "pick://{+rest}")]
    fn wide() -> &'static str {
        "wide"
    }

    #[resource(uri = "pick://{a}/{b}/end")]
    fn narrow() -> &'static str {
        "narrow"
    }

    type Measured = std::result::Result<f32, String>;

    #[tool]
    fn typed(#[arg(default = "size")] r#type: String, problem: Option<&str>) -> Measured {
        problem.map_or(Ok(0.1), |problem| Err(format!("{type}: {problem}")))
    }

    #[toolbay_sdk::data]
    struct Point {
        x: f64,
    }

    #[toolbay_sdk::data]
    struct Held {
        double: Option<f64>,
        single: Option<f32>,
        whole: Option<i128>,
        anything: Option<Value>,
        point: Option<Point>,
        text: Option<JsonText>,
    }

    #[tool]
    fn hold(double: Option<f64>, single: Option<f32>, whole: Option<i128>, anything: Option<Value>, point: Option<Point>, text: Option<JsonText>) -> Held {
        Held { double, single, whole, anything, point, text }
    }

    #[tool]
    fn divide(a: f64, b: f64) -> Value {
        json!({"quotients": [a / b]})
    }

    #[tool]
    fn take_any(#[serde(flatten)] others: BTreeMap<String, i64>) -> BTreeMap<String, i64> {
        others
    }

    #[tool]
    fn schedule(#[schemars(with = "String")] when: u8) -> u8 {
        when
    }

    #[tool]
    fn size(#[serde(alias = "kb")] kib: Option<usize>) -> usize {
        kib.unwrap_or(0) * 1024
    }

    #[cfg(windows)]
    #[tool]
    fn absent() {}
}
