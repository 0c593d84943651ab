//! Turns the validator's errors into words that say what to change.

use super::size::count_parts;
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::{Value, json};
use std::borrow::Cow;
use toolbay_protocol::excerpt;

/// A value with more parts than this is not repeated in a message.
const MAX_QUOTED_PARTS: usize = 10;
const MAX_CHOICES: usize = 8;
const MAX_LENGTH: usize = 500;

/// What the causes of an error are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A string stays at its choice among schemas, since it may be JSON that is meant for another branch.
    Mending,
    Reporting,
}

/// The value, or if it is too large to repeat, a small one of the same type that stands for it.
pub(super) fn quotable(value: &Value) -> Cow<'_, Value> {
    if count_parts(value, MAX_QUOTED_PARTS).is_some() { Cow::Borrowed(value) } else { Cow::Owned(stand_in_for(value)) }
}

fn stand_in_for(value: &Value) -> Value {
    const MARK: &str = "\0too large to quote";
    match value {
        Value::Array(_) => json!([MARK]),
        Value::Object(_) => json!({MARK: null}),
        _ => MARK.into(),
    }
}

pub(super) fn describe(error: &ValidationError) -> String {
    let value = error.instance();
    let is_too_large = *quotable(value) == stand_in_for(value);
    let mut problem = error.to_string();
    if is_too_large || problem.len() > MAX_LENGTH {
        problem = error.masked().to_string();
    }
    let problem = &problem[..problem.floor_char_boundary(MAX_LENGTH)];
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: {problem}", excerpt(path)),
        None => problem.into(),
    }
}

/// Like `describe`, and for a failed choice among schemas it says what each choice wanted.
pub(super) fn describe_with_choices(error: &ValidationError) -> String {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return describe(error) };
    let mut reasons = Vec::new();
    for branch in context {
        // A field with a fixed value says most about its branch.
        let reason = branch.iter().find(|cause| is_tag(cause)).or(branch.first()).map(describe);
        reasons.extend(reason.filter(|reason| !reasons.contains(reason)));
        if reasons.len() > MAX_CHOICES {
            reasons[MAX_CHOICES] = "…".into();
            break;
        }
    }
    format!("{} ({})", describe(error), reasons.join(", or "))
}

fn is_tag(cause: &ValidationError) -> bool {
    matches!(cause.kind(), Kind::Constant { .. } | Kind::Enum { .. })
}

/// In place of a failed choice among schemas, the errors of the one that the value was meant for, if that is plain.
pub(super) fn causes<'e>(error: &'e ValidationError<'e>, purpose: Purpose) -> Vec<&'e ValidationError<'e>> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return vec![error] };
    if purpose == Purpose::Mending && error.instance().is_string() {
        return vec![error];
    }
    let depth = |error: &ValidationError| error.instance_path().as_str().matches('/').count();
    let is_other_type = |cause: &ValidationError| {
        depth(cause) == depth(error) && (is_tag(cause) || matches!(cause.kind(), Kind::Type { .. }))
    };
    let mut meant: Vec<_> = context.iter().filter(|branch| !branch.iter().any(is_other_type)).collect();
    // Among objects, a field with a fixed value tells which.
    if meant.len() > 1 {
        meant.retain(|branch| !branch.iter().any(|cause| is_tag(cause) && depth(cause) == depth(error) + 1));
    }
    match meant[..] {
        [branch] if !branch.is_empty() => branch.iter().flat_map(|cause| causes(cause, purpose)).collect(),
        _ => vec![error],
    }
}
