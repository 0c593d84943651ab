//! Takes random values of random WIT types to JSON and back, and checks the JSON against its schema.

use super::{schema, value};
use proptest::prelude::*;
use proptest::strategy::Union;
use proptest::test_runner::{RngSeed, TestRunner};
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Type, Val};

fn type_texts() -> impl Strategy<Value = String> {
    let leaves =
        r#"bool|[us](8|16|32|64)|f32|f64|char|string|\(list u8\)|\(enum "x" "y-z"\)|\(flags "p" "q"\)|\(result\)"#;
    leaves.prop_recursive(4, 12, 2, |inner| {
        (0..7, inner.clone(), inner).prop_map(|(kind, a, b)| match kind {
            0 => format!("(list {a})"),
            1 | 2 => format!("(option {a})"),
            3 => format!("(tuple {a} {b})"),
            4 => format!(r#"(record (field "a" {a}) (field "b-c" (option {b})))"#),
            5 => format!(r#"(variant (case "bare") (case "some" {a}) (case "other" {b}))"#),
            _ => format!("(result {a} (error {b}))"),
        })
    })
}

/// A component can export a record, variant, enum or flags only under a name, so each part gets one.
fn compile(engine: &Engine, text: &str) -> Type {
    let (mut stack, mut definitions, mut count) = (vec![String::new()], String::new(), 0);
    for c in format!("(tuple {text})").chars() {
        match c {
            '(' => stack.push("(".into()),
            ')' => {
                let mut part = stack.pop().unwrap() + ")";
                if !["(field", "(case", "(error"].iter().any(|inner| part.starts_with(inner)) {
                    count += 1;
                    definitions +=
                        &format!(r#"(type $d{count} {part}) (export $t{count} "t{count}" (type $d{count}))"#);
                    part = format!("$t{count}");
                }
                *stack.last_mut().unwrap() += &part;
            }
            c => stack.last_mut().unwrap().push(c),
        }
    }
    let component = Component::new(engine, wat::parse_str(format!("(component {definitions})")).unwrap()).unwrap();
    let Some((ComponentItem::Type(ty), _)) = component.get_export(None, format!("t{count}")) else { panic!("no type") };
    ty
}

fn values(ty: &Type) -> BoxedStrategy<Val> {
    macro_rules! integers {
        ($case:ident, $integer:ty) => {
            prop_oneof![any::<$integer>(), Just(<$integer>::MIN), Just(<$integer>::MAX)].prop_map(Val::$case).boxed()
        };
    }
    let payload = |ty: Option<Type>| {
        ty.map_or(Just(None).boxed(), |ty| values(&ty).prop_map(|value| Some(Box::new(value))).boxed())
    };
    match ty {
        Type::Bool => any::<bool>().prop_map(Val::Bool).boxed(),
        Type::U8 => integers!(U8, u8),
        Type::U16 => integers!(U16, u16),
        Type::U32 => integers!(U32, u32),
        Type::U64 => integers!(U64, u64),
        Type::S8 => integers!(S8, i8),
        Type::S16 => integers!(S16, i16),
        Type::S32 => integers!(S32, i32),
        Type::S64 => integers!(S64, i64),
        Type::Float32 => any::<f32>().prop_map(Val::Float32).boxed(),
        Type::Float64 => any::<f64>().prop_map(Val::Float64).boxed(),
        Type::Char => any::<char>().prop_map(Val::Char).boxed(),
        Type::String => "(?s).{0,5}".prop_map(Val::String).boxed(),
        Type::List(list) => prop::collection::vec(values(&list.ty()), 0..4).prop_map(Val::List).boxed(),
        Type::Tuple(tuple) => tuple.types().map(|ty| values(&ty)).collect::<Vec<_>>().prop_map(Val::Tuple).boxed(),
        Type::Record(record) => record
            .fields()
            .map(|field| (Just(field.name.to_owned()), values(&field.ty)))
            .collect::<Vec<_>>()
            .prop_map(Val::Record)
            .boxed(),
        Type::Enum(names) => {
            prop::sample::select(names.names().map(String::from).collect::<Vec<_>>()).prop_map(Val::Enum).boxed()
        }
        Type::Flags(names) => prop::sample::subsequence(names.names().map(String::from).collect::<Vec<_>>(), 0..=2)
            .prop_map(Val::Flags)
            .boxed(),
        Type::Option(option) => prop_oneof![payload(None), payload(Some(option.ty()))].prop_map(Val::Option).boxed(),
        Type::Result(result) => prop_oneof![payload(result.ok()).prop_map(Ok), payload(result.err()).prop_map(Err)]
            .prop_map(Val::Result)
            .boxed(),
        _ => {
            let cases = schema::cases(ty).into_iter().map(|(name, ty)| (Just(name.to_owned()), payload(ty)));
            Union::new(cases).prop_map(|(name, payload)| Val::Variant(name, payload)).boxed()
        }
    }
}

#[test]
fn values_survive_json_and_match_their_schema() {
    let engine = Engine::default();
    let runner = |cases| {
        TestRunner::new(ProptestConfig {
            cases,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })
    };
    let check_type = |text: String| {
        let ty = compile(&engine, &text);
        let validator = jsonschema::validator_for(&schema::Schemas::default().of(&ty).unwrap()).unwrap();
        let check_value = |original: Val| {
            let json = serde_json::from_str(&value::write(original.clone(), &ty).unwrap().to_string()).unwrap();
            prop_assert!(validator.is_valid(&json), "{} does not match its schema", json);
            prop_assert_eq!(value::Reader { values_left: usize::MAX }.read(&json, &ty), Ok(original));
            Ok(())
        };
        runner(16).run(&values(&ty), check_value).map_err(|error| TestCaseError::fail(error.to_string()))
    };
    runner(150).run(&type_texts(), check_type).unwrap();
}
