//! A layer of the document as plain data in which every value remembers its file, and how layers merge.

use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;

use super::embedded;

/// In JSON, the key under which a table that also has named fields keeps its list.
pub const ITEMS: &str = "[]";

/// In the order in which they merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Stock,
    Plugin,
    User,
    Choice,
    Project,
    Flags,
}

pub type Origin = Arc<Source>;

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub file: String,
    pub layer: Layer,
    pub plugin: Option<String>,
}

impl Source {
    pub fn of(layer: Layer, file: impl Into<String>) -> Origin {
        Arc::new(Self { file: file.into(), layer, plugin: None })
    }

    /// Another file of the same layer.
    pub fn sibling(&self, file: &str) -> Origin {
        Arc::new(Self { file: file.to_owned(), layer: self.layer, plugin: self.plugin.clone() })
    }

    /// Whether the file is one of dtui's own, which the user cannot mend.
    pub fn shipped(&self) -> bool {
        self.file.starts_with(embedded::PREFIX)
    }
}

/// Stands for a Lua function, which only the worker that made it can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub(super) worker: u8,
    pub(super) shipped: bool,
    pub(super) id: u32,
}

/// A list, which Lua may give as its only item.
#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub kind: Kind,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(String),
    Function(Function),
    /// `fields` is sorted by name. Most tables are tiny, and a tree would take ten times the memory.
    Table {
        items: Vec<Data>,
        fields: Vec<(String, Data)>,
    },
}

impl Data {
    pub fn empty(origin: &Origin) -> Self {
        Self { kind: Kind::Table { items: Vec::new(), fields: Vec::new() }, origin: origin.clone() }
    }

    /// Null, like nil, is no value at all.
    pub fn from_json(value: &Value, origin: &Origin) -> Option<Self> {
        let kind = match value {
            Value::Null => return None,
            Value::Bool(flag) => Kind::Bool(*flag),
            Value::Number(number) => {
                number.as_i64().map(Kind::Integer).or(number.as_f64().map(Kind::Number))?
            }
            Value::String(text) => Kind::Text(text.clone()),
            Value::Array(items) => {
                let items = items.iter().filter_map(|item| Self::from_json(item, origin)).collect();
                Kind::Table { items, fields: Vec::new() }
            }
            Value::Object(fields) => {
                let mut table = Self::empty(origin);
                for (name, field) in fields {
                    Self::from_json(field, origin).into_iter().for_each(|field| table.set(name, field));
                }
                return Some(table);
            }
        };
        Some(Self { kind, origin: origin.clone() })
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Bool(flag) => (*flag).into(),
            Kind::Integer(number) => (*number).into(),
            Kind::Number(number) => (*number).into(),
            Kind::Text(text) => text.as_str().into(),
            Kind::Function(_) => "function".into(),
            Kind::Table { items, fields } => join(
                items.iter().map(Self::to_json).collect(),
                fields.iter().map(|(name, field)| (name.clone(), field.to_json())).collect(),
            ),
        }
    }

    /// Whether this is a table with no list part: the only kind that merges.
    pub fn is_map(&self) -> bool {
        matches!(&self.kind, Kind::Table { items, .. } if items.is_empty())
    }

    pub fn is_false(&self) -> bool {
        self.kind == Kind::Bool(false)
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }

    pub fn fields(&self) -> &[(String, Data)] {
        if let Kind::Table { fields, .. } = &self.kind { fields } else { &[] }
    }

    /// The fields of the field `name`.
    pub fn entries(&self, name: &str) -> &[(String, Data)] {
        self.get(name).map_or(&[], Self::fields)
    }

    pub fn fields_mut(&mut self) -> impl Iterator<Item = (&str, &mut Data)> {
        let fields = if let Kind::Table { fields, .. } = &mut self.kind { &mut fields[..] } else { &mut [] };
        fields.iter_mut().map(|(name, field)| (name.as_str(), field))
    }

    pub fn into_fields(self) -> Vec<(String, Data)> {
        if let Kind::Table { fields, .. } = self.kind { fields } else { Vec::new() }
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields().binary_search_by(|(field, _)| field.as_str().cmp(name))
    }

    pub fn get(&self, name: &str) -> Option<&Data> {
        self.position(name).ok().map(|at| &self.fields()[at].1)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Data> {
        path.iter().try_fold(self, |data, name| data.get(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Data> {
        let at = self.position(name).ok()?;
        self.fields_mut().nth(at).map(|(_, field)| field)
    }

    pub fn set(&mut self, name: &str, value: Data) {
        match (self.position(name), &mut self.kind) {
            (Ok(at), Kind::Table { fields, .. }) => fields[at].1 = value,
            (Err(at), Kind::Table { fields, .. }) => fields.insert(at, (name.to_owned(), value)),
            _ => {}
        }
    }

    pub fn take(&mut self, name: &str) -> Option<Data> {
        match (self.position(name), &mut self.kind) {
            (Ok(at), Kind::Table { fields, .. }) => Some(fields.remove(at).1),
            _ => None,
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Data) -> bool) {
        if let Kind::Table { fields, .. } = &mut self.kind {
            fields.retain(|(name, field)| keep(name, field));
        }
    }

    /// Lays `upper` over this. Maps merge by key, and all else replaces. A `false` is kept as a value,
    /// so that it can be traced to its file: it is decoding that reads it as "removed".
    pub fn merge(&mut self, upper: Data) {
        if !(self.is_map() && upper.is_map()) || self.fields().is_empty() {
            return *self = upper;
        }
        self.origin = upper.origin.clone();
        for (name, field) in upper.into_fields() {
            self.merge_field(&name, field);
        }
    }

    pub fn merge_field(&mut self, name: &str, upper: Data) {
        match self.get_mut(name) {
            Some(lower) => lower.merge(upper),
            None => self.set(name, upper),
        }
    }

    /// Calls `visit` with every value that is not a map, and the keys that lead to it.
    pub fn leaves<'a>(&'a self, path: &mut Vec<&'a str>, visit: &mut impl FnMut(&[&str], &Data)) {
        if !self.is_map() {
            return visit(path, self);
        }
        for (name, field) in self.fields() {
            path.push(name);
            field.leaves(path, visit);
            path.pop();
        }
    }
}

/// A Lua table as JSON. An empty one is an object.
pub fn join(items: Vec<Value>, mut fields: serde_json::Map<String, Value>) -> Value {
    if fields.is_empty() && !items.is_empty() {
        return Value::Array(items);
    }
    if !items.is_empty() {
        fields.insert(ITEMS.to_owned(), Value::Array(items));
    }
    Value::Object(fields)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    fn random(rng: &mut fastrand::Rng, depth: u32) -> Value {
        match rng.u32(0..if depth == 0 { 3 } else { 7 }) {
            0 => json!(false),
            1 => json!(rng.i32(0..9)),
            2 => json!([rng.i32(0..9), "x"]),
            _ => random_map(rng, depth - 1),
        }
    }

    fn random_map(rng: &mut fastrand::Rng, depth: u32) -> Value {
        (0..rng.u32(1..4)).map(|_| (rng.char('a'..='d').to_string(), random(rng, depth))).collect()
    }

    fn leaves(data: &Data) -> BTreeMap<String, (Value, String)> {
        let mut found = BTreeMap::new();
        data.leaves(&mut Vec::new(), &mut |path, leaf| {
            found.insert(path.concat(), (leaf.to_json(), leaf.origin.file.clone()));
        });
        found
    }

    #[test]
    fn a_value_survives_with_its_file_exactly_when_no_later_layer_sets_its_key_a_parent_or_a_child() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut merged = Data::empty(&Source::of(Layer::Stock, "none"));
            let mut expected: BTreeMap<String, _> = BTreeMap::new();
            for file in 0..rng.u32(1..5) {
                let origin = Source::of(Layer::User, file.to_string());
                let layer = Data::from_json(&random_map(&mut rng, 3), &origin).unwrap();
                let set = leaves(&layer);
                expected.retain(|old, _| !set.keys().any(|new| old.starts_with(new) || new.starts_with(old)));
                expected.extend(set);
                merged.merge(layer.clone());
                assert_eq!(leaves(&merged), expected, "seed {seed}");
                merged.merge(layer);
                assert_eq!(leaves(&merged), expected, "merging twice, seed {seed}");
            }
        }
    }
}
