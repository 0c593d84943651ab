//! JSON Schemas of WIT types. `value` converts the values.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

/// Types can share parts, so a small component can describe a vast schema.
const MAX_TYPES: usize = 2000;

#[derive(Default)]
pub struct Schemas {
    seen: usize,
}

/// A variant's cases, or those of a `result`, which is written as one.
pub(super) fn cases(ty: &Type) -> Vec<(&str, Option<Type>)> {
    match ty {
        Type::Variant(variant) => variant.cases().map(|case| (case.name, case.ty)).collect(),
        Type::Result(result) => vec![("ok", result.ok()), ("err", result.err())],
        _ => Vec::new(),
    }
}

fn tagged(name: &str, payload: Value) -> Value {
    json!({"type": "object", "properties": {name: payload}, "required": [name], "additionalProperties": false})
}

impl Schemas {
    /// The error says why the type has no form in JSON.
    pub fn of(&mut self, ty: &Type) -> Result<Value, String> {
        self.seen += 1;
        if self.seen > MAX_TYPES {
            return Err(format!("its types have more than {MAX_TYPES} parts"));
        }
        let integer = |minimum: i64, maximum: u64| json!({"type": "integer", "minimum": minimum, "maximum": maximum});
        Ok(match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::U64 => integer(0, u64::MAX),
            Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
            Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
            Type::S32 => integer(i32::MIN.into(), i32::MAX as u64),
            Type::S64 => integer(i64::MIN, i64::MAX as u64),
            Type::Float32 | Type::Float64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) if list.ty() == Type::U8 => {
                json!({"type": "string", "contentEncoding": "base64", "description": "Bytes in Base64."})
            }
            Type::List(list) => json!({"type": "array", "items": self.of(&list.ty())?}),
            Type::Record(record) => self.fields(record.fields().map(|field| (field.name, field.ty)))?,
            Type::Tuple(tuple) => {
                let parts = tuple.types().map(|ty| self.of(&ty)).collect::<Result<Vec<_>, _>>()?;
                // `items` never applies, and some clients refuse an array without it.
                json!({"type": "array", "prefixItems": parts, "items": {}, "minItems": parts.len(), "maxItems": parts.len()})
            }
            Type::Enum(names) => json!({"type": "string", "enum": names.names().collect::<Vec<_>>()}),
            Type::Flags(names) => {
                json!({"type": "array", "items": {"type": "string", "enum": names.names().collect::<Vec<_>>()}, "uniqueItems": true})
            }
            Type::Option(option) => json!({"anyOf": [self.some(&option.ty())?, {"type": "null"}]}),
            Type::Variant(_) | Type::Result(_) => {
                let case = |(name, payload): (&str, Option<Type>)| match payload {
                    Some(payload) => Ok(tagged(name, self.of(&payload)?)),
                    None => Ok(json!({"type": "string", "enum": [name]})),
                };
                json!({"anyOf": cases(ty).into_iter().map(case).collect::<Result<Vec<_>, String>>()?})
            }
            Type::Own(_) | Type::Borrow(_) => return Err("it uses a resource, which cannot outlast a call".into()),
            _ => return Err("it uses a stream, a future or another type that has no form in JSON".into()),
        })
    }

    /// An option inside an option is `{"some": ...}`, or the two kinds of nothing would look alike.
    fn some(&mut self, inner: &Type) -> Result<Value, String> {
        self.of(inner).map(|schema| if matches!(inner, Type::Option(_)) { tagged("some", schema) } else { schema })
    }

    pub fn fields<'a>(&mut self, fields: impl Iterator<Item = (&'a str, Type)>) -> Result<Value, String> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, ty) in fields {
            let schema = if let Type::Option(option) = &ty {
                self.some(&option.ty())?
            } else {
                required.push(name);
                self.of(&ty)?
            };
            properties.insert(name.into(), schema);
        }
        Ok(json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}))
    }
}
