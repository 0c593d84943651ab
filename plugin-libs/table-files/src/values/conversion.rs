//! Turns a cell into a value of its column's type.

use super::meaning::Meaning;
use super::numbers::Plain;
use crate::options::{DateOrder, DecimalMark};
use crate::record::{Cell, Origin};
use crate::table::Value;
use std::borrow::Cow;

/// How the cells of one column are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conversion {
    AsWritten,
    /// As written, but without padding.
    Text,
    Boolean,
    Integer(DecimalMark),
    Real(DecimalMark),
    Decimal(DecimalMark),
    IsoDate,
    OtherDate(DateOrder),
}

impl Conversion {
    /// It is `None` for a cell that the column's profile did not allow for.
    #[inline]
    pub fn apply(self, cell: Cell<'_>) -> Option<Value<'_>> {
        let text = match self {
            Self::AsWritten => cell.written,
            Self::Text => cell.text(),
            // Of the cells that such a column may have, only a date starts with a digit.
            Self::IsoDate if cell.text().starts_with(|first: char| first.is_ascii_digit()) => cell.text(),
            _ => return self.apply_to_meaning(cell),
        };
        if text.is_empty() && cell.origin != Origin::JsonText {
            return Some(Value::Null);
        }
        Some(Value::Text(Cow::Borrowed(text)))
    }

    #[inline]
    fn apply_to_meaning(self, cell: Cell<'_>) -> Option<Value<'_>> {
        match (self, Meaning::of(cell)) {
            (_, Meaning::Empty | Meaning::Missing) => Some(Value::Null),
            (Self::Boolean, Meaning::Boolean(is_true)) => Some(Value::Integer(is_true.into())),
            (Self::OtherDate(order), Meaning::Date(date)) => Some(Value::Text(date.to_iso(order)?.into())),
            (Self::Real(_), Meaning::Infinite(infinity)) => Some(Value::Real(infinity)),
            (Self::Decimal(_), Meaning::Infinite(_)) => Some(Value::Text(cell.text().into())),
            (Self::Integer(mark) | Self::Real(mark) | Self::Decimal(mark), meaning) => {
                let mark = if cell.origin == Origin::Number { DecimalMark::Point } else { mark };
                match meaning {
                    Meaning::Plain(plain) if mark == DecimalMark::Point || plain.decimals == 0 => self.number(plain),
                    Meaning::Plain(plain) => self.number(Plain::parse(&plain.text.replace('.', ""))?),
                    Meaning::Spelled(_, readings) => self.number(Plain::parse(readings[mark as usize].as_ref()?)?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    #[inline]
    fn number(self, plain: Plain<'_>) -> Option<Value<'static>> {
        match self {
            Self::Integer(_) => plain.to_integer().map(Value::Integer),
            Self::Real(_) => Some(Value::Real(plain.to_float())),
            _ => Some(Value::Text(plain.text.to_owned().into())),
        }
    }
}
