//! A stateful plugin, which keeps values and open handles from one call to the next.

mod host_memory;
mod requests;

#[toolbay_sdk::plugin(stateful)]
mod keeper {
    use std::cell::{Cell, OnceCell, RefCell};
    use std::fs::File;
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpStream;
    use std::time::Duration;
    use toolbay_sdk::bindings::toolbay::plugin::cancellation::{self, Pollable};
    use toolbay_sdk::bindings::wasi::keyvalue::store::{self, Bucket};
    use toolbay_sdk::{Change, Confirm, Context, Error, Result, Value, http, json};

    thread_local! {
        static WORDS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
        static HAS_EXTRA: Cell<bool> = const { Cell::new(false) };
        static OWN_TOOLS: Cell<usize> = const { Cell::new(0) };
        static FILE: RefCell<Option<File>> = const { RefCell::new(None) };
        static SOCKET: RefCell<Option<TcpStream>> = const { RefCell::new(None) };
        static BUCKET: OnceCell<Bucket> = const { OnceCell::new() };
        static CANCELLATION: OnceCell<Pollable> = const { OnceCell::new() };
    }

    /// Adds a word to those that it has, and gives them all.
    #[tool]
    fn remember(word: String) -> String {
        WORDS.with_borrow_mut(|words| {
            words.push(word);
            words.join(" ")
        })
    }

    #[resource(uri = "keeper://words")]
    fn words() -> String {
        WORDS.with_borrow(|words| words.join(" "))
    }

    #[tool]
    fn announce_words(context: &Context) {
        context.changed(Change::Document("keeper://words".into()));
    }

    #[tool]
    fn remember_if_confirmed(context: &Context, word: String) -> Result<String> {
        remember("asking".into());
        let _: Confirm = context.ask("sure", "Sure?")?;
        Ok(remember(word))
    }

    #[tool]
    fn switch_extra(context: &Context, on: bool) {
        HAS_EXTRA.set(on);
        context.changed(Change::Tools);
    }

    fn has_extra(_: &Context) -> Result<bool> {
        Ok(HAS_EXTRA.get())
    }

    #[tool(when = has_extra)]
    fn extra() -> String {
        "extra".into()
    }

    #[tool]
    fn add_tools(context: &Context, count: usize) {
        OWN_TOOLS.set(count);
        context.changed(Change::Tools);
    }

    /// They have the instance's words in them, so that two users need not list the same.
    #[list(tools)]
    fn own_tools() -> Vec<Value> {
        let property = json!({"type": "string", "description": words(), "maxLength": 100});
        let schema = json!({"type": "object", "properties": {"a": property, "b": property, "c": property}});
        let tool = |number| json!({"name": format!("own{number}"), "description": "Its own", "inputSchema": schema});
        (0..OWN_TOOLS.get()).map(tool).collect()
    }

    #[tool]
    fn descend(depth: u32) {
        crate::host_memory::descend(depth);
    }

    #[tool]
    fn keep_headers(count: usize) -> Result {
        (0..count).try_for_each(|_| crate::host_memory::keep_headers())
    }

    #[tool]
    fn keep_long_methods(count: usize) -> Result {
        (0..count).try_for_each(|_| crate::host_memory::keep_long_method())
    }

    #[tool]
    fn keep_request_bodies(count: usize, authority: Option<String>) -> Result {
        (0..count).try_for_each(|_| crate::host_memory::keep_request_body(authority.as_deref()))
    }

    #[tool]
    fn hoard(mebibytes: usize) {
        std::hint::black_box(vec![1_u8; mebibytes << 20].leak());
    }

    #[tool]
    fn repeat(text: &str, times: usize) -> String {
        text.repeat(times)
    }

    #[tool]
    fn print(text: &str, lines: usize) {
        for _ in 0..lines {
            eprintln!("{text}");
        }
    }

    #[tool]
    fn crash() {
        panic!("out of cheese");
    }

    #[tool]
    fn exit(last_words: &str) {
        eprintln!("{last_words}");
        std::process::exit(1);
    }

    /// Never returns, whether it is cancelled or not.
    #[tool]
    fn hang(context: &Context) {
        context.progress(1.0, None, None);
        std::thread::sleep(Duration::from_secs(3600));
    }

    /// Every call waits on the same pollable.
    #[tool]
    fn await_cancellation(context: &Context) -> String {
        context.progress(1.0, None, None);
        CANCELLATION.with(|cancelled| cancelled.get_or_init(cancellation::subscribe).block());
        remember(if context.is_cancelled() { "cancelled" } else { "woken" }.into())
    }

    #[tool]
    fn variable(name: &str) -> Result<String> {
        Ok(std::env::var(name)?.to_uppercase())
    }

    /// It opens the file only in the first call.
    #[tool]
    fn append(path: &str, text: &str) -> Result {
        let mut file = match FILE.take() {
            Some(file) => file,
            None => File::create(path)?,
        };
        let written = file.write_all(text.as_bytes());
        FILE.set(Some(file));
        Ok(written?)
    }

    #[tool]
    fn read(path: &str) -> Result<String> {
        Ok(std::fs::read_to_string(path)?)
    }

    /// Sends a line and gives the answer. It connects only in the first call.
    #[tool]
    fn converse(address: &str, line: &str) -> Result<String> {
        let mut socket = match SOCKET.take() {
            Some(socket) => socket,
            None => TcpStream::connect(address)?,
        };
        socket.write_all(format!("{line}\n").as_bytes())?;
        let mut answer = String::new();
        BufReader::new(&socket).read_line(&mut answer)?;
        SOCKET.set(Some(socket));
        Ok(answer.trim_end().into())
    }

    #[tool]
    fn seconds_left(context: &Context) -> String {
        context.time_left().as_secs().to_string()
    }

    #[tool]
    fn end() {
        cancellation::end_instance();
    }

    /// It opens the bucket only in the first call.
    #[tool]
    fn store(value: &str) -> Result {
        let stored = BUCKET.with(|bucket| {
            bucket.get_or_init(|| store::open("default").expect("storage is granted")).set("key", value.as_bytes())
        });
        stored.map_err(|error| Error::new(format!("{error:?}")))
    }

    /// Sends the variable `TOKEN`. The body is in upper case too, which is past the result's redaction.
    #[tool]
    fn get(url: &str) -> Result<Value> {
        let token = std::env::var("TOKEN").unwrap_or_default();
        let response = http::request("GET", url).header("authorization", &token).send()?;
        Ok(json!({"body": response.text(), "seen": response.text().to_uppercase()}))
    }

    #[tool]
    fn begin_request(authority: &str, path: &str) -> Result {
        crate::requests::begin(authority, path)
    }

    #[tool]
    fn finish_request() -> Result<String> {
        crate::requests::finish()
    }
}
