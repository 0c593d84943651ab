//! The schema of a tool's arguments, which for a lenient plugin is compiled only once the tool is called.

use super::compiled::{MAX_PARTS, Schema, SchemaCompiler};
use super::loosen::loosen;
use super::size::count_parts;
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};

pub enum InputSchema {
    Exact(Schema),
    /// No tool is left out for a fault of this schema, so nothing has to be known of it before a call.
    Lenient {
        tool_definition: Arc<Value>,
        compiled: OnceLock<Schema>,
    },
}

impl InputSchema {
    pub fn lenient(tool_definition: Arc<Value>) -> Self {
        Self::Lenient { tool_definition, compiled: OnceLock::new() }
    }

    /// See [`Schema::is_plainly_valid`]. It never compiles.
    pub fn is_plainly_valid(&self, value: &Value) -> bool {
        match self {
            Self::Exact(schema) => schema.is_plainly_valid(value),
            Self::Lenient { compiled, .. } => compiled.get().is_some_and(|schema| schema.is_plainly_valid(value)),
        }
    }

    /// It may block its thread to compile.
    pub fn compiled(&self) -> &Schema {
        match self {
            Self::Exact(schema) => schema,
            Self::Lenient { tool_definition, compiled } => {
                compiled.get_or_init(|| compile_loosely(&tool_definition["inputSchema"]))
            }
        }
    }
}

/// A schema that is past the limits checks nothing.
fn compile_loosely(schema: &Value) -> Schema {
    if count_parts(schema, MAX_PARTS).is_some()
        && let Ok(compiled) = SchemaCompiler::default().compile(&loosen(schema))
    {
        return compiled;
    }
    SchemaCompiler::default().compile(&json!({})).expect("the empty schema is valid")
}
