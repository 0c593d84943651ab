//! Keeps a plugin from turning its schema against the host.
//!
//! The validator is native code, outside the sandbox, and a few lines of `$ref` or a pattern that
//! backtracks can make it run for ever. So the compiled copy of a schema passes a checkpoint before
//! each of those, and a checkpoint unwinds once time or stack runs out.

use jsonschema::{Keyword, ValidationError};
use serde_json::{Value, json};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};
use toolbay_protocol::Object;

pub const KEYWORD: &str = "x-toolbay-checkpoint";
const MAX_STACK: usize = 1 << 20;
const MAX_REFERENCES: usize = 500;
/// Each level of these doubles the work below it.
const MAX_UNEVALUATED_DEPTH: usize = 4;
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords whose values are data, and those whose values map names to schemas.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];
const NAMED: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

thread_local!(static ALLOWANCE: Cell<Option<(Instant, usize)>> = const { Cell::new(None) });

pub struct Checkpoint;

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
pub fn allow<T>(time: Duration, work: impl FnOnce() -> T) -> Option<T> {
    ALLOWANCE.set(Some((Instant::now() + time, stack_position())));
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    ALLOWANCE.set(None);
    outcome
}

/// What adding checkpoints found in a schema.
#[derive(Default)]
pub struct Survey {
    pub references: usize,
    pub patterns: usize,
    /// Whether the work can exceed the schema's size times the value's.
    pub is_costly: bool,
    /// Up to draft 7, a `$ref` hides the keywords beside it.
    is_early_draft: bool,
}

fn backtracks(pattern: &str) -> bool {
    let refers_back = pattern.split('\\').skip(1).any(|rest| rest.starts_with(|c| matches!(c, '1'..='9' | 'k' | 'g')));
    refers_back || pattern.split("(?").skip(1).any(|rest| !rest.starts_with(':'))
}

/// The error continues "the schema ...".
pub fn add(schema: &mut Value) -> Result<Survey, String> {
    let is_early_draft = schema["$schema"].as_str().is_some_and(|draft| draft.contains("draft-0"));
    let mut survey = Survey { is_early_draft, ..Survey::default() };
    survey.walk(schema, 0)?;
    if survey.references > MAX_REFERENCES {
        Err(format!("has more than {MAX_REFERENCES} references"))
    } else {
        Ok(survey)
    }
}

impl Survey {
    fn walk(&mut self, schema: &mut Value, unevaluated: usize) -> Result<(), String> {
        let object = match schema {
            Value::Array(items) => return items.iter_mut().try_for_each(|item| self.walk(item, unevaluated)),
            Value::Object(object) => object,
            _ => return Ok(()),
        };
        let unevaluated = unevaluated + usize::from(object.keys().any(|keyword| keyword.starts_with("unevaluated")));
        if unevaluated > MAX_UNEVALUATED_DEPTH {
            return Err(format!("nests `unevaluated` keywords more than {MAX_UNEVALUATED_DEPTH} deep"));
        }
        self.is_costly |= unevaluated > 0;
        for (keyword, value) in object.iter_mut() {
            match value {
                _ if DATA.contains(&keyword.as_str()) => {}
                Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                    if keyword == "patternProperties" {
                        self.patterns += named.len();
                        named
                            .keys()
                            .find(|pattern| backtracks(pattern))
                            .map_or(Ok(()), |_| Err("has lookaround or a backreference in `patternProperties`"))?;
                    }
                    named.values_mut().try_for_each(|inner| self.walk(inner, unevaluated))?;
                }
                value => self.walk(value, unevaluated)?,
            }
        }
        self.guard(object)
    }

    fn guard(&mut self, object: &mut Object) -> Result<(), String> {
        let mut guarded = Vec::new();
        for keyword in REFERENCES {
            let Some(target) = object.get(keyword).and_then(Value::as_str) else { continue };
            // Data has no checkpoints, so nothing may treat it as a schema.
            let steps: Vec<_> =
                percent_encoding::percent_decode_str(target).decode_utf8_lossy().split('/').map(String::from).collect();
            let is_name = |index: usize| {
                steps[..index].iter().rev().take_while(|step| NAMED.contains(&step.as_str())).count() % 2 == 1
            };
            if (1..steps.len()).any(|index| DATA.contains(&steps[index].as_str()) && !is_name(index))
                || (steps.len() > 1 && NAMED.contains(&steps[steps.len() - 1].as_str()) && !is_name(steps.len() - 1))
            {
                return Err("has a reference to something that is no schema".into());
            }
            self.references += 1;
            guarded.push(json!({keyword: object.shift_remove(keyword)}));
            if self.is_early_draft {
                object.retain(|keyword, _| ["$schema", "definitions", "$defs"].contains(&keyword.as_str()));
            }
        }
        if let Some(pattern) = object.get("pattern").and_then(Value::as_str) {
            self.patterns += 1;
            if backtracks(pattern) {
                guarded.push(json!({"pattern": object.shift_remove("pattern")}));
            }
        }
        self.is_costly |= !guarded.is_empty();
        if !guarded.is_empty()
            && let Value::Array(all) = object.entry("allOf").or_insert(json!([]))
        {
            all.extend(guarded.into_iter().flat_map(|part| [json!({KEYWORD: true}), part]));
        }
        // These multiply the work on each part of a large value.
        if ["anyOf", "oneOf", "allOf"]
            .iter()
            .any(|keyword| object.get(*keyword).and_then(Value::as_array).is_some_and(|choices| choices.len() > 16))
        {
            object.insert(KEYWORD.into(), true.into());
        }
        Ok(())
    }
}
