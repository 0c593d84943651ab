//! The JSON types that a schema allows.

use super::text::exact_number;
use serde_json::Value;

/// A set of types. One that has numbers has integers too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const NUMBER: Self = Self(2 | 4);
    pub const BOOLEAN: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const ANY: Self = Self(127);

    /// It knows the names from programming languages that documents use by mistake. Any other allows everything.
    pub fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "string" | "str" | "text" | "file" | "date" | "datetime" | "date-time" | "uuid" => Self::STRING,
            "integer" | "int" | "long" | "int32" | "int64" => Self::INTEGER,
            "number" | "float" | "double" | "decimal" => Self::NUMBER,
            "boolean" | "bool" => Self::BOOLEAN,
            "object" | "dict" | "map" => Self::OBJECT,
            "array" | "list" => Self::ARRAY,
            "null" => Self::NULL,
            _ => Self::ANY,
        }
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_f64() => Self::NUMBER,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn has(self, other: Self) -> bool {
        self.shared_with(other) == other
    }

    /// Whether it is that type and no other, but for null.
    pub fn is_only(self, other: Self) -> bool {
        self.without(Self::NULL) == other
    }

    /// The value of the keyword `type`.
    pub fn to_keyword(self) -> Value {
        let number = if self.has(Self::NUMBER) { "number" } else { "integer" };
        let all = [
            (Self::STRING, "string"),
            (Self::INTEGER, number),
            (Self::BOOLEAN, "boolean"),
            (Self::OBJECT, "object"),
            (Self::ARRAY, "array"),
            (Self::NULL, "null"),
        ];
        let names: Vec<&str> = all.into_iter().filter(|(types, _)| self.has(*types)).map(|(_, name)| name).collect();
        if let [only] = names[..] { only.into() } else { names.into() }
    }

    /// A single value as one of these types, such as `"10"` as the integer 10. A list or an object gives nothing.
    pub fn fit(self, value: &Value) -> Option<Value> {
        let converted = match value {
            Value::Array(_) | Value::Object(_) => return None,
            Value::Number(_) if self.has(Self::INTEGER) => exact_number(value)?.into(),
            _ if self.has(Self::of(value)) => value.clone(),
            Value::Number(_) | Value::Bool(_) => value.to_string().into(),
            Value::String(text) if text == "true" || text == "false" => (text == "true").into(),
            _ => exact_number(value)?.into(),
        };
        self.has(Self::of(&converted)).then_some(converted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_integer_is_a_number_too() {
        assert_eq!(Types::NUMBER.shared_with(Types::INTEGER).to_keyword(), "integer");
        assert_eq!(Types::NUMBER.with(Types::INTEGER).with(Types::NULL).to_keyword(), json!(["number", "null"]));
    }

    #[test]
    fn a_value_is_converted_only_to_a_type_that_can_hold_it() {
        assert_eq!(Types::INTEGER.fit(&json!("10")), Some(json!(10)));
        assert_eq!(Types::INTEGER.fit(&json!(1.5)), None);
        assert_eq!(Types::STRING.fit(&json!(false)), Some(json!("false")));
        assert_eq!(Types::ANY.fit(&json!("10")), Some(json!("10")));
        assert_eq!(Types::BOOLEAN.fit(&json!("1")), None);
    }
}
