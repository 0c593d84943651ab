//! A plugin's JSON Schema, and validation that the plugin cannot turn against the host.
//!
//! The validator is native code, outside the sandbox, and a few lines of `$ref` can make it take
//! exponential time or recurse without end. So the compiled copy of a schema passes a checkpoint
//! at each reference and each long list of choices, and a checkpoint unwinds once time or stack runs out.

use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MAX_VALUES: usize = 20_000;
const MAX_REFERENCES: usize = 500;
/// Compiling recurses through references.
const COMPILE_STACK: usize = 256 << 20;
const MAX_STACK: usize = 1 << 20;
/// A value with more parts, or one that takes longer, is checked off the I/O threads.
const SMALL: usize = 2000;
const IN_PLACE: Duration = Duration::from_millis(2);
const PATIENCE: Duration = Duration::from_secs(5);
const CHECKPOINT: &str = "x-toolbay-checkpoint";

thread_local!(static ALLOWANCE: Cell<Option<(Instant, usize)>> = const { Cell::new(None) });

pub struct Schema(Validator);

struct Checkpoint;

impl<'i> Keyword<'i> for Checkpoint {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(value);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        if ALLOWANCE
            .get()
            .is_some_and(|(deadline, base)| base.abs_diff(stack_position()) > MAX_STACK || Instant::now() > deadline)
        {
            resume_unwind(Box::new(()));
        }
        true
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// `None` if `work` ran out of time or stack.
fn allow<T>(time: Duration, work: impl FnOnce() -> T) -> Option<T> {
    ALLOWANCE.set(Some((Instant::now() + time, stack_position())));
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    ALLOWANCE.set(None);
    outcome
}

/// Whether the value has at most `budget` parts, where a long string counts for several.
fn fits(value: &Value, budget: &mut usize) -> bool {
    let Some(left) = budget.checked_sub(1 + value.as_str().map_or(0, |text| text.len() / 256)) else { return false };
    *budget = left;
    match value {
        Value::Array(items) => items.iter().all(|item| fits(item, budget)),
        Value::Object(object) => object.values().all(|item| fits(item, budget)),
        _ => true,
    }
}

/// Returns the number of references.
fn add_checkpoints(schema: &mut Value) -> usize {
    let object = match schema {
        Value::Array(items) => return items.iter_mut().map(add_checkpoints).sum(),
        Value::Object(object) => object,
        _ => return 0,
    };
    let mut count = object.values_mut().map(add_checkpoints).sum();
    for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
        if object.get(keyword).is_some_and(Value::is_string) {
            let reference = object.shift_remove(keyword);
            if let Value::Array(all) = object.entry("allOf").or_insert(json!([])) {
                all.extend([json!({CHECKPOINT: true}), json!({keyword: reference})]);
            }
            count += 1;
        }
    }
    // These multiply the work on each part of a large value.
    for keyword in ["anyOf", "oneOf", "allOf"] {
        if object.get(keyword).and_then(Value::as_array).is_some_and(|choices| choices.len() > 16) {
            object.insert(CHECKPOINT.into(), true.into());
        }
    }
    count
}

impl Schema {
    /// The error continues "the schema ...". Remote references are never fetched.
    pub fn compile(schema: &Value) -> Result<Self, String> {
        if !fits(schema, &mut { MAX_VALUES }) {
            return Err(format!("has more than {MAX_VALUES} parts"));
        }
        let mut guarded = schema.clone();
        let references = add_checkpoints(&mut guarded);
        if references > MAX_REFERENCES {
            return Err(format!("has more than {MAX_REFERENCES} references"));
        }
        let build = || {
            let patterns = PatternOptions::fancy_regex().backtrack_limit(100_000).size_limit(2 << 20);
            let options = jsonschema::options()
                .offline()
                .with_pattern_options(patterns)
                .with_keyword(CHECKPOINT, |_, _, _| Ok(Box::new(Checkpoint)));
            options.build(&guarded).map(Self).map_err(|error| format!("is not valid: {}", describe(&error)))
        };
        if references == 0 {
            return build();
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(COMPILE_STACK).spawn_scoped(scope, build);
            thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Err("cannot be compiled".into()))
        })
    }

    /// Returns the value if it is valid. Otherwise `explain` mends it or says what is wrong.
    pub async fn check(
        self: &Arc<Self>,
        value: Value,
        explain: fn(&Validator, Value) -> Result<Value, String>,
    ) -> Result<Value, String> {
        if fits(&value, &mut { SMALL }) && allow(IN_PLACE, || self.0.is_valid(&value)) == Some(true) {
            return Ok(value);
        }
        let this = self.clone();
        let check =
            move || allow(PATIENCE, || if this.0.is_valid(&value) { Ok(value) } else { explain(&this.0, value) });
        let checked = tokio::task::spawn_blocking(check).await.ok().flatten();
        checked.unwrap_or_else(|| Err("the schema takes too long, or recurses too deeply, to check it".into()))
    }

    /// Like `check`, and mends nothing.
    pub async fn check_strictly(self: &Arc<Self>, value: Value) -> Result<Value, String> {
        self.check(value, |validator, value| {
            Err(validator.validate(&value).err().map(|error| describe(&error)).unwrap_or_default())
        })
        .await
    }
}

pub fn describe(error: &ValidationError) -> String {
    let is_short = fits(error.instance(), &mut 10);
    let problem = if is_short { error.to_string() } else { error.masked().to_string() };
    let problem = &problem[..problem.floor_char_boundary(500)];
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: {problem}", toolbay_protocol::excerpt(path)),
        None => problem.into(),
    }
}
