use jsonschema::Validator;
use std::sync::LazyLock;
use toolbay_sandbox::plain::{schema::Schemas, value};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Type};

/// Each may use those before it, as `$t0` and so on.
const TYPES: [&str; 10] = [
    "(tuple bool u8 s16 u32 s64 u64)",
    "(tuple f32 f64 char string)",
    "(list u8)",
    r#"(enum "x" "y-z")"#,
    r#"(flags "p" "q")"#,
    "(option (option $t3))",
    r#"(record (field "a" $t4) (field "b-c" (option $t2)) (field "d" $t5))"#,
    r#"(variant (case "bare") (case "some" $t6) (case "other" f32))"#,
    "(result (list $t7) (error (result)))",
    "(list (tuple string (option $t8)))",
];

static COMPILED: LazyLock<Vec<(Type, Validator)>> = LazyLock::new(|| {
    let define = |(n, text)| format!(r#"(type $d{n} {text}) (export $t{n} "t{n}" (type $d{n}))"#);
    let text = format!("(component {})", TYPES.into_iter().enumerate().map(define).collect::<String>());
    let component = Component::new(&Default::default(), wat::parse_str(text).unwrap()).unwrap();
    let compile = |n| {
        let Some((ComponentItem::Type(ty), _)) = component.get_export(None, format!("t{n}")) else { panic!("no type") };
        let validator = jsonschema::validator_for(&Schemas::default().of(&ty).unwrap()).unwrap();
        (ty, validator)
    };
    (0..TYPES.len()).map(compile).collect()
});

/// Whatever JSON is taken for a value of a type is written back as JSON that fits its schema and means the same.
pub fn check(text: &[u8]) {
    let Ok(json) = toolbay_protocol::json::parse(text) else { return };
    for (ty, validator) in &*COMPILED {
        let read = |json| value::Reader { values_left: 1 << 20 }.read(json, ty);
        let Ok(first) = read(&json) else { continue };
        let written = value::write(first.clone(), ty).unwrap();
        assert!(validator.is_valid(&written), "{written} does not match its schema");
        assert_eq!(read(&written), Ok(first));
    }
}
