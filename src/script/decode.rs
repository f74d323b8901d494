//! Turns plain data into typed values, reporting every mistake where serde would stop at the first.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::data::{Data, Function, ITEMS, Kind, OneOrMany};
use super::problem::{MOST_PROBLEMS, Problem, key_path, unknown};
use super::{Action, Binding};

/// Each entry that is taken out means decoding the rest again.
const MOST_REMOVALS: usize = 1000;

/// Decodes `data`, which is at `path` in the document. Whatever is wrong is reported and left out, and so,
/// silently, is a `false` where no boolean belongs: that is how an entry is removed.
pub fn decode<T: DeserializeOwned>(data: &Data, path: &[&str], problems: &mut Vec<Problem>) -> Option<T> {
    let mut pruned: Option<Data> = None;
    let mut reported: Vec<Vec<String>> = Vec::new();
    for _ in 0..=MOST_REMOVALS {
        let mut error = match T::deserialize(pruned.as_ref().unwrap_or(data)) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        error.path.reverse();
        let pruned = pruned.get_or_insert_with(|| data.clone());
        let removed = remove(pruned, &error.path);
        let culprit = removed.as_ref().unwrap_or(pruned);
        let consequence =
            error.cause == Cause::Missing && reported.iter().any(|at| at.starts_with(&error.path));
        let removal = culprit.is_false() && error.cause != Cause::UnknownKey && removed.is_some();
        if !consequence && !removal {
            let whole: Vec<_> = path.iter().copied().chain(error.path.iter().map(String::as_str)).collect();
            let (origin, path) = (culprit.origin.clone(), key_path(&whole));
            problems.push(Problem { origin, line: None, path, message: error.message });
            reported.push(error.path);
        }
        if removed.is_none() || reported.len() >= MOST_PROBLEMS {
            return None;
        }
    }
    problems.push(Problem::new(&data.origin, path, format!("more than {MOST_REMOVALS} entries are false")));
    None
}

/// Decodes one top-level key of `document`; one that is absent has its default.
pub fn section<T: DeserializeOwned + Default>(document: &Data, name: &str, problems: &mut Vec<Problem>) -> T {
    document.get(name).and_then(|data| decode(data, &[name], problems)).unwrap_or_default()
}

fn remove(data: &mut Data, path: &[String]) -> Option<Data> {
    let (step, rest) = path.split_first()?;
    if data.get(step).is_some() {
        return if rest.is_empty() { data.take(step) } else { remove(data.get_mut(step)?, rest) };
    }
    let Kind::Table { items, .. } = &mut data.kind else { return None };
    let at = step.parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < items.len())?;
    if rest.is_empty() { Some(items.remove(at)) } else { remove(&mut items[at], rest) }
}

#[derive(Debug)]
pub struct Error {
    message: String,
    cause: Cause,
    /// Innermost first, since it is gathered on the way out.
    path: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum Cause {
    UnknownKey,
    Missing,
    Other,
}

impl Error {
    fn under(mut self, step: impl ToString) -> Self {
        self.path.push(step.to_string());
        self
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), cause: Cause::Other, path: Vec::new() }
    }

    fn invalid_type(found: Unexpected, expected: &dyn de::Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a sequence" => "a list",
            "a boolean" => "true or false",
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number from 0",
            "i32" | "i64" => "a whole number",
            "path string" => "a path",
            "any valid JSON value" => "plain data",
            other if other == "a map" || other.starts_with("struct ") => "a table of named keys",
            other if other.starts_with("enum ") => "a string",
            other => other,
        };
        // Not the text itself, which may be a credential in the wrong place.
        let found = match found {
            Unexpected::Bytes(_) => "a function".into(),
            Unexpected::Str(_) => "a string".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a table".into(),
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => number.to_string(),
            other => other.to_string(),
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn de::Expected) -> Self {
        match found {
            Unexpected::Signed(number) if number > 0 => Self::custom(format!("{number} is too large")),
            _ => Self::invalid_type(found, expected),
        }
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown("value", name, known.iter().copied()))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self { cause: Cause::UnknownKey, ..Self::custom(unknown("key", name, known.iter().copied())) }
    }

    fn missing_field(name: &'static str) -> Self {
        Self { cause: Cause::Missing, ..Self::custom(format!("needs the key {name:?}")) }
    }
}

impl<'de> Deserializer<'de> for &'de Data {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.kind {
            Kind::Bool(flag) => visitor.visit_bool(*flag),
            Kind::Integer(number) => visitor.visit_i64(*number),
            Kind::Number(number) => visitor.visit_f64(*number),
            Kind::Text(text) => visitor.visit_str(text),
            Kind::Function(function) => visitor.visit_bytes(&function.to_bytes()),
            Kind::Table { items, fields } if items.is_empty() => {
                visitor.visit_map(Fields { fields, known: None })
            }
            Kind::Table { items, fields } if fields.is_empty() => {
                visitor.visit_seq(Items { items, taken: 0 })
            }
            Kind::Table { .. } => self.to_json().deserialize_any(visitor).map_err(de::Error::custom),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.kind {
            Kind::Table { items, fields } if fields.is_empty() => {
                visitor.visit_seq(Items { items, taken: 0 })
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.kind {
            Kind::Table { .. } if !self.is_map() => Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.is_map() {
            true => visitor.visit_map(Fields { fields: self.fields(), known: Some(known) }),
            false => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.text() {
            Some(text) => visitor.visit_enum(text.into_deserializer()),
            None => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}

struct Fields<'de> {
    fields: &'de [(String, Data)],
    /// A struct's fields. Any other key is a mistake.
    known: Option<&'static [&'static str]>,
}

impl<'de> de::MapAccess<'de> for Fields<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        let Some((name, _)) = self.fields.first() else { return Ok(None) };
        let key = match self.known {
            Some(known) if !known.contains(&name.as_str()) => Err(de::Error::unknown_field(name, known)),
            _ => seed.deserialize(name.as_str().into_deserializer()),
        };
        key.map(Some).map_err(|error: Error| error.under(name))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (name, value) =
            self.fields.split_off_first().ok_or_else(|| de::Error::custom("no key was read"))?;
        seed.deserialize(value).map_err(|error| error.under(name))
    }
}

struct Items<'de> {
    items: &'de [Data],
    taken: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Some(item) = self.items.get(self.taken) else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(item).map(Some).map_err(|error| error.under(self.taken))
    }
}

/// serde has no functions, so one travels as bytes. The first is never UTF-8, so no string accepts them.
impl Function {
    fn to_bytes(self) -> [u8; 7] {
        let [a, b, c, d] = self.id.to_le_bytes();
        [0xff, self.worker, self.shipped.into(), a, b, c, d]
    }

    fn from_bytes<E: de::Error>(bytes: &[u8]) -> Result<Self, E> {
        let &[_, worker, shipped, a, b, c, d] = bytes else { return Err(E::custom("expected a function")) };
        Ok(Self { worker, shipped: shipped != 0, id: u32::from_le_bytes([a, b, c, d]) })
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Handle;
        impl Visitor<'_> for Handle {
            type Value = Function;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a function")
            }

            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Function, E> {
                Function::from_bytes(bytes)
            }
        }
        deserializer.deserialize_any(Handle)
    }
}

impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Runnable)
    }
}

impl<'de> Deserialize<'de> for Binding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Action::deserialize(deserializer)? {
            Action::Alias(binding) => Ok(binding),
            _ => Err(de::Error::custom("expected a command's name; put the function under `commands`")),
        }
    }
}

struct Runnable;

impl Runnable {
    fn alias<E: de::Error>(items: &[Value], args: Value) -> Result<Action, E> {
        match items {
            [Value::String(command)] => Ok(Action::Alias(Binding::with(command, args))),
            _ => Err(E::custom("expected a command's name, then named arguments: { \"name\", key = value }")),
        }
    }
}

impl<'de> Visitor<'de> for Runnable {
    type Value = Action;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a command")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Action, E> {
        Function::from_bytes(bytes).map(Action::Lua)
    }

    fn visit_str<E: de::Error>(self, command: &str) -> Result<Action, E> {
        Ok(Action::Alias(Binding::new(command)))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Action, A::Error> {
        Self::alias(&Vec::deserialize(SeqAccessDeserializer::new(items))?, serde_json::json!({}))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<Action, A::Error> {
        let mut args = serde_json::Map::deserialize(MapAccessDeserializer::new(fields))?;
        let items = args.shift_remove(ITEMS).unwrap_or_default();
        Self::alias(items.as_array().map_or(&[], Vec::as_slice), args.into())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Vec<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string or a list of strings")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }
        deserializer.deserialize_seq(Either(PhantomData)).map(Self)
    }
}
