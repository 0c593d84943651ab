//! Checks a tool's arguments, and forgives the two mistakes that models and clients often make.

use super::Tool;
use super::schema::{UNEXPLAINED, can_explain, describe};
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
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
        let mut paths = Vec::new();
        for error in validator.iter_errors(&arguments) {
            let wrong = causes(&error, true).into_iter().filter(|cause| is_wrong_type(cause.kind()));
            paths.extend(wrong.map(|cause| cause.instance_path().to_string()));
        }
        if paths.iter().filter(|path| mend_at(&mut arguments, path, &mut budget).is_some()).count() == 0 {
            break;
        }
        if !can_explain(&arguments) {
            return if validator.is_valid(&arguments) { Ok(arguments) } else { Err(UNEXPLAINED.into()) };
        }
    }
    let explain = |error| causes(&error, false).into_iter().take(MAX_REPORTED).map(describe).collect::<Vec<_>>();
    let problems: Vec<_> = validator.iter_errors(&arguments).flat_map(explain).take(MAX_REPORTED).collect();
    if problems.is_empty() { Ok(arguments) } else { Err(problems.join("; ")) }
}

/// In place of a failed choice among schemas, the errors of the one that the value was meant for, if that is plain.
/// While `is_mending`, a string stays at its choice, since it may be JSON that is meant for another branch.
fn causes<'e>(error: &'e ValidationError<'e>, is_mending: bool) -> Vec<&'e ValidationError<'e>> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return vec![error] };
    let depth = |error: &ValidationError| error.instance_path().as_str().matches('/').count();
    let is_tag = |cause: &ValidationError| matches!(cause.kind(), Kind::Constant { .. } | Kind::Enum { .. });
    let is_other_type = |cause: &ValidationError| {
        depth(cause) == depth(error) && (is_tag(cause) || matches!(cause.kind(), Kind::Type { .. }))
    };
    let mut meant: Vec<_> = context.iter().filter(|branch| !branch.iter().any(is_other_type)).collect();
    // Among objects, a field with a fixed value tells which.
    if meant.len() > 1 {
        meant.retain(|branch| !branch.iter().any(|cause| is_tag(cause) && depth(cause) == depth(error) + 1));
    }
    match meant[..] {
        _ if is_mending && error.instance().is_string() => vec![error],
        [branch] if !branch.is_empty() => branch.iter().flat_map(|cause| causes(cause, is_mending)).collect(),
        _ => vec![error],
    }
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
