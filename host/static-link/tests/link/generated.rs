//! Makes up libraries that call each other and share globals, and checks that linking changes no result.

use crate::guest::Guest;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const LIBRARIES: usize = 4;
const SHARED_GLOBALS: usize = 3;

/// One step of a library's function, which changes the number on its stack.
#[derive(Clone, Debug)]
enum Step {
    AddShared(usize),
    SetShared(usize),
    AddOwn,
    SetOwn,
    AddFromMemory,
    /// These call the next library, so that no call is endless.
    CallByName,
    CallByPointer,
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        (0..SHARED_GLOBALS).prop_map(Step::AddShared),
        (0..SHARED_GLOBALS).prop_map(Step::SetShared),
        Just(Step::AddOwn),
        Just(Step::SetOwn),
        Just(Step::AddFromMemory),
        Just(Step::CallByName),
        Just(Step::CallByPointer),
    ]
}

fn instructions(step: &Step, library: usize) -> String {
    match step {
        Step::AddShared(global) => format!("global.get $shared{global} i32.add"),
        Step::SetShared(global) => format!("local.tee 0 global.set $shared{global} local.get 0"),
        Step::AddOwn => "global.get $own i32.add".to_owned(),
        Step::SetOwn => "local.tee 0 global.set $own local.get 0".to_owned(),
        Step::AddFromMemory => "global.get $base i32.load8_u i32.add".to_owned(),
        Step::CallByName | Step::CallByPointer if library + 1 == LIBRARIES => String::new(),
        Step::CallByName => "call $next".to_owned(),
        Step::CallByPointer => "global.get $base i32.const 1 i32.add call_indirect (param i32) (result i32)".to_owned(),
    }
}

/// Each library's number is both its slot in the table and its address in the memory.
fn main_module() -> String {
    let mut fields = format!(r#"(memory (export "memory") 1) (table (export "table") {} funcref)"#, LIBRARIES + 1);
    for global in 0..SHARED_GLOBALS {
        fields += &format!(r#"(global (export "shared{global}") (mut i32) (i32.const {}))"#, 1000 + global);
    }
    for library in 0..=LIBRARIES {
        fields += &format!(
            r#"(global (export "base{library}") i32 (i32.const {library}))
               (func (export "run{library}") (param i32) (result i32)
                 (call_indirect (param i32) (result i32) (local.get 0) (i32.const {library})))"#
        );
    }
    format!("(core module $main {fields}) (core instance $main (instantiate $main))")
}

fn library_module(library: usize, steps: &[Step]) -> String {
    // Each library numbers the shared globals in its own way.
    let mut imports = String::new();
    for position in 0..SHARED_GLOBALS {
        let global = (position + library) % SHARED_GLOBALS;
        imports += &format!(r#"(import "main" "shared{global}" (global $shared{global} (mut i32)))"#);
    }
    let mut code = String::new();
    for step in steps {
        code += &format!(" {} i32.const 31 i32.mul", instructions(step, library));
    }
    let next = library + 1;
    format!(
        r#"(core module $library{library}
             (import "main" "memory" (memory 0))
             (import "main" "table" (table 0 funcref))
             (import "main" "base{library}" (global $base i32))
             (import "main" "run{next}" (func $next (param i32) (result i32)))
             {imports}
             (global $own (mut i32) (i32.const {library}))
             (func $run (param i32) (result i32) local.get 0 {code})
             (elem (global.get $base) func $run)
             (data (global.get $base) "{library}"))
           (core instance (instantiate $library{library} (with "main" (instance $main))))"#
    )
}

fn component(libraries: &[Vec<Step>]) -> Vec<u8> {
    let mut definitions = main_module();
    for (library, steps) in libraries.iter().enumerate() {
        definitions += &library_module(library, steps);
    }
    definitions += r#"(func (export "run") (param "number" s32) (result s32) (canon lift (core func $main "run0")))"#;
    wat::parse_str(format!("(component {definitions})")).unwrap()
}

fn any_libraries() -> impl Strategy<Value = Vec<Vec<Step>>> {
    prop::collection::vec(prop::collection::vec(any_step(), 0..10), LIBRARIES)
}

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn linking_changes_no_result(libraries in any_libraries()) {
        let component = component(&libraries);
        let mut original = Guest::new(&component);
        let mut linked = Guest::new(&toolbay_static_link::link(&component).unwrap());
        for number in 1..4 {
            let expected: i32 = original.call("run", (number,)).unwrap();
            prop_assert_eq!(linked.call("run", (number,)), Ok(expected));
        }
    }
}
