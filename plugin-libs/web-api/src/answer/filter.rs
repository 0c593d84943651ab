//! Runs a jq filter over an answer. Numbers that it only passes on keep their digits.

use crate::json;
use jaq_core::data::JustLut;
use jaq_core::load::lex::{Lexer, StrPart, Tok, Token};
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, compile};
use jaq_json::Val;
use result_budget::excerpt;

/// The filter and the answer are parsed by recursion, and these limits keep that within the stack.
const MAX_FILTER_BYTES: usize = 1000;
const MAX_DEPTH: usize = 200;
/// Parsed JSON can take fifty times the memory of its text. This is half of what a plugin has by default.
const MAX_PARSED_BYTES: u64 = 128 << 20;
const BYTES_PER_CONTAINER: u64 = 200;
const BYTES_PER_ENTRY: u64 = 80;
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MAX_RESULTS: usize = 1_000_000;
/// Only with these can a filter run for ever.
const LOOPS: [&str; 7] = ["def", "repeat", "while", "until", "range", "recurse", "combinations"];

pub struct Filter(jaq_core::Filter<JustLut<Val>>);

impl Filter {
    /// The error says what is wrong with the code.
    pub fn compile(code: &str) -> Result<Self, String> {
        if code.len() > MAX_FILTER_BYTES {
            return Err(format!("it has {} bytes, and the limit is {MAX_FILTER_BYTES}", code.len()));
        }
        let missing = load::parse(include_str!("missing.jq"), |parser| parser.defs()).expect("the file is valid");
        let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(missing);
        let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
        // The environment has the values of revealed secrets.
        let functions = functions.filter(|(name, ..)| *name != "env");
        let arena = Arena::default();
        let modules = Loader::new(definitions).load(&arena, File { code, path: () }).map_err(explain_syntax)?;
        Compiler::default().with_funs(functions).compile(modules).map(Self).map_err(explain_names)
    }

    /// For the answer to a change, which would be lost for good if the filter ran past the call's deadline.
    pub fn compile_without_loops(code: &str) -> Result<Self, String> {
        let filter = Self::compile(code)?;
        match first_loop(&Lexer::new(code).lex().unwrap_or_default()) {
            Some(name) => Err(format!("`{name}` might never end, so it cannot narrow the answer to a change")),
            None => Ok(filter),
        }
    }

    /// Gives each result as compact JSON. `text` may hold several values, as JSON Lines does.
    pub fn run(&self, text: &str) -> Result<Vec<String>, String> {
        refuse_too_much(text)?;
        let mut results = Vec::new();
        let mut bytes = 0;
        for input in jaq_json::read::parse_many(text.as_bytes()) {
            let input = input.map_err(|_| "the answer is not JSON")?;
            let context = Ctx::<JustLut<Val>>::new(&self.0.lut, Vars::new([]));
            for result in self.0.id.run((context, input)) {
                let value = result.map_err(|exception| match exception.get_err() {
                    Ok(error) => both_ends(&error.to_string()),
                    Err(_) => "the filter halted".to_owned(),
                })?;
                let result = value.to_string();
                // jaq has values that JSON lacks, such as NaN and objects with numbers for keys.
                if !json::is_json(&result) {
                    return Err(format!("it gives {}, which is not JSON", excerpt(&result)));
                }
                bytes += result.len();
                results.push(result);
                if bytes > MAX_OUTPUT_BYTES || results.len() > MAX_RESULTS {
                    return Err(format!("it gives more than {} MiB or a million results", MAX_OUTPUT_BYTES >> 20));
                }
            }
        }
        Ok(results)
    }
}

/// To run out of stack or memory would end the call, and lose the answer.
fn refuse_too_much(text: &str) -> Result<(), String> {
    let measures = json::measure(text);
    if measures.depth > MAX_DEPTH {
        return Err(format!("the answer is nested more than {MAX_DEPTH} levels deep"));
    }
    let structure = measures.containers as u64 * BYTES_PER_CONTAINER + measures.entries as u64 * BYTES_PER_ENTRY;
    if structure + text.len() as u64 > MAX_PARSED_BYTES {
        return Err("the answer has too many values to be filtered, so ask the API for fewer".into());
    }
    Ok(())
}

fn first_loop<'a>(tokens: &[Token<&'a str>]) -> Option<&'a str> {
    for (index, Token(text, kind)) in tokens.iter().enumerate() {
        let found = match kind {
            // The same word may be a key of an object.
            Tok::Word if LOOPS.contains(text) && !is_key(tokens, index) => Some(*text),
            Tok::Block(inner) => first_loop(inner),
            Tok::Str(parts) => parts.iter().find_map(|part| match part {
                StrPart::Term(inner) => first_loop(std::slice::from_ref(inner)),
                _ => None,
            }),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

/// Whether a word stands directly between braces, where a key begins.
fn is_key(tokens: &[Token<&str>], index: usize) -> bool {
    let is_in_braces = tokens.last().is_some_and(|Token(last, _)| *last == "}");
    is_in_braces && (index == 0 || tokens[index - 1].0 == ",")
}

/// An error may quote a whole answer in its middle, and say what is wrong after that.
fn both_ends(message: &str) -> String {
    const END_BYTES: usize = 100;
    if message.len() <= 3 * END_BYTES {
        return message.into();
    }
    let start = &message[..message.floor_char_boundary(END_BYTES)];
    format!("{start}…{}", &message[message.floor_char_boundary(message.len() - END_BYTES)..])
}

fn explain_syntax(errors: load::Errors<&str, ()>) -> String {
    let first = errors.iter().find_map(|(_, error)| match error {
        load::Error::Io(_) => None,
        load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found)),
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found)),
    });
    match first {
        None => "a filter cannot import modules".into(),
        Some((expected, "")) => format!("jq expects {expected} at its end"),
        Some((expected, found)) => format!("jq expects {expected} at `{}`", excerpt(found)),
    }
}

fn explain_names(errors: compile::Errors<&str, ()>) -> String {
    let undefined = errors.iter().flat_map(|(_, errors)| errors).take(3).map(|(name, kind)| match kind {
        compile::Undefined::Filter(0) => format!("there is no function {name}/0, and a field is written .{name}"),
        compile::Undefined::Filter(arity) => format!("there is no function {name}/{arity}"),
        other => format!("there is no {} {name}", other.as_str()),
    });
    undefined.collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits_and_objects_their_order() {
        let json = r#"{"z":20000000000000000001,"a":0.10000000000000000001,"m":1.50}"#;
        assert_eq!(Filter::compile("., .z + 1").unwrap().run(json).unwrap(), [json, "20000000000000000002"]);
    }

    #[test]
    fn a_loop_is_found_wherever_it_is_and_a_field_of_its_name_is_not() {
        for code in ["def f: f; f", "[repeat(1)]", r#""\(last(range(9)))""#, "{a: until(false; .)}", "1, recurse"] {
            assert!(Filter::compile(code).is_ok() && Filter::compile_without_loops(code).is_err(), "{code}");
        }
        for code in [".range", "{range, repeat: .def}", r#""while(1)""#, ".."] {
            assert!(Filter::compile_without_loops(code).is_ok(), "{code}");
        }
    }

    #[test]
    fn the_environment_is_out_of_reach() {
        for code in ["env", "$ENV", r#"import "a" as a; ."#] {
            assert!(Filter::compile(code).is_err(), "{code}");
        }
    }
}
