//! Checks a tool's arguments, and forgives the two mistakes that models and clients often make.

use super::Tool;
use super::schema::{UNEXPLAINED, can_explain, describe};
use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;
use toolbay_protocol::json::{self, MAX_VALUES};

/// JSON inside a string may itself hold JSON inside a string.
const PASSES: usize = 3;
const MAX_REPORTED: usize = 5;

impl Tool {
    /// The arguments to hand to the plugin, which are exactly the value that passed its schema.
    pub async fn check_arguments(&self, arguments: Value) -> Result<Value, String> {
        self.input.check(arguments, mend).await
    }
}

/// Where the schema rejects a value as sent, a string is read as JSON and a `null` field is dropped.
fn mend(validator: &Validator, mut arguments: Value) -> Result<Value, String> {
    let mut budget = MAX_VALUES;
    for _ in 0..PASSES {
        let is_wrong_type = |kind: &Kind| {
            matches!(
                kind,
                Kind::Type { .. }
                    | Kind::AnyOf { .. }
                    | Kind::OneOfNotValid { .. }
                    | Kind::Enum { .. }
                    | Kind::Constant { .. }
            )
        };
        let wrong = validator.iter_errors(&arguments).filter(|error| is_wrong_type(error.kind()));
        let paths: Vec<_> = wrong.map(|error| error.instance_path().to_string()).collect();
        if paths.iter().filter(|path| mend_at(&mut arguments, path, &mut budget).is_some()).count() == 0 {
            break;
        }
        if !can_explain(&arguments) {
            return if validator.is_valid(&arguments) { Ok(arguments) } else { Err(UNEXPLAINED.into()) };
        }
    }
    let problems: Vec<_> = validator.iter_errors(&arguments).take(MAX_REPORTED).map(|error| describe(&error)).collect();
    if problems.is_empty() { Ok(arguments) } else { Err(problems.join("; ")) }
}

fn mend_at(arguments: &mut Value, path: &str, budget: &mut usize) -> Option<()> {
    let value = arguments.pointer_mut(path)?;
    if value.is_null() {
        let (parent, key) = path.rsplit_once('/')?;
        arguments.pointer_mut(parent)?.as_object_mut()?.swap_remove(&key.replace("~1", "/").replace("~0", "~"))?;
    } else {
        let (parsed, count) =
            json::parse_counting(value.as_str()?.as_bytes()).ok().filter(|(parsed, _)| !parsed.is_string())?;
        *budget = budget.checked_sub(count)?;
        *value = parsed;
    }
    Some(())
}
