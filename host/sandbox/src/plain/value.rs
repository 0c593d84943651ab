//! WIT values to JSON and back, in the forms that `schema` describes.

use super::schema::cases;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use toolbay_rounding::{read_f32, read_f64};
use wasmtime::component::{Type, Val};

pub struct Reader {
    /// How many more values there is memory for.
    pub values_left: usize,
}

impl Reader {
    fn spend(&mut self, values: usize) -> Result<(), String> {
        self.values_left =
            self.values_left.checked_sub(values).ok_or("it is too large for the memory limit (limits.memory)")?;
        Ok(())
    }

    pub fn fields<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a str, Type)>,
        given: &Value,
    ) -> Result<Vec<(String, Val)>, String> {
        fields
            .map(|(name, ty)| {
                Ok((name.into(), self.read(&given[name], &ty).map_err(|why| format!("`{name}`: {why}"))?))
            })
            .collect()
    }

    pub fn read(&mut self, json: &Value, ty: &Type) -> Result<Val, String> {
        fn fit<T>(value: Option<T>) -> Result<T, String> {
            value.ok_or_else(|| "it is not of the function's type, or is out of its range".into())
        }
        fn integer<T: TryFrom<i128>>(json: &Value) -> Result<T, String> {
            fit(json.as_number().and_then(|number| number.as_i128()?.try_into().ok()))
        }
        self.spend(1)?;
        let (text, items) = (|| fit(json.as_str()), || fit(json.as_array()));
        Ok(match ty {
            Type::Bool => Val::Bool(fit(json.as_bool())?),
            Type::U8 => Val::U8(integer(json)?),
            Type::U16 => Val::U16(integer(json)?),
            Type::U32 => Val::U32(integer(json)?),
            Type::U64 => Val::U64(integer(json)?),
            Type::S8 => Val::S8(integer(json)?),
            Type::S16 => Val::S16(integer(json)?),
            Type::S32 => Val::S32(integer(json)?),
            Type::S64 => Val::S64(integer(json)?),
            Type::Float32 => Val::Float32(read_f32(&fit(json.as_number())?.to_string())?),
            Type::Float64 => Val::Float64(read_f64(&fit(json.as_number())?.to_string())?),
            Type::Char => Val::Char(fit(text()?.parse().ok())?),
            Type::String => Val::String(text()?.into()),
            Type::Enum(names) => Val::Enum(fit(names.names().find(|name| json == name))?.into()),
            Type::List(list) if list.ty() == Type::U8 => {
                let bytes = BASE64_STANDARD.decode(text()?).map_err(|error| format!("it is not Base64: {error}"))?;
                self.spend(bytes.len())?;
                Val::List(bytes.into_iter().map(Val::U8).collect())
            }
            Type::List(list) => {
                Val::List(items()?.iter().map(|item| self.read(item, &list.ty())).collect::<Result<_, _>>()?)
            }
            Type::Tuple(tuple) => Val::Tuple(
                fit(json.as_array().filter(|items| items.len() == tuple.types().len()))?
                    .iter()
                    .zip(tuple.types())
                    .map(|(item, ty)| self.read(item, &ty))
                    .collect::<Result<_, _>>()?,
            ),
            Type::Flags(names) => {
                let given = items()?;
                let set: Vec<_> =
                    names.names().filter(|name| given.iter().any(|item| item == name)).map(String::from).collect();
                Val::Flags(fit((set.len() == given.len()).then_some(set))?)
            }
            Type::Record(record) => {
                Val::Record(self.fields(record.fields().map(|field| (field.name, field.ty)), json)?)
            }
            Type::Option(_) if json.is_null() => Val::Option(None),
            Type::Option(option) => {
                let inner = option.ty();
                Val::Option(Some(
                    self.read(if matches!(inner, Type::Option(_)) { &json["some"] } else { json }, &inner)?.into(),
                ))
            }
            _ => {
                let (name, payload) =
                    fit(cases(ty).into_iter().find(|(name, _)| json == name || json.get(name).is_some()))?;
                let payload = payload.map(|ty| self.read(&json[name], &ty).map(Box::new)).transpose()?;
                match ty {
                    Type::Result(_) => Val::Result(if name == "ok" { Ok(payload) } else { Err(payload) }),
                    _ => Val::Variant(name.into(), payload),
                }
            }
        })
    }
}

pub fn write(value: Val, ty: &Type) -> Result<Value, String> {
    let number = |number: f64| {
        serde_json::Number::from_f64(number)
            .map(Value::from)
            .ok_or(format!("the result holds {number}, which JSON cannot"))
    };
    let case = |name: &str, payload: Option<Box<Val>>| {
        let payload_type = cases(ty).into_iter().find(|(case, _)| *case == name).and_then(|(_, ty)| ty);
        payload.zip(payload_type).map_or(Ok(json!(name)), |(payload, ty)| {
            write(*payload, &ty).map(|payload| Value::from_iter([(name, payload)]))
        })
    };
    Ok(match (value, ty) {
        (Val::Bool(flag), _) => flag.into(),
        (Val::U8(n), _) => n.into(),
        (Val::U16(n), _) => n.into(),
        (Val::U32(n), _) => n.into(),
        (Val::U64(n), _) => n.into(),
        (Val::S8(n), _) => n.into(),
        (Val::S16(n), _) => n.into(),
        (Val::S32(n), _) => n.into(),
        (Val::S64(n), _) => n.into(),
        // Through its shortest text, or 0.1 would be 0.10000000149011612.
        (Val::Float32(n), _) => {
            number(n.to_string().parse().ok().filter(|wide| *wide as f32 == n).unwrap_or(f64::from(n)))?
        }
        (Val::Float64(n), _) => number(n)?,
        (Val::Char(c), _) => c.to_string().into(),
        (Val::String(text) | Val::Enum(text), _) => text.into(),
        (Val::Flags(names), _) => names.into(),
        (Val::List(items), Type::List(list)) if list.ty() == Type::U8 => {
            let bytes = items.into_iter().filter_map(|item| if let Val::U8(byte) = item { Some(byte) } else { None });
            BASE64_STANDARD.encode(bytes.collect::<Vec<_>>()).into()
        }
        (Val::List(items), Type::List(list)) => {
            items.into_iter().map(|item| write(item, &list.ty())).collect::<Result<_, _>>()?
        }
        (Val::Tuple(items), Type::Tuple(tuple)) => {
            items.into_iter().zip(tuple.types()).map(|(item, ty)| write(item, &ty)).collect::<Result<_, _>>()?
        }
        (Val::Record(fields), Type::Record(record)) => {
            let present =
                fields.into_iter().zip(record.fields()).filter(|((_, value), _)| !matches!(value, Val::Option(None)));
            present.map(|((name, value), field)| Ok((name, write(value, &field.ty)?))).collect::<Result<_, String>>()?
        }
        (Val::Option(None), _) => Value::Null,
        (Val::Option(Some(inner)), Type::Option(option)) => match (write(*inner, &option.ty())?, option.ty()) {
            (inner, Type::Option(_)) => Value::from_iter([("some", inner)]),
            (inner, _) => inner,
        },
        (Val::Variant(name, payload), _) => case(&name, payload)?,
        (Val::Result(Ok(payload)), _) => case("ok", payload)?,
        (Val::Result(Err(payload)), _) => case("err", payload)?,
        _ => return Err("the result has no form in JSON".into()),
    })
}
