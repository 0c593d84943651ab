//! A plugin's JSON Schema, compiled and checked within bounds.

use super::checkpoints::{self, Checkpoint};
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

const MAX_PARTS: usize = 20_000;
/// Compiling recurses through references.
const COMPILE_STACK: usize = 256 << 20;
/// The schema's parts times the value's. More work than this is done off the I/O threads.
const IN_PLACE: usize = 50_000;
const PATIENCE: Duration = Duration::from_secs(5);
/// Each error holds its whole path, so a value with more path than this is not explained.
const MAX_PATHS: usize = 16 << 20;

/// What all of one plugin's schemas may take together.
pub struct Allowance {
    parts: usize,
    patterns: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { parts: 500_000, patterns: 500 }
    }
}

pub struct Schema {
    validator: Validator,
    /// How many parts a value can have and still be checked in place.
    small: usize,
    /// One schema cannot take all the blocking threads.
    turns: Arc<Semaphore>,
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

/// Whether there is memory for an error about every part of the value.
pub fn can_explain(value: &Value) -> bool {
    fn paths(value: &Value, own: usize) -> usize {
        let below = match value {
            Value::Array(items) => items.iter().map(|item| paths(item, own + 8)).sum(),
            Value::Object(object) => object.iter().map(|(key, item)| paths(item, own + key.len())).sum(),
            _ => 0,
        };
        own + below
    }
    paths(value, 128) <= MAX_PATHS
}

pub const UNEXPLAINED: &str = "it does not match the schema, and is too large to say where";

impl Schema {
    /// The error continues "the schema ...". Remote references are never fetched.
    pub fn compile(schema: &Value, allowance: &mut Allowance) -> Result<Self, String> {
        let mut left = MAX_PARTS;
        if !fits(schema, &mut left) {
            return Err(format!("has more than {MAX_PARTS} parts"));
        }
        let (parts, mut guarded) = (MAX_PARTS - left, schema.clone());
        let survey = checkpoints::add(&mut guarded)?;
        let rest = allowance.parts.checked_sub(parts).zip(allowance.patterns.checked_sub(survey.patterns));
        (allowance.parts, allowance.patterns) =
            rest.ok_or("is past the limit of 500,000 parts and 500 patterns in one plugin's schemas")?;

        let build = || {
            let patterns = PatternOptions::fancy_regex().backtrack_limit(100_000).size_limit(512 << 10);
            let options = jsonschema::options().offline().with_pattern_options(patterns);
            let options = options.with_keyword(checkpoints::KEYWORD, |_, _, _| Ok(Box::new(Checkpoint)));
            options.build(&guarded).map_err(|error| format!("is not valid: {}", describe(&error)))
        };
        let validator = match survey.references {
            0 => build(),
            _ => std::thread::scope(|scope| {
                let thread = std::thread::Builder::new().stack_size(COMPILE_STACK).spawn_scoped(scope, build);
                thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Err("cannot be compiled".into()))
            }),
        }?;
        Ok(Self {
            validator,
            small: if survey.is_costly { 0 } else { IN_PLACE / parts },
            turns: Arc::new(Semaphore::new(2)),
        })
    }

    /// Returns the value if it is valid. Otherwise `explain` mends it or says what is wrong.
    pub async fn check(
        self: &Arc<Self>,
        value: Value,
        explain: fn(&Validator, Value) -> Result<Value, String>,
    ) -> Result<Value, String> {
        if fits(&value, &mut { self.small }) && self.validator.is_valid(&value) {
            return Ok(value);
        }
        let (this, turn) = (self.clone(), self.turns.clone().acquire_owned().await);
        let check = move || {
            let _turn = turn;
            checkpoints::allow(PATIENCE, || match this.validator.is_valid(&value) {
                true => Ok(value),
                false if can_explain(&value) => explain(&this.validator, value),
                false => Err(UNEXPLAINED.into()),
            })
        };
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
