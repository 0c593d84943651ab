//! A compiled schema, and the checks that it can make.

use super::checkpoints::{Exhausted, bounded};
use super::explain::{Purpose, causes, describe, describe_with_choices};
use super::mend::{Mender, flaws_to_mend};
use super::metered::{self, Checkpoint, Metered};
use super::prepare::{CHECKPOINT, prepare};
use super::size::count_parts;
use super::unknown::describe_unknown;
use jsonschema::{PatternCache, PatternOptions, ValidationError, Validator};
use serde_json::Value;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

pub(super) const MAX_PARTS: usize = 20_000;
const MAX_PARTS_OF_PLUGIN: usize = 500_000;
const MAX_PATTERNS_OF_PLUGIN: usize = 500;
/// Compiling recurses through references.
const COMPILE_STACK: usize = 256 << 20;
/// The most work, as the schema's parts times the value's, that is done on a thread that does I/O.
const QUICK_WORK: usize = 50_000;
const MAX_CHECKING_TIME: Duration = Duration::from_secs(5);
/// What an error takes besides its path and what it quotes.
const ERROR_SIZE: usize = 256;
/// JSON inside a string may itself hold JSON inside a string.
const MENDING_PASSES: usize = 3;
const MAX_REPORTED: usize = 5;

/// Compiles one plugin's schemas. They share their patterns, and one limit on their size.
#[derive(Default)]
pub struct SchemaCompiler {
    parts: usize,
    patterns: HashSet<String>,
    compiled_patterns: PatternCache,
}

pub struct Schema {
    validator: Validator<Metered>,
    /// What the validator was built from, to which the paths in its errors refer. It is seldom needed, so it is kept
    /// as text, which takes a small part of the memory.
    prepared: Box<str>,
    /// How many parts a value can have and still be quick to check.
    quick_parts: usize,
    error_size: usize,
}

impl SchemaCompiler {
    /// The error continues "the schema ...". Remote references are never fetched.
    pub fn compile(&mut self, schema: &Value) -> Result<Schema, String> {
        let parts = count_parts(schema, MAX_PARTS).ok_or_else(|| format!("has more than {MAX_PARTS} parts"))?;
        let mut prepared = schema.clone();
        let survey = prepare(&mut prepared)?;
        let patterns = self.patterns.len() + survey.patterns.difference(&self.patterns).count();
        if self.parts + parts > MAX_PARTS_OF_PLUGIN || patterns > MAX_PATTERNS_OF_PLUGIN {
            return Err("is past the limit of 500,000 parts and 500 different patterns in one plugin's schemas".into());
        }
        self.parts += parts;
        self.patterns.extend(survey.patterns);

        let validator =
            if survey.references == 0 { self.build(&prepared) } else { self.build_on_deep_stack(&prepared) };
        Ok(Schema {
            validator: validator?,
            prepared: prepared.to_string().into(),
            quick_parts: if survey.is_costly { 0 } else { QUICK_WORK / parts },
            error_size: ERROR_SIZE + survey.largest_quote,
        })
    }

    fn build(&self, prepared: &Value) -> Result<Validator<Metered>, String> {
        jsonschema::options_for::<Metered>()
            .offline()
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(100_000).size_limit(512 << 10))
            .with_pattern_cache(self.compiled_patterns.clone())
            .with_keyword(CHECKPOINT, |_, _, path| Ok(Box::new(Checkpoint { path_length: path.as_str().len() })))
            .build(prepared)
            .map_err(|error| format!("is not valid: {}", describe(&error)))
    }

    fn build_on_deep_stack(&self, prepared: &Value) -> Result<Validator<Metered>, String> {
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(COMPILE_STACK);
            let thread = builder.spawn_scoped(scope, || self.build(prepared));
            thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Err("cannot be compiled".into()))
        })
    }
}

impl Schema {
    /// Whether a look of a few microseconds shows that the value is valid. If not, only a full check can tell.
    pub fn is_plainly_valid(&self, value: &Value) -> bool {
        count_parts(value, self.quick_parts).is_some() && self.validator.is_valid(metered::root(value))
    }

    /// A full check, which blocks its thread for at most `timeout`. The error says what is wrong.
    pub fn check(&self, value: &Value, timeout: Duration) -> Result<(), String> {
        self.report_first_error(value, deadline_after(timeout))
    }

    /// Like `check`, but it first mends what it can, and names several problems. Mending adds at most `max_values`.
    pub fn check_and_mend(&self, arguments: &mut Value, timeout: Duration, max_values: usize) -> Result<(), String> {
        let deadline = deadline_after(timeout);
        match self.mend_and_find_problems(arguments, deadline, Mender::new(max_values)) {
            Ok(problems) if problems.is_empty() => Ok(()),
            Ok(problems) => Err(problems.join("; ")),
            Err(Exhausted::Memory) => self.report_first_error(arguments, deadline),
            Err(exhausted) => Err(why_unchecked(exhausted)),
        }
    }

    fn mend_and_find_problems(
        &self,
        arguments: &mut Value,
        deadline: Instant,
        mut mender: Mender,
    ) -> Result<Vec<String>, Exhausted> {
        for _ in 0..MENDING_PASSES {
            if bounded(deadline, self.error_size, || self.validator.is_valid(metered::root(arguments)))? {
                return Ok(Vec::new());
            }
            let flaws: Vec<_> = bounded(deadline, self.error_size, || {
                self.validator.iter_errors(metered::root(arguments)).flat_map(|error| flaws_to_mend(&error)).collect()
            })?;
            if !mender.mend(arguments, &flaws) {
                break;
            }
        }
        let schema = LazyCell::new(|| self.prepared.parse::<Value>().unwrap_or_default());
        let explain =
            |error: &ValidationError| describe_unknown(error, &schema).unwrap_or_else(|| describe_with_choices(error));
        bounded(deadline, self.error_size, || {
            let mut problems = Vec::new();
            for error in self.validator.iter_errors(metered::root(arguments)).take(MAX_REPORTED) {
                problems.extend(causes(&error, Purpose::Reporting).into_iter().take(MAX_REPORTED).map(explain));
            }
            problems.truncate(MAX_REPORTED);
            problems
        })
    }

    fn report_first_error(&self, value: &Value, deadline: Instant) -> Result<(), String> {
        let validate = || self.validator.validate(metered::root(value)).map_err(|error| describe(&error));
        bounded(deadline, self.error_size, validate).map_err(why_unchecked)?
    }
}

fn deadline_after(timeout: Duration) -> Instant {
    Instant::now() + timeout.min(MAX_CHECKING_TIME)
}

fn why_unchecked(exhausted: Exhausted) -> String {
    match exhausted {
        Exhausted::TimeOrStack => "the schema takes too long, or recurses too deeply, to check it".into(),
        Exhausted::Memory => "it does not match the schema, and is too large to say where".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    fn check(schema: &Value, mut value: Value) -> Result<Value, String> {
        SchemaCompiler::default().compile(schema)?.check_and_mend(&mut value, MAX_CHECKING_TIME, 1000)?;
        Ok(value)
    }

    /// A filter expression, whose inner nodes have `tag` as the schema of their `op`.
    fn filter_schema(tag: impl Fn(&str) -> Value) -> Value {
        let node = |op| {
            let args = json!({"type": "array", "items": {"$ref": "#"}});
            json!({"type": "object", "properties": {"args": args, "op": tag(op)}, "required": ["args"], "additionalProperties": false})
        };
        json!({"anyOf": [node("and"), node("or"), node("not"), {"type": "boolean"}]})
    }

    fn negated(depth: usize, leaf: Value) -> Value {
        (0..depth).fold(leaf, |inner, _| json!({"op": "not", "args": [inner]}))
    }

    #[test]
    fn a_mistake_deep_in_a_recursive_enum_is_found_and_mended() {
        let schema = filter_schema(|op| json!({"const": op}));
        let problem = check(&schema, negated(25, json!(5))).unwrap_err();
        assert!(problem.starts_with(&format!("`{}`: 5 is not valid", ["args/0"; 25].join("/"))), "{problem}");
        assert_eq!(check(&schema, negated(25, json!("true"))), Ok(negated(25, json!(true))));
    }

    #[test]
    fn an_explanation_that_would_fill_the_memory_is_given_up() {
        let schema = filter_schema(|op| json!({"pattern": op}));
        assert_eq!(check(&schema, negated(14, json!(5))), Err(why_unchecked(Exhausted::Memory)));
    }

    #[test]
    fn of_too_many_errors_the_first_is_named() {
        let problem = check(&json!({"items": {"type": "string"}}), json!(vec![0; 200_000]));
        assert_eq!(problem, Err(r#"`0`: 0 is not of type "string""#.into()));
    }

    #[test]
    fn a_large_value_is_neither_quoted_nor_copied_into_the_error_of_each_choice() {
        let schema = json!({"anyOf": [{"type": "string"}, {"type": "array", "maxItems": 1}]});
        let large = json!(vec![0; 400_000]);
        assert_eq!(check(&schema, large.clone()), Err("value has more than 1 item".into()));

        let compiled = SchemaCompiler::default().compile(&schema).unwrap();
        let error = compiled.validator.validate(metered::root(&large)).unwrap_err();
        assert!(causes(&error, Purpose::Reporting).iter().all(|cause| cause.instance().to_string().len() < 100));
    }

    #[test]
    fn a_value_that_fits_no_choice_is_told_what_each_wanted() {
        let problem = check(&json!({"anyOf": [{"enum": ["a", "b"]}, {"type": "null"}]}), json!("c")).unwrap_err();
        assert!(problem.ends_with(r#"("c" is not one of "a" or "b", or "c" is not of type "null")"#), "{problem}");

        let problem = check(&filter_schema(|op| json!({"const": op})), json!({"op": "xor", "args": []})).unwrap_err();
        assert!(problem.contains(r#"(`op`: "and" was expected, or `op`: "or" was expected, or "#), "{problem}");
    }

    #[test]
    fn a_reference_to_a_property_of_a_tagged_object_still_holds() {
        let properties =
            json!({"op": {"const": "a"}, "one": {"$ref": "#/$defs/n"}, "two": {"$ref": "#/properties/one"}});
        let schema = json!({"properties": properties, "$defs": {"n": {"type": "number"}}});
        assert_eq!(check(&schema, json!({"two": []})), Err(r#"`two`: [] is not of type "number""#.into()));
    }

    #[test]
    fn an_unknown_key_is_named_with_the_nearest_known_one() {
        let edit = json!({"properties": {"oldText": {}}, "additionalProperties": false});
        let properties = json!({"dryRun": {}, "edits": {"items": {"$ref": "#/$defs/edit"}}});
        let schema = json!({"properties": properties, "additionalProperties": false, "$defs": {"edit": edit}});
        let problem = |arguments| check(&schema, arguments).unwrap_err();
        assert_eq!(problem(json!({"dry_run": true})), r#"unknown argument "dry_run" (did you mean "dryRun"?)"#);
        assert_eq!(problem(json!({"method": "POST"})), r#"unknown argument "method" (it takes dryRun, edits)"#);
        assert_eq!(
            problem(json!({"edits": [{"old_text": ""}]})),
            r#"`edits/0`: unknown field "old_text" (did you mean "oldText"?)"#
        );
    }

    #[test]
    fn only_what_n8n_adds_is_passed_over() {
        let schema = json!({"properties": {"sessionId": {}}, "additionalProperties": false});
        let sent = json!({"toolCallId": "c", "sessionId": "s", "action": "x", "chatInput": "hi", "absent": null});
        assert_eq!(check(&schema, sent), Ok(json!({"sessionId": "s"})));
        assert!(check(&schema, json!({"action": "delete"})).unwrap_err().starts_with(r#"unknown argument "action""#));
    }

    #[test]
    fn a_number_beyond_a_double_is_still_compared() {
        let huge: Value = "9".repeat(400).parse().unwrap();
        assert_eq!(check(&json!({"type": "integer", "minimum": 0}), huge.clone()), Ok(huge.clone()));
        assert!(check(&json!({"maximum": 10}), huge).unwrap_err().ends_with("greater than the maximum of 10"));
    }

    #[test]
    fn a_long_text_does_not_crowd_out_what_is_wrong_with_it() {
        let problem = check(&json!({"type": "boolean"}), json!("a".repeat(2000)));
        assert_eq!(problem, Err(r#"value is not of type "boolean""#.into()));
    }

    #[test]
    fn only_different_patterns_count_against_the_limit() {
        let mut compiler = SchemaCompiler::default();
        for number in 0..2 * MAX_PATTERNS_OF_PLUGIN {
            assert!(compiler.compile(&json!({"pattern": format!("^{}", number % MAX_PATTERNS_OF_PLUGIN)})).is_ok());
        }
        assert!(compiler.compile(&json!({"pattern": "new"})).err().unwrap().contains("500 different patterns"));
    }

    fn any_filter() -> impl Strategy<Value = Value> {
        let leaf = prop::sample::select(vec![json!(true), json!(false), json!(true), json!(1), json!({})]);
        leaf.prop_recursive(4, 16, 2, |inner| {
            let op = prop::sample::select(vec![json!({"op": "and"}), json!({"op": "xor"}), json!({}), json!({"x": 1})]);
            (op, prop::collection::vec(inner, 0..3)).prop_map(|(mut node, args)| {
                node["args"] = args.into();
                node
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_prepared_schema_accepts_what_the_original_does(value in any_filter()) {
            let schema = filter_schema(|op| json!({"enum": [op]}));
            let checked = SchemaCompiler::default().compile(&schema).unwrap().check(&value, MAX_CHECKING_TIME);
            prop_assert_eq!(checked.is_ok(), jsonschema::is_valid(&schema, &value));
        }
    }
}
