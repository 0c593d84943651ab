//! Starts once for many calls, and tells what its start saw. It uses the contract without the SDK.
//!
//! | variable | what it does to the start |
//! | --- | --- |
//! | `SETTING` | Is remembered |
//! | `USE` | Remembers the `tenant`, the `subject`, a value in `storage`, or the `file` that `FILE` names |
//! | `MEBIBYTES` | Fills this much memory |
//! | `IF_SHORT` | Where that memory is refused, does without if it is `go on`, and never ends if it is `hang` |
//! | `COPY` | Declines to be copied if it is `no`, and keeps a stream open if it is `open` |
//! | `HANG` | Never ends |
//!
//! The tool `show` gives all that, and `lack` reports a missing variable.
#![cfg(target_family = "wasm")]

use exports::toolbay::plugin::{start_up, tools};
use serde_json::{Value, json};
use std::env::var;
use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use toolbay::plugin::types::Stop;
use toolbay::plugin::{context, variables};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "
        package test:starter;
        world starter {
            include toolbay:plugin/tool-plugin@0.1.0;
            import toolbay:plugin/variables@0.1.0;
            import wasi:keyvalue/store@0.2.0-draft2;
            export toolbay:plugin/start-up@0.1.0;
        }
    ",
    world: "test:starter/starter",
    generate_all,
});

struct Start {
    /// A random number, which tells one start from another.
    id: u64,
    setting: Option<String>,
    used: Option<String>,
    filling: Vec<u8>,
    ended: Instant,
}

static START: OnceLock<Start> = OnceLock::new();
static CALLS: AtomicU32 = AtomicU32::new(0);

struct Plugin;

export!(Plugin);

fn use_surroundings(what: &str) -> Option<String> {
    match what {
        "tenant" => Some(context::tenant()),
        "subject" => context::subject(),
        "storage" => Some(format!("{:?}", wasi::keyvalue::store::open("").ok()?.get("key").ok()?)),
        _ => std::fs::read_to_string(var("FILE").ok()?).ok(),
    }
}

fn fill(bytes: usize) -> Vec<u8> {
    let mut filling = Vec::new();
    if filling.try_reserve_exact(bytes).is_ok() {
        filling.resize(bytes, 7);
        return filling;
    }
    if var("IF_SHORT").expect("the memory was refused") == "hang" {
        eprintln!("it is short of memory");
        std::thread::sleep(Duration::from_secs(3600));
    }
    filling
}

impl start_up::Guest for Plugin {
    fn start() {
        while var("HANG").is_ok() {}
        let mebibytes: usize = var("MEBIBYTES").map_or(0, |text| text.parse().expect("it is a number"));
        // A clock that began anew in a copy would then be behind.
        std::thread::sleep(Duration::from_millis(50));
        let start = Start {
            id: RandomState::new().hash_one(()),
            setting: var("SETTING").ok(),
            used: var("USE").ok().and_then(|what| use_surroundings(&what)),
            filling: fill(mebibytes << 20),
            ended: Instant::now(),
        };
        assert!(START.set(start).is_ok(), "it was started twice");
    }

    fn prepare_copy() -> bool {
        let wish = var("COPY").unwrap_or_default();
        if wish == "open" {
            // The C library keeps the stream for the next line.
            eprintln!("it has started");
        }
        wish != "no"
    }
}

impl tools::Guest for Plugin {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        let tool = |name: &str| tools::Tool {
            name: name.into(),
            description: name.into(),
            input_schema: json!({"type": "object"}).to_string(),
            output_schema: None,
            extra: None,
        };
        Ok(vec![tool("show"), tool("lack")])
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        if name == "lack" {
            let arguments: Value = serde_json::from_str(&arguments).expect("the host sends JSON");
            variables::report_missing(arguments["name"].as_str().unwrap_or_default());
            return Err(Stop::Failed("it lacks a variable".into()));
        }
        let start = START.get().expect("it has been started");
        let shown = json!({
            "start": start.id.to_string(),
            "setting": start.setting,
            "used": start.used,
            "last_byte": start.filling.last(),
            "calls": CALLS.fetch_add(1, Relaxed) + 1,
            "clock_has_gone_on": Instant::now() >= start.ended,
        });
        Ok(tools::Output { content: Vec::new(), structured: Some(shown.to_string()), is_error: false, extra: None })
    }
}
