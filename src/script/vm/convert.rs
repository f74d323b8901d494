//! Lua values to plain data. A table can hold itself, or one table a billion times, so every
//! walk over one spends from an allowance.

use mlua::{Error, LuaString, Result, Table, Value};
use serde_json::Value as Json;

use super::functions::{Callable, Functions};
use super::modules::Modules;
use super::{budget, handles};
use crate::script::data::{self, Data, Kind, Origin};

const DEEPEST: u32 = 64;
const MOST_VALUES: usize = 500_000;
const MOST_TEXT: usize = 32 << 20;

pub struct Allowance {
    most_values: usize,
    values: usize,
    text: usize,
}

/// A table's list part, in order and with each item's index, and its named part.
#[derive(Default)]
pub struct Parts {
    pub items: Vec<(usize, Value)>,
    pub fields: Vec<(String, Value)>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self::of(MOST_VALUES)
    }
}

impl Allowance {
    pub fn of(most_values: usize) -> Self {
        Self { most_values, values: 0, text: 0 }
    }

    pub fn spend(&mut self, values: usize, text: usize) -> Result<()> {
        budget::beat();
        self.values = self.values.saturating_add(values);
        self.text += text;
        if self.values > self.most_values {
            return Err(Error::runtime(format!("a table holds more than {} values", self.most_values)));
        }
        if self.text > MOST_TEXT {
            return Err(Error::runtime(format!("a table holds more than {} MiB of text", MOST_TEXT >> 20)));
        }
        Ok(())
    }

    pub fn text(&mut self, text: &LuaString) -> Result<String> {
        let text = text.to_string_lossy();
        self.spend(0, text.len())?;
        Ok(text)
    }

    /// Reads `table` without its metamethods, and does not stop at a hole.
    pub fn split(&mut self, table: &Table, depth: u32) -> Result<Parts> {
        if depth > DEEPEST {
            return Err(Error::runtime(format!(
                "tables nest more than {DEEPEST} deep; does one hold itself?"
            )));
        }
        let mut parts = Parts::default();
        table.for_each(|key: Value, value: Value| {
            match key {
                Value::Integer(index @ 1..) => parts.items.push((index as usize, value)),
                Value::String(name) => parts.fields.push((self.text(&name)?, value)),
                _ => return Err(Error::runtime("a table's keys must be strings, or whole numbers from 1")),
            }
            self.spend(1, 0)
        })?;
        parts.items.sort_by_key(|(index, _)| *index);
        Ok(parts)
    }
}

/// Lua's `/` always gives a float, and `width / 2` should still be a size.
pub fn whole(value: &Value) -> Option<i64> {
    match *value {
        Value::Integer(number) => Some(number),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => Some(number as i64),
        _ => None,
    }
}

fn not_data(value: &Value) -> Error {
    Error::runtime(format!("expected plain data, found a {}", value.type_name()))
}

pub(super) fn to_data(
    modules: &Modules,
    functions: &Functions,
    value: Value,
    origin: &Origin,
) -> Result<Data> {
    data_within(modules, functions, value, origin, &mut Allowance::default(), 0)
}

fn data_within(
    modules: &Modules,
    functions: &Functions,
    value: Value,
    origin: &Origin,
    allowance: &mut Allowance,
    depth: u32,
) -> Result<Data> {
    let kind = match (whole(&value), value) {
        (Some(number), _) => Kind::Integer(number),
        (_, Value::Boolean(flag)) => Kind::Bool(flag),
        (_, Value::Number(number)) => Kind::Number(number),
        (_, Value::String(text)) => Kind::Text(allowance.text(&text)?),
        (_, Value::Function(function)) => {
            Kind::Function(functions.register(Callable::Loaded(function), origin))
        }
        (_, Value::Table(table)) => {
            let origin = modules.file_of(&table).map_or_else(|| origin.clone(), |file| origin.sibling(&file));
            let mut parts = allowance.split(&table, depth)?;
            parts.fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let mut convert = |value| data_within(modules, functions, value, &origin, allowance, depth + 1);
            let items = parts.items.into_iter().map(|(_, item)| convert(item)).collect::<Result<_>>()?;
            let fields = parts.fields.into_iter().map(|(name, field)| Ok((name, convert(field)?)));
            let fields = fields.collect::<Result<_>>()?;
            return Ok(Data { kind: Kind::Table { items, fields }, origin });
        }
        (_, other) => return Err(not_data(&other)),
    };
    Ok(Data { kind, origin: origin.clone() })
}

pub fn to_json(value: &Value) -> Result<Json> {
    json_within(value, &mut Allowance::default(), 0)
}

fn json_within(value: &Value, allowance: &mut Allowance, depth: u32) -> Result<Json> {
    Ok(match value {
        Value::Nil => Json::Null,
        Value::Boolean(flag) => (*flag).into(),
        Value::Integer(number) => (*number).into(),
        Value::Number(number) => whole(value).map_or((*number).into(), Json::from),
        Value::String(text) => allowance.text(text)?.into(),
        Value::UserData(handle) => {
            let (json, length) = handles::to_json(handle).ok_or_else(|| not_data(value))?;
            allowance.spend(0, length)?;
            json
        }
        Value::Table(table) => {
            let Parts { items, mut fields } = allowance.split(table, depth)?;
            let length = items.last().map_or(0, |(index, _)| *index);
            allowance.spend(length - items.len(), 0)?;
            let mut list = vec![Json::Null; length];
            for (index, item) in &items {
                list[index - 1] = json_within(item, allowance, depth + 1)?;
            }
            fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let named = fields
                .into_iter()
                .map(|(name, field)| Ok((name, json_within(&field, allowance, depth + 1)?)));
            data::join(list, named.collect::<Result<_>>()?)
        }
        other => return Err(not_data(other)),
    })
}
