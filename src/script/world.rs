//! All that views can read, kept outside Lua so that it outlives a reload.
//!
//! Each cell has a version. A view notes the versions that it read, and runs again when one has moved.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::View;
use crate::base::{clock, files};
use crate::harness::SessionId;
use crate::log::{Journal, Level};

const LOG_LINES: usize = 500;
const LOG_LINE_LENGTH: usize = 2000;
/// How much one owner may keep in `ctx.state` and `ctx.store` together.
const MEMORY_SHARE: usize = 16 << 20;
const STORE_VERSION: u32 = 1;

pub type Shared = Arc<Mutex<World>>;

/// A plugin's name, or `None` for the defaults and the user's files.
pub type Owner = Option<String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Fact(Option<SessionId>, String),
    State(Owner, SessionId, String),
    Store(Owner, String),
    /// A loader's last value.
    Data(SessionId, View, String),
    /// Null while the loader runs; then `true`, or why it failed.
    Outcome(SessionId, View, String),
    /// Moves when the agent's reply to a method goes out of date.
    Stale(SessionId, String),
    /// Moves when the loaders of a panel or segment are told to run again.
    Refresh(SessionId, String),
    Log,
}

#[derive(Default)]
pub struct World {
    cells: HashMap<Cell, (u64, Arc<Value>)>,
    clock: u64,
    pub journals: BTreeMap<SessionId, Journal>,
    log: VecDeque<Value>,
    /// Where stores are kept; with `None` they last as long as the process.
    store_folder: Option<PathBuf>,
    /// The time and size of each store's file when it was last read.
    stores_read: HashMap<Owner, (SystemTime, u64)>,
    unsaved: BTreeSet<(Owner, String)>,
    /// Whether a store has changed since saving was last tried.
    store_changed: bool,
    kept: HashMap<Owner, usize>,
}

impl World {
    pub fn new(store_folder: Option<PathBuf>) -> Self {
        Self { store_folder, ..Self::default() }
    }

    pub fn version(&self, cell: &Cell) -> u64 {
        self.cells.get(cell).map_or(0, |(version, _)| *version)
    }

    pub fn get(&mut self, cell: &Cell) -> Option<Arc<Value>> {
        match cell {
            Cell::Log => return Some(Arc::new(self.log.iter().cloned().collect())),
            Cell::Store(owner, _) => self.read_store(owner),
            _ => {}
        }
        self.cells.get(cell).map(|(_, value)| value.clone())
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        if self.cells.get(&cell).map_or(&Value::Null, |(_, old)| old) != &value {
            self.put(cell, value);
        }
    }

    pub fn touch(&mut self, cell: Cell) {
        self.put(cell, Value::Null);
    }

    fn put(&mut self, cell: Cell, value: Value) {
        self.clock += 1;
        self.cells.insert(cell, (self.clock, Arc::new(value)));
    }

    /// Sets a cell of `ctx.state` or `ctx.store`, within its owner's share.
    pub fn keep(&mut self, owner: &Owner, cell: Cell, value: Value) -> Result<(), String> {
        let before = self.get(&cell).map_or(0, |old| weight(&cell, &old));
        let total = self.kept.get(owner).copied().unwrap_or_default();
        let after = total.saturating_sub(before) + weight(&cell, &value);
        // Two dtuis can fill one store past its share, and it must still be possible to empty it.
        if after > MEMORY_SHARE.max(total) {
            return Err(format!("ctx.state and ctx.store hold at most {} MiB", MEMORY_SHARE >> 20));
        }
        if let Cell::Store(_, key) = &cell {
            self.unsaved.insert((owner.clone(), key.clone()));
            self.store_changed = true;
        }
        self.replace(owner, cell, value);
        Ok(())
    }

    /// Sets or removes a cell that counts towards its owner's share.
    fn replace(&mut self, owner: &Owner, cell: Cell, value: Value) {
        let before = self.cells.get(&cell).map_or(0, |(_, old)| weight(&cell, old));
        let total = self.kept.entry(owner.clone()).or_default();
        *total = total.saturating_sub(before) + weight(&cell, &value);
        if value.is_null() {
            self.cells.remove(&cell);
        } else {
            self.set(cell, value);
        }
    }

    pub fn forget_view(&mut self, session_id: SessionId, view: &View) {
        self.cells.retain(|cell, _| {
            !matches!(cell, Cell::Data(at, of, _) | Cell::Outcome(at, of, _) if *at == session_id && of == view)
        });
    }

    pub fn forget_session(&mut self, session_id: SessionId) {
        self.journals.remove(&session_id);
        self.cells.retain(|cell, (_, value)| match cell {
            Cell::State(owner, at, _) if *at == session_id => {
                let total = self.kept.entry(owner.clone()).or_default();
                *total = total.saturating_sub(weight(cell, value));
                false
            }
            Cell::Data(at, ..) | Cell::Outcome(at, ..) | Cell::Stale(at, _) | Cell::Refresh(at, _) => {
                *at != session_id
            }
            Cell::Fact(at, _) => *at != Some(session_id),
            _ => true,
        });
    }

    pub fn log(&mut self, source: &str, level: Level, text: &str) {
        let text = &text[..text.floor_char_boundary(LOG_LINE_LENGTH)];
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(json!({ "time": clock::now(), "source": source, "level": level, "text": text }));
        self.touch(Cell::Log);
    }

    /// The folder that a session works in.
    pub fn cwd(&mut self, session_id: SessionId) -> PathBuf {
        let known = [Some(session_id), None]
            .into_iter()
            .find_map(|session_id| self.get(&Cell::Fact(session_id, "cwd".into())));
        known.and_then(|cwd| cwd.as_str().map(PathBuf::from)).unwrap_or_default()
    }

    fn store_file(&self, owner: &Owner) -> Option<PathBuf> {
        let name = owner.as_ref().map_or("user.json".into(), |plugin| format!("plugin-{plugin}.json"));
        Some(self.store_folder.as_ref()?.join(name))
    }

    /// Takes in what another dtui has saved, or adding to a list would drop what the other has added to it.
    fn read_store(&mut self, owner: &Owner) {
        let Some(path) = self.store_file(owner) else { return };
        let Ok(stamp) = path.metadata().and_then(|file| Ok((file.modified()?, file.len()))) else { return };
        if self.stores_read.insert(owner.clone(), stamp) == Some(stamp) {
            return;
        }
        let mut stored = match files::load::<BTreeMap<String, Value>>(&path, STORE_VERSION) {
            Ok(stored) => stored.unwrap_or_default(),
            Err(error) => return self.log("lua", Level::Error, &format!("{error:#}")),
        };
        for cell in self.cells.keys() {
            if let Cell::Store(of, key) = cell
                && of == owner
            {
                stored.entry(key.clone()).or_default();
            }
        }
        for (key, value) in stored {
            if !self.unsaved.contains(&(owner.clone(), key.clone())) {
                self.replace(owner, Cell::Store(owner.clone(), key), value);
            }
        }
    }

    /// Writes the keys that changed, and leaves those that another dtui may have set.
    /// What cannot be written is tried again with the next change.
    pub fn save_stores(&mut self) -> anyhow::Result<()> {
        if !std::mem::take(&mut self.store_changed) {
            return Ok(());
        }
        let unsaved = self.unsaved.clone();
        for owner in unsaved.iter().map(|(owner, _)| owner).collect::<BTreeSet<_>>() {
            let Some(path) = self.store_file(owner) else { continue };
            files::update(&path, STORE_VERSION, |stored: &mut BTreeMap<String, Arc<Value>>| {
                for (_, key) in unsaved.iter().filter(|(of, _)| of == owner) {
                    match self.cells.get(&Cell::Store(owner.clone(), key.clone())) {
                        Some((_, value)) => stored.insert(key.clone(), value.clone()),
                        None => stored.remove(key),
                    };
                }
            })?;
        }
        self.unsaved.clear();
        Ok(())
    }
}

/// Roughly the bytes that keeping `value` takes.
fn weight(cell: &Cell, value: &Value) -> usize {
    fn of(value: &Value) -> usize {
        size_of::<Value>()
            + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(of).sum(),
                Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + of(field)).sum(),
                _ => 0,
            }
    }
    match cell {
        Cell::State(.., key) | Cell::Store(_, key) if !value.is_null() => key.len() + of(value),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store(world: &mut World, key: &str, value: Value) -> Result<(), String> {
        world.keep(&None, Cell::Store(None, key.into()), value)
    }

    #[test]
    fn what_could_not_be_saved_is_saved_with_the_next_change() {
        let state = tempfile::tempdir().unwrap();
        let folder = state.path().join("store");
        let mut world = World::new(Some(folder.clone()));
        std::fs::write(&folder, "in the way").unwrap();
        store(&mut world, "first", json!(1)).unwrap();
        assert!(world.save_stores().is_err() && world.save_stores().is_ok());

        std::fs::remove_file(&folder).unwrap();
        store(&mut world, "second", json!(2)).unwrap();
        world.save_stores().unwrap();
        let saved = files::load(&folder.join("user.json"), STORE_VERSION).unwrap();
        assert_eq!(saved, Some(json!({ "first": 1, "second": 2 })));
    }

    #[test]
    fn a_store_follows_what_another_dtui_saves_and_keeps_what_it_has_yet_to_save() {
        let folder = tempfile::tempdir().unwrap();
        let [mut one, mut other] = [(); 2].map(|()| World::new(Some(folder.path().into())));
        let read =
            |world: &mut World, key: &str| world.get(&Cell::Store(None, key.into())).as_deref().cloned();
        store(&mut one, "list", json!(["a"])).unwrap();
        store(&mut one, "sent", json!(true)).unwrap();
        one.save_stores().unwrap();
        assert_eq!(read(&mut other, "list"), Some(json!(["a"])));

        store(&mut one, "mine", json!(1)).unwrap();
        store(&mut other, "list", json!(["a", "b"])).unwrap();
        store(&mut other, "sent", Value::Null).unwrap();
        other.save_stores().unwrap();
        let now = ["list", "sent", "mine"].map(|key| read(&mut one, key));
        assert_eq!(now, [Some(json!(["a", "b"])), None, Some(json!(1))]);
    }

    #[test]
    fn a_store_that_is_over_its_share_can_shrink_and_cannot_grow() {
        let folder = tempfile::tempdir().unwrap();
        let stored = json!({ "large": "x".repeat(MEMORY_SHARE), "small": 1 });
        files::save(&folder.path().join("user.json"), STORE_VERSION, &stored).unwrap();
        let mut world = World::new(Some(folder.path().into()));
        assert!(store(&mut world, "new", json!(1)).is_err());
        assert_eq!(store(&mut world, "small", Value::Null), Ok(()));
    }
}
