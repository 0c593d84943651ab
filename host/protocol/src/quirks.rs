//! Valid tools that known clients reject. The limits come from those clients' public bug reports.

use serde_json::Value;

const VS_CODE_TOOLS: usize = 128;
/// Cursor counts the server's name too.
const CURSOR_NAME: usize = 60 - "toolbay".len();

pub fn rejections(tools: &[&Value]) -> Vec<String> {
    let mut found = Vec::new();
    if tools.len() > VS_CODE_TOOLS {
        found.push(format!(
            "VS Code takes at most {VS_CODE_TOOLS} tools, and there are {}; choose some with `tools` in the config",
            tools.len()
        ));
    }
    for tool in tools {
        let (name, schema) = (tool["name"].as_str().unwrap_or_default(), &tool["inputSchema"]);
        let anywhere = |test: fn(&Value) -> bool| any_subschema(schema, test);
        let is_reference = |property: &Value| property.get("$ref").is_some();
        let quirks = [
            (name.len() > CURSOR_NAME, "Cursor rejects a name of more than 60 characters, counting the server's"),
            (
                ["oneOf", "anyOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some()),
                "Claude and OpenAI reject oneOf, anyOf and allOf at the top of an input schema",
            ),
            (
                anywhere(|part| part["type"] == "object" && part.get("properties").is_none()),
                "OpenAI rejects an object schema without `properties`",
            ),
            (
                anywhere(|part| part.get("$ref").is_some() || part.get("$defs").is_some()),
                "Gemini rejects $ref and $defs",
            ),
            (
                anywhere(|part| part["type"] == "array" && part.get("items").is_none()),
                "VS Code rejects an array schema without `items`",
            ),
            (
                schema["properties"].as_object().is_some_and(|properties| properties.values().any(is_reference)),
                "Claude sends an argument whose schema is a $ref as a string, which Toolbay reads as JSON where it can",
            ),
        ];
        found.extend(quirks.into_iter().filter(|(applies, _)| *applies).map(|(_, quirk)| format!("{name}: {quirk}")));
    }
    found
}

fn any_subschema(schema: &Value, test: fn(&Value) -> bool) -> bool {
    let named = ["properties", "$defs", "patternProperties"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_object())
        .flat_map(|all| all.values());
    let listed = ["oneOf", "anyOf", "allOf", "prefixItems"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_array())
        .flatten();
    let single = ["items", "additionalProperties", "not", "if", "then", "else"]
        .into_iter()
        .filter_map(|keyword| schema.get(keyword));
    test(schema) || named.chain(listed).chain(single).any(|inner| any_subschema(inner, test))
}
