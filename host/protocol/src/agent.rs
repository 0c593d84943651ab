//! The clients that are known to hand a tool's result to a model, and what they need so that the model gets all of it.
//!
//! Each shows a model only one half of a result that has both content and structured output. Claude Code and Codex show
//! the structured half, in which text is escaped, an image is Base64, and the host's notes are missing. Gemini CLI and
//! opencode show the content. So all four are sent everything as content, and no schema that would demand more.

use crate::json::field;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// From here on, a double cannot tell an integer from its neighbour.
const FIRST_INEXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// Its name is only what a client says of itself, so it may decide the form of a result and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Agent {
    ClaudeCode,
    Codex,
    GeminiCli,
    Opencode,
}

impl Agent {
    pub fn from_client_info(info: &Value) -> Option<Self> {
        match field(info.as_object()?, "name")?.as_str()? {
            "claude-code" => Some(Self::ClaudeCode),
            "codex-mcp-client" => Some(Self::Codex),
            "gemini-cli-mcp-client" => Some(Self::GeminiCli),
            "opencode" => Some(Self::Opencode),
            _ => None,
        }
    }

    /// Finishes a result that has only content.
    pub fn fit(self, result: &mut Value) {
        // Where there is no structured output, Gemini CLI makes it by parsing the first text, and then fails the call
        // if that is not an object. It never shows structured output, so an empty object does no harm.
        if self == Self::GeminiCli && result["content"][0]["text"].as_str().is_some_and(may_be_json_but_no_object) {
            result["structuredContent"] = json!({});
        }
    }

    /// What to tell the model if this agent may have changed a number on its way to the tool.
    pub fn rounding_note(self, arguments: &Value) -> Option<String> {
        let number = first_inexact_number(arguments)?;
        let when = if self == Self::Codex { " that a script passes" } else { "" };
        Some(format!(
            "Note: the tool was given the number {}. This client rounds any integer past 2^53{when}, so check that \
             its digits are the ones that you meant. To keep every digit, send it as a string.",
            crate::excerpt(&number.to_string())
        ))
    }
}

/// Rewrites a tool's definition for any agent.
pub(crate) fn fit_tool(tool: &mut Value) {
    let Value::Object(tool) = tool else { return };
    // An agent would fail a call that lacks the structured output that a schema promises.
    tool.shift_remove("outputSchema");
    if let Some(schema) = tool.get_mut("inputSchema") {
        leave_unknown_keys_to_the_host(schema);
    }
}

/// Gemini CLI would refuse an unknown key itself, without naming it. The host's refusal names it, and the nearest one.
fn leave_unknown_keys_to_the_host(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    if keywords.get("additionalProperties") == Some(&Value::Bool(false)) {
        keywords.shift_remove("additionalProperties");
    }
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.values_mut().for_each(leave_unknown_keys_to_the_host);
    }
    if let Some(items) = keywords.get_mut("items") {
        leave_unknown_keys_to_the_host(items);
    }
}

fn may_be_json_but_no_object(text: &str) -> bool {
    let text = text.trim();
    let is_word = matches!(text, "true" | "false" | "null");
    is_word || text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '-' | '"' | '['))
}

/// A large number that has passed through JavaScript is spelled as a double, so one that is not has kept its digits.
fn first_inexact_number(value: &Value) -> Option<&Value> {
    match value {
        Value::Array(items) => items.iter().find_map(first_inexact_number),
        Value::Object(fields) => fields.values().find_map(first_inexact_number),
        Value::Number(number) => {
            let double = number.as_f64()?;
            if double.abs() < FIRST_INEXACT_INTEGER {
                return None;
            }
            let spelling = number.to_string();
            let is_spelled_as_double = spelling.contains(['e', 'E']) || spelling == double.to_string();
            if is_spelled_as_double { Some(value) } else { None }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gemini_cli_is_kept_from_parsing_any_json_that_is_no_object() {
        for (text, is_guarded) in [
            ("6", true),
            ("-0.5\n", true),
            (" \"a\"", true),
            ("[1]", true),
            ("null", true),
            ("false\n", true),
            ("{\"a\":1}", false),
            ("null and void", false),
            ("", false),
        ] {
            let mut result = json!({"content": [{"type": "text", "text": text}]});
            Agent::GeminiCli.fit(&mut result);
            assert_eq!(result.get("structuredContent").is_some(), is_guarded, "{text}");
        }
    }

    #[test]
    fn only_a_number_that_may_have_been_rounded_gets_a_note() {
        let note = |arguments| Agent::ClaudeCode.rounding_note(&arguments);
        assert!(note(json!({"a": [{"id": 9_007_199_254_740_992_u64}]})).unwrap().contains("number 9007199254740992."));
        assert!(note(json!({"id": -1_234_567_890_123_456_800_i64})).is_some());
        assert_eq!(note(json!({"id": 9_007_199_254_740_991_u64, "text": "9007199254740992", "half": 0.5})), None);
        assert_eq!(note(json!({"id": 9_007_199_254_740_993_u64})), None);
    }
}
