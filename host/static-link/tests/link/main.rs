//! Links small components, and compares them with the originals.

mod generated;
mod guest;

use guest::Guest;
use toolbay_static_link::link;
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{KnownCustom, Name, Operator, Parser, Payload};
use wasmtime::Trap;

const LIBRARIES: &str = include_str!("libraries.wat");

fn original() -> Vec<u8> {
    wat::parse_str(LIBRARIES).unwrap()
}

fn linked() -> Vec<u8> {
    link(&original()).unwrap()
}

fn changed(old: &str, new: &str) -> Vec<u8> {
    assert_eq!(LIBRARIES.matches(old).count(), 1, "{old}");
    wat::parse_str(LIBRARIES.replace(old, new)).unwrap()
}

fn payloads(component: &[u8]) -> impl Iterator<Item = Payload<'_>> {
    Parser::new(0).parse_all(component).map(Result::unwrap)
}

fn function_names(component: &[u8]) -> Vec<&str> {
    let mut names = Vec::new();
    for payload in payloads(component) {
        if let Payload::CustomSection(section) = payload
            && let KnownCustom::Name(subsections) = section.as_known()
        {
            for subsection in subsections {
                if let Name::Function(namings) = subsection.unwrap() {
                    names.extend(namings.into_iter().map(|naming| naming.unwrap().name));
                }
            }
        }
    }
    names
}

fn count_operators(component: &[u8], is_wanted: fn(&Operator) -> bool) -> usize {
    let mut count = 0;
    for payload in payloads(component) {
        if let Payload::CodeSectionEntry(body) = payload {
            let operators = body.get_operators_reader().unwrap().into_iter().map(Result::unwrap);
            count += operators.filter(is_wanted).count();
        }
    }
    count
}

#[test]
fn calls_reach_other_libraries_and_the_host() {
    for component in [original(), linked()] {
        let mut guest = Guest::new(&component);
        assert_eq!(guest.call("square-and-double", (5,)), Ok(50));
        assert_eq!(guest.call("count", ()), Ok(40));
        assert_eq!(guest.call("greet", ()), Ok("HELLO".to_owned()));
        assert_eq!(guest.call("count", ()), Ok(41));
    }
}

#[test]
fn every_function_pointer_means_what_it_did() {
    let cases = [
        (0, Err(Trap::IndirectCallToNull)),
        (1, Ok(-7)),
        (2, Err(Trap::BadSignature)),
        (3, Ok(14)),
        (5, Err(Trap::IndirectCallToNull)),
        (6, Ok(49)),
        (10, Err(Trap::TableOutOfBounds)),
    ];
    for component in [original(), linked()] {
        for (pointer, expected) in cases {
            assert_eq!(Guest::new(&component).call("call-pointer", (pointer,)), expected, "pointer {pointer}");
        }
    }
}

#[test]
fn a_function_that_forwards_to_no_fitting_function_still_traps() {
    let cases = [
        ("empty-slot", Trap::IndirectCallToNull),
        ("wrong-type", Trap::BadSignature),
        ("endless", Trap::StackOverflow),
    ];
    for component in [original(), linked()] {
        for (name, trap) in cases {
            assert_eq!(Guest::new(&component).call::<i32>(name, (1,)), Err(trap), "{name}");
        }
    }
}

#[test]
fn the_export_that_made_the_snapshot_traps() {
    assert_eq!(Guest::new(&original()).call("init", ()), Ok(0));
    assert_eq!(Guest::new(&linked()).call::<i32>("init", ()), Err(Trap::UnreachableCodeReached));
}

#[test]
fn one_module_has_the_code_the_memory_and_the_tables() {
    let component = linked();
    let mut modules: Vec<Vec<&str>> = Vec::new();
    for payload in payloads(&component) {
        let section = match payload {
            Payload::ModuleSection { .. } => {
                modules.push(Vec::new());
                continue;
            }
            Payload::TableSection(_) => "tables",
            Payload::MemorySection(_) => "memory",
            Payload::StartSection { .. } => "start",
            Payload::CodeSectionStart { .. } => "code",
            Payload::DataSection(_) => "data",
            _ => continue,
        };
        modules.last_mut().unwrap().push(section);
    }
    assert_eq!(modules, [vec!["tables", "memory", "code", "data"], vec![]]);
}

#[test]
fn only_the_functions_that_can_run_are_left_and_they_keep_their_names() {
    let expected = [
        "endless",
        "negate",
        "constant",
        "allocate",
        "square_and_double",
        "call_pointer",
        "square",
        "greet",
        "after_greeting",
        "count",
        "init",
    ];
    assert_eq!(function_names(&linked()), expected);
}

#[test]
fn a_global_that_nothing_sets_becomes_a_constant() {
    let is_read = |operator: &Operator| matches!(operator, Operator::GlobalGet { .. });
    assert_eq!(count_operators(&original(), is_read), 6);
    // The heap's pointer and the count are each read twice.
    assert_eq!(count_operators(&linked(), is_read), 4);
}

#[test]
fn the_custom_sections_stay_at_the_end() {
    let mut sections = Vec::new();
    for (name, contents) in [("toolbay.manifest", "{}"), ("toolbay.attachment.project", "some files")] {
        CustomSection { name: name.into(), data: contents.as_bytes().into() }.append_to_component(&mut sections);
    }
    let with_sections = [original(), sections.clone()].concat();
    assert_eq!(link(&with_sections).unwrap(), [linked(), sections].concat());
}

#[test]
fn what_the_memory_holds_changes_only_the_data() {
    let other = link(&changed(r#""hello""#, r#""howdy""#)).unwrap();
    assert_eq!(Guest::new(&other).call("greet", ()), Ok("HOWDY".to_owned()));

    let mut expected = linked();
    let start = expected.windows(5).position(|bytes| bytes == b"hello").unwrap();
    expected[start..start + 5].copy_from_slice(b"howdy");
    assert_eq!(other, expected);
}

#[test]
fn a_linked_component_can_be_linked_again() {
    let mut guest = Guest::new(&link(&linked()).unwrap());
    assert_eq!(guest.call("greet", ()), Ok("HELLO".to_owned()));
}

#[test]
fn a_shape_that_it_does_not_know_is_refused_with_the_cause() {
    let after = |old: &str, more: &str| changed(old, &format!("{old} {more}"));
    let in_a_library = |more| after("(global $count (mut i64) (i64.const 40))", more);
    let in_used_code = |more| after("(param $pointer i32) (result i32)", more);
    let at_the_end = |more| after("(post-return $after_greeting)))", more);
    let cases = [
        (b"not WebAssembly".to_vec(), "it is not a WebAssembly component"),
        (wat::parse_str("(module)").unwrap(), "it is not a WebAssembly component"),
        (original()[..200].to_vec(), "it is damaged"),
        (wat::parse_str("(component)").unwrap(), "it exports no function"),
        (in_a_library("(func $start) (start $start)"), "in its core module 3: it has a start function"),
        (in_a_library("(tag)"), "uses a feature of WebAssembly that cannot be linked"),
        (in_a_library("(table 2000000 funcref)"), "it has a table of 2000000 slots"),
        (changed("(elem (i32.const 6) func", "(elem (i32.const 10) func"), "it fills a table past its end"),
        (after(r#"(table (export "table") 1 1 funcref)"#, "(memory 1)"), "it has more than one memory"),
        (in_used_code("(table.set (i32.const 6) (ref.null func))"), "`call_pointer`: it uses the instruction TableSet"),
        (at_the_end("(type (resource (rep i32)))"), "it defines a resource"),
        (at_the_end(r#"(export "library" (core module $first))"#), "passes on a core module"),
        (at_the_end("(component (alias outer 1 0 (core module)))"), "passes on a core module"),
        (at_the_end("(core func (canon lower (func $double)))"), "it lowers a function after it has lifted one"),
    ];
    for (component, cause) in cases {
        let message = format!("{:#}", link(&component).unwrap_err());
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
}
