//! JSON as Lua values.

use mlua::{Lua, Result, Table, Value};
use serde_json::Value as Json;

use crate::script::data::ITEMS;

pub fn from_json(lua: &Lua, json: &Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::Number(number) => {
            number.as_i64().map(Value::Integer).or(number.as_f64().map(Value::Number)).unwrap_or_default()
        }
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(_) | Json::Object(_) => Value::Table(table_from_json(lua, json)?),
    })
}

/// Anything but an array or an object gives an empty table.
pub fn table_from_json(lua: &Lua, json: &Json) -> Result<Table> {
    let items = json.get(ITEMS).unwrap_or(json).as_array().map_or(&[][..], Vec::as_slice);
    let table =
        lua.create_table_with_capacity(items.len(), json.as_object().map_or(0, |fields| fields.len()))?;
    for (index, item) in items.iter().enumerate() {
        table.raw_seti(index + 1, from_json(lua, item)?)?;
    }
    for (name, field) in json.as_object().into_iter().flatten().filter(|(name, _)| *name != ITEMS) {
        table.raw_set(name.as_str(), from_json(lua, field)?)?;
    }
    Ok(table)
}
