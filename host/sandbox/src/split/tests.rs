use super::generated::{memory_module, restorer_module};
use super::layout::{READ_GLOBAL, READ_MEMORY};
use super::{Parts, Shell, Split, split};
use std::sync::Arc;
use wasmtime::component::{Component, Instance, Linker};
use wasmtime::{Engine, Module, Store};

/// `step` changes a global of each kind, in two modules, and the memory. It gives a number made of them all.
fn counter(data: &str, pages: u32, more_in_library: &str) -> Vec<u8> {
    let text = format!(
        r#"(component
            (core module $main
                (memory (export "memory") {pages} 100)
                (global $fixed i32 (i32.const 7))
                (global $small (mut i32) (i32.const -5))
                (global $unchanged (mut i32) (i32.const 3))
                (global $large (mut i64) (i64.const 0x100000000))
                (func (export "step") (result i64)
                    (global.set $small (i32.add (global.get $small) (i32.const 1)))
                    (global.set $large (i64.add (global.get $large) (i64.const 10)))
                    (i64.add (global.get $large) (i64.extend_i32_s (global.get $small))))
                (data (i32.const 16) "{data}"))
            (core module $library
                (import "main" "memory" (memory 1))
                (import "main" "step" (func $step (result i64)))
                (global $single (mut f32) (f32.const 0.5))
                (global $double (mut f64) (f64.const 0.25))
                (func (export "step") (result i64)
                    (global.set $single (f32.add (global.get $single) (f32.const 100)))
                    (global.set $double (f64.add (global.get $double) (f64.const 1000)))
                    (i32.store8 (i32.const 16) (i32.add (i32.load8_u (i32.const 16)) (i32.const 1)))
                    (drop (memory.grow (i32.const 1)))
                    (i64.add (call $step) (i64.trunc_f32_s (global.get $single)))
                    (i64.add (i64.trunc_f64_s (global.get $double)))
                    (i64.add (i64.mul (i64.load8_u (i32.const 16)) (i64.const 10000)))
                    (i64.add (i64.mul (i64.extend_i32_u (memory.size)) (i64.const 10000000))))
                {more_in_library})
            (core instance $main (instantiate $main))
            (core instance $library (instantiate $library (with "main" (instance $main))))
            (func (export "step") (result s64) (canon lift (core func $library "step"))))"#
    );
    wat::parse_str(text).unwrap()
}

fn compile(engine: &Engine, split: Split) -> Parts {
    let reader = split.reader.map(|reader| Module::new(engine, reader).unwrap());
    let shell = Shell { layout: split.layout, component: Component::new(engine, split.shell).unwrap(), reader };
    Parts::new(Arc::new(shell), Module::new(engine, split.memory).unwrap())
}

fn step(store: &mut Store<()>, instance: Instance) -> i64 {
    instance.get_typed_func::<(), (i64,)>(&mut *store, "step").unwrap().call(store, ()).unwrap().0
}

#[test]
fn a_copy_goes_on_as_the_whole_component_would() {
    let engine = Engine::default();
    let mut store = Store::new(&engine, ());
    let bytes = counter("a", 2, "");
    let whole = Linker::new(&engine).instantiate(&mut store, &Component::new(&engine, &bytes).unwrap()).unwrap();
    let expected: Vec<i64> = (0..3).map(|_| step(&mut store, whole)).collect();

    let parts = compile(&engine, split(&bytes, true).unwrap());
    let original = parts.link(Linker::new(&engine)).unwrap().instantiate(&mut store).unwrap();
    assert_eq!(step(&mut store, original), expected[0]);

    let read_global = original.get_typed_func::<(u32,), (u64,)>(&mut store, READ_GLOBAL).unwrap();
    let mut values = Vec::new();
    for (position, global) in (0..).zip(parts.shell.layout.globals.clone().unwrap()) {
        values.push((global, read_global.call(&mut store, (position,)).unwrap().0));
    }
    assert_eq!(values.len(), 5);
    let read_memory = original.get_typed_func::<(), (Vec<u8>,)>(&mut store, READ_MEMORY).unwrap();
    let (contents,) = read_memory.call(&mut store, ()).unwrap();
    let copied = Parts {
        memory: Module::new(&engine, memory_module(&contents, parts.shell.layout.maximum_pages)).unwrap(),
        globals: Some(Module::new(&engine, restorer_module(&values)).unwrap()),
        shell: parts.shell,
    };
    for _ in 0..2 {
        let copy = copied.link(Linker::new(&engine)).unwrap().instantiate(&mut store).unwrap();
        assert_eq!([step(&mut store, copy), step(&mut store, copy)], expected[1..]);
    }
}

#[test]
fn components_that_differ_only_in_their_memory_have_one_shell() {
    let first = split(&counter("a", 2, ""), true).unwrap();
    let second = split(&counter("something else", 9, ""), true).unwrap();
    let other_code = split(&counter("a", 2, "(func)"), true).unwrap();
    assert_eq!(first.layout.shell_digest, second.layout.shell_digest);
    assert_ne!(first.memory, second.memory);
    assert_ne!(first.layout.shell_digest, other_code.layout.shell_digest);
}

#[test]
fn what_a_copy_would_repeat_or_lose_rules_copies_out() {
    let obstacles =
        ["(func $start) (start $start)", r#"(data (i32.const 99) "x")"#, "(global (mut funcref) (ref.null func))"];
    for obstacle in obstacles {
        let split = split(&counter("a", 2, obstacle), true).unwrap();
        assert!(split.layout.globals.is_none(), "{obstacle}");
        compile(&Engine::default(), split);
    }
}

#[test]
fn a_component_that_gives_a_module_a_second_index_stays_whole() {
    let text = r#"(component
        (core module $first)
        (export $again "first" (core module $first))
        (core module $second (memory 1))
        (core instance (instantiate $again)))"#;
    let error = split(&wat::parse_str(text).unwrap(), true).err().unwrap();
    assert_eq!(error.to_string(), "it passes a core module on");
}

#[test]
fn a_component_with_two_memories_or_little_data_stays_whole() {
    assert!(split(&counter("a", 2, "(memory 1)"), true).is_err());
    assert!(split(&counter("a", 2, ""), false).is_err());
    assert!(split(&counter(&"a".repeat(5 << 20), 90, ""), false).is_ok());
}
