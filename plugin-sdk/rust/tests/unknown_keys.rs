//! An input schema forbids unknown keys, except where the author takes them.

use std::collections::BTreeMap;
use toolbay_sdk::__private::{input_schema, schema_of_output};
use toolbay_sdk::{JsonText, Value, data};

#[data]
struct Point {
    x: i32,
}

#[data]
#[serde(tag = "kind")]
enum Step {
    Stop,
    Move(Point),
}

#[data]
struct Renamed {
    #[serde(alias = "colour")]
    color: Option<String>,
}

#[data]
struct WithRest {
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[data]
struct WithStep {
    id: u32,
    #[serde(flatten)]
    step: Step,
}

#[data]
struct Everything {
    optional: Option<Point>,
    list: Vec<Point>,
    map: BTreeMap<String, Point>,
    step: Step,
    renamed: Renamed,
    with_rest: WithRest,
    with_step: WithStep,
    any: Value,
    text: JsonText,
    #[serde(flatten)]
    flattened: Point,
}

#[data]
struct Nothing {}

fn closed_objects(schema: &Value, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    if schema["additionalProperties"] == false {
        found.push(path.replace("/properties", ""));
    }
    for (key, inner) in schema.as_object().into_iter().flatten() {
        found.extend(closed_objects(inner, &format!("{path}/{key}")));
    }
    for (index, inner) in schema.as_array().into_iter().flatten().enumerate() {
        found.extend(closed_objects(inner, &format!("{path}/{index}")));
    }
    found
}

#[test]
fn only_objects_with_fixed_fields_are_closed() {
    let schema = input_schema::<Everything>();
    assert_eq!(
        closed_objects(&schema, ""),
        ["", "/optional", "/list/items", "/map/additionalProperties", "/step/oneOf/0", "/step/oneOf/1"]
    );
    assert!(!schema.to_string().contains("x-toolbay"));
    assert_eq!(closed_objects(&input_schema::<Nothing>(), ""), [""]);
}

#[data]
struct Group {
    children: Vec<Shape>,
}

#[data]
#[serde(tag = "kind")]
enum Shape {
    Group(Group),
}

#[data]
struct Drawing {
    root: Group,
    more: Vec<Shape>,
}

#[test]
fn a_closed_object_within_itself_lists_its_tag() {
    let schema = input_schema::<Drawing>();
    let closed = closed_objects(&schema, "");
    assert!(closed.contains(&"/$defs/Shape/oneOf/0".to_owned()), "{schema}");
    assert!(schema["$defs"]["Shape"]["oneOf"][0]["properties"]["kind"].is_object(), "{schema}");
}

#[data]
struct WithAny {
    id: u32,
    #[serde(flatten)]
    rest: Value,
}

#[data]
struct WithOptionalRest {
    id: u32,
    #[serde(flatten)]
    rest: Option<BTreeMap<String, u32>>,
}

#[data]
struct WithRenamed {
    id: u32,
    #[serde(flatten)]
    renamed: Renamed,
}

#[test]
fn what_is_flattened_can_keep_its_object_open() {
    for schema in [input_schema::<WithAny>(), input_schema::<WithOptionalRest>(), input_schema::<WithRenamed>()] {
        assert_eq!(closed_objects(&schema, ""), [""; 0], "{schema}");
    }
}

#[test]
fn an_output_schema_stays_open() {
    let schema = schema_of_output::<Everything>();
    assert_eq!(closed_objects(&schema, ""), [""; 0]);
    assert!(!schema.to_string().contains("x-toolbay"));
}
