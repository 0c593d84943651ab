//! Reads what the SDK's functions return. Its `src/wasm/outcome.ts` has the types.

use crate::native::Text;
use mcp_client::bindings::tools::Output;
use mcp_client::bindings::types::{Content, Pause, Question, Stop, TaskNeed};
use rquickjs::convert::List;
use rquickjs::{Ctx, FromJs, Object, Result, Value};

/// A result, or an object whose `stop` says why there is none.
pub struct Outcome<T>(pub std::result::Result<T, Stop>);

impl<'js, T: FromJs<'js>> FromJs<'js> for Outcome<T> {
    fn from_js(context: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        if let Some(object) = value.as_object()
            && let Some(kind) = object.get::<_, Option<String>>("stop")?
        {
            return Ok(Self(Err(read_stop(&kind, object)?)));
        }
        Ok(Self(Ok(T::from_js(context, value)?)))
    }
}

fn optional_text(object: &Object, key: &str) -> Result<Option<String>> {
    Ok(object.get::<_, Option<Text>>(key)?.map(|text| text.0))
}

fn read_stop(kind: &str, stop: &Object) -> Result<Stop> {
    let message = optional_text(stop, "message")?.unwrap_or_default();
    Ok(match kind {
        "not-found" => Stop::NotFound,
        "invalid-arguments" => Stop::InvalidArguments(message),
        "prefers-task" => Stop::NeedsTask(TaskNeed::Preferred),
        "requires-task" => Stop::NeedsTask(TaskNeed::Required),
        "needs-input" => {
            let mut questions = Vec::new();
            for List((key, method, params)) in stop.get::<_, Vec<List<(Text, Text, Text)>>>("questions")? {
                questions.push(Question { key: key.0, method: method.0, params: params.0 });
            }
            Stop::NeedsInput(Pause { questions, state: optional_text(stop, "state")?.map(String::into_bytes) })
        }
        _ => Stop::Failed(message),
    })
}

/// A tool's result. One that is only text is a string.
pub struct ToolOutput(pub Output);

impl<'js> FromJs<'js> for ToolOutput {
    fn from_js(context: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let Some(object) = value.as_object() else {
            let content = vec![Content::Text(Text::from_js(context, value)?.0)];
            return Ok(Self(Output { content, structured: None, is_error: false, extra: None }));
        };
        let mut content = Vec::new();
        for block in object.get::<_, Vec<Value>>("content")? {
            content.push(match block.as_object() {
                Some(block) => Content::Other(block.get::<_, Text>("json")?.0),
                None => Content::Text(Text::from_js(context, block)?.0),
            });
        }
        Ok(Self(Output {
            content,
            structured: optional_text(object, "structured")?,
            is_error: object.get("isError")?,
            extra: optional_text(object, "extra")?,
        }))
    }
}
