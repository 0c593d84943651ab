//! Turns the validator's errors into words that say what to change.

use super::size::count_parts;
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use toolbay_protocol::excerpt;

/// A value with more parts than this is not repeated in a message.
const MAX_QUOTED_PARTS: usize = 10;
const MAX_LENGTH: usize = 500;

/// What the causes of an error are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A string stays at its choice among schemas, since it may be JSON that is meant for another branch.
    Mending,
    Reporting,
}

pub(super) fn describe(error: &ValidationError) -> String {
    let is_short = count_parts(error.instance(), MAX_QUOTED_PARTS).is_some();
    let problem = if is_short { error.to_string() } else { error.masked().to_string() };
    let problem = &problem[..problem.floor_char_boundary(MAX_LENGTH)];
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: {problem}", excerpt(path)),
        None => problem.into(),
    }
}

/// In place of a failed choice among schemas, the errors of the one that the value was meant for, if that is plain.
pub(super) fn causes<'e>(error: &'e ValidationError<'e>, purpose: Purpose) -> Vec<&'e ValidationError<'e>> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return vec![error] };
    if purpose == Purpose::Mending && error.instance().is_string() {
        return vec![error];
    }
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
        [branch] if !branch.is_empty() => branch.iter().flat_map(|cause| causes(cause, purpose)).collect(),
        _ => vec![error],
    }
}
