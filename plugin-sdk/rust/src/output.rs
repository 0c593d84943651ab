//! Turns what a function returns into the contract's results.

use crate::bindings::exports::toolbay::plugin::tools;
use crate::finite::to_json;
use crate::{Content, Document, Message, Result, Value, json};
use schemars::JsonSchema;
use serde::Serialize;

/// A tool's whole result, for when a plain return value says too little.
#[derive(Clone, Debug, PartialEq)]
pub struct Output(pub(crate) tools::Output);

impl Output {
    pub fn new(content: impl IntoIterator<Item = Content>) -> Self {
        let content = content.into_iter().map(|block| block.0).collect();
        Self(tools::Output { content, structured: None, is_error: false, extra: None })
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::new([Content::text(text)])
    }

    /// Adds structured output. `#[tool(output = Type)]` declares its schema.
    pub fn structured(self, value: &impl Serialize) -> Result<Self> {
        Ok(Self(tools::Output { structured: Some(to_json(value)?), ..self.0 }))
    }

    /// Marks the result as a failure.
    pub fn error(self) -> Self {
        Self(tools::Output { is_error: true, ..self.0 })
    }

    pub fn meta(self, meta: Value) -> Self {
        Self(tools::Output { extra: Some(json!({"_meta": meta}).to_string()), ..self.0 })
    }
}

/// Tells a `Result`, under any alias, from other values: a type's own method comes before a trait's.
pub struct Returned<T>(pub T);

impl<T, E> Returned<Result<T, E>> {
    pub fn outcome(self) -> Result<T>
    where
        crate::Error: From<E>,
    {
        Ok(self.0?)
    }
}

pub trait Infallible<T> {
    fn outcome(self) -> Result<T>;
}

impl<T> Infallible<T> for Returned<T> {
    fn outcome(self) -> Result<T> {
        Ok(self.0)
    }
}

/// `Marker` only keeps the implementations from overlapping.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return a `String`, a type marked `#[toolbay_sdk::data]`, `Content`, `Vec<Content>` or `Output`, or a `Result` of one"
)]
pub trait IntoOutput<Marker> {
    fn schema() -> Option<Value> {
        None
    }

    fn into_output(self) -> Result<Output>;
}

pub struct Data;
pub struct Blocks;

pub fn output_schema<T: IntoOutput<Marker>, Marker>(
    _function: fn(&crate::Context, &str) -> Result<T>,
) -> Option<Value> {
    T::schema()
}

impl<T: Serialize + JsonSchema> IntoOutput<Data> for T {
    fn schema() -> Option<Value> {
        let always_structured =
            |schema: &Value| schema["type"].as_str().is_some_and(|kind| kind != "string" && kind != "null");
        Some(crate::schema::schema_of_output::<T>()).filter(always_structured)
    }

    fn into_output(self) -> Result<Output> {
        if let Ok(Value::String(text)) = serde_json::to_value(&self) {
            return Ok(Output::text(text));
        }
        // Not from a `Value`, which widens an `f32`, has no `u128`, and rounds the numbers of a `JsonText`.
        let json = to_json(&self)?;
        if json == "null" {
            return Ok(Output::new([]));
        }
        Ok(Output(tools::Output { structured: Some(json.clone()), ..Output::text(json).0 }))
    }
}

impl IntoOutput<Blocks> for Output {
    fn into_output(self) -> Result<Output> {
        Ok(self)
    }
}

impl IntoOutput<Blocks> for Content {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new([self]))
    }
}

impl IntoOutput<Blocks> for Vec<Content> {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new(self))
    }
}

#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    note = "return text, bytes, a `Document` or a `Vec<Document>`"
)]
pub trait IntoDocuments {
    fn into_documents(self, uri: &str) -> Vec<Document>;
}

#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    note = "return text, a `Message` or a `Vec<Message>`"
)]
pub trait IntoMessages {
    fn into_messages(self) -> Vec<Message>;
}

macro_rules! conversions {
    ($name:ident::$method:ident $parameters:tt -> $item:ty { $($($from:ty)|+ => $body:expr;)+ }) => {
        $($(impl $name for $from {
            fn $method $parameters -> Vec<$item> { $body }
        })+)+
    };
}

conversions!(IntoDocuments::into_documents(self, _uri: &str) -> Document {
    String | &str => vec![Document::text(_uri, self)];
    Vec<u8> | &[u8] => vec![Document::blob(_uri, self)];
    Document => vec![self];
    Vec<Document> => self;
});

conversions!(IntoMessages::into_messages(self) -> Message {
    String | &str => vec![Message::user(self)];
    Message => vec![self];
    Vec<Message> => self;
});
