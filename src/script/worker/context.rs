//! The reading half of `ctx`. It is one object for all, since only one function runs at a time: what it
//! gives depends on the scope that the worker has entered, and there it notes what was read.

use std::cell::{self, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Error, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, Result, Table, Value};
use serde_json::{Value as Json, json};

use super::protocol::CommandResult;
use crate::base::clock;
use crate::harness::SessionId;
use crate::harness::child::Secrets;
use crate::script::load::Assembled;
use crate::script::plugins::Plugin;
use crate::script::vm::Vm;
use crate::script::vm::convert::to_json;
use crate::script::vm::json::{from_json, table_from_json};
use crate::script::world::{self, Cell, World};
use crate::script::{PanelProps, Props, View, spell};

#[derive(Default)]
pub struct Reads {
    cells: HashMap<Cell, u64>,
    props: bool,
    pub selection: bool,
    inputs: bool,
    cursor: bool,
    /// Something that it depends on has changed which is no cell.
    pub stale: bool,
}

impl Reads {
    pub fn note(&mut self, world: &World, cell: Cell) {
        let version = world.version(&cell);
        self.cells.entry(cell).or_insert(version);
    }

    pub fn note_props(&mut self, old: &PanelProps, new: &PanelProps) {
        self.stale |= (self.selection && old.selection != new.selection)
            || (self.inputs && old.inputs != new.inputs)
            || (self.cursor && old.cursor != new.cursor)
            || (self.props && old.props != new.props);
    }

    pub fn outdated(&self, world: &World) -> bool {
        self.stale || self.cells.iter().any(|(cell, version)| world.version(cell) != *version)
    }
}

#[derive(PartialEq)]
pub enum Role {
    View,
    Loader(String),
    Command,
}

pub struct Scope {
    pub role: Role,
    pub session_id: SessionId,
    pub view: Option<View>,
    pub props: Option<Props>,
    pub selection: Value,
    pub args: Json,
    pub event: Value,
    /// The plugin that is running this, if it is not the worker's own code that asked.
    pub caller: Option<Arc<Plugin>>,
    pub reads: Reads,
    /// What has been converted since the scope was entered.
    converted: HashMap<String, Value>,
    /// The tables of `ctx.state` and `ctx.store` that a command has read, and may change in place.
    lent: HashMap<Cell, Lent>,
}

struct Lent {
    owner: world::Owner,
    table: Value,
    /// The table as it was last known to match the cell, and what the cell held then.
    unchanged: Json,
    kept: Option<Arc<Json>>,
}

impl Scope {
    pub fn new(role: Role, session_id: SessionId, view: Option<View>) -> Self {
        let (props, selection, args, event, caller, reads, converted, lent) = Default::default();
        Self { role, session_id, view, props, selection, args, event, caller, reads, converted, lent }
    }

    fn get(&mut self, world: &world::Shared, cell: Cell) -> Option<Arc<Json>> {
        let mut world = world.lock();
        let value = world.get(&cell);
        if self.role != Role::Command {
            self.reads.note(&world, cell);
        }
        value
    }
}

pub struct Host {
    pub world: world::Shared,
    assembled: Arc<Assembled>,
    pub plugin: Option<Arc<Plugin>>,
    scope: RefCell<Option<Scope>>,
    /// `ctx.keys`, and the fact that it was made from.
    keys: RefCell<Option<(Option<Arc<Json>>, Value)>>,
    /// Whether anything was written that a view may read.
    pub wrote: cell::Cell<bool>,
}

impl Host {
    pub fn new(world: world::Shared, assembled: Arc<Assembled>, plugin: Option<Arc<Plugin>>) -> Self {
        Self {
            world,
            assembled,
            plugin,
            scope: RefCell::new(None),
            keys: RefCell::new(None),
            wrote: false.into(),
        }
    }

    /// Runs `body` with `ctx` standing for `scope`, and gives the scope back.
    pub fn within<T>(&self, scope: Scope, body: impl FnOnce() -> T) -> (T, Scope) {
        let session_id = scope.session_id;
        self.scope.replace(Some(scope));
        let result = body();
        let mut scope = self.scope.take().unwrap_or_else(|| Scope::new(Role::View, session_id, None));
        scope.converted.clear();
        (result, scope)
    }

    /// Makes `ctx`.
    pub fn context(self: &Rc<Self>, vm: &Vm) -> Result<Value> {
        let host = vm.lua.create_table()?;
        self.expose(vm, &host, "may_act", |_, _, scope, ()| Ok(scope.role != Role::View))?;
        self.expose(vm, &host, "view_name", |_, _, scope, ()| match &scope.view {
            Some(View::Panel(name) | View::Segment(name)) => Ok(Some(name.clone())),
            _ => Ok(None),
        })?;
        self.expose(vm, &host, "read", |host, lua, scope, name: String| {
            remembered(scope, name.clone(), |scope| host.read(lua, scope, &name))
        })?;
        self.expose(vm, &host, "get", |host, lua, scope, (kind, key): (String, String)| {
            match kind.as_str() {
                "data" => remembered(scope, format!("data.{key}"), |scope| host.data(lua, scope, key)),
                _ => host.recall(lua, scope, &kind, key),
            }
        })?;
        self.expose(vm, &host, "set", |host, _, scope, (kind, key, value): (String, String, Value)| {
            if scope.role != Role::Command || kind == "data" {
                return Err(Error::runtime("only a command can assign, and only to ctx.state and ctx.store"));
            }
            let ((owner, cell), value) = (host.memory(scope, &kind, key), to_json(&value)?);
            scope.lent.remove(&cell);
            host.wrote.set(true);
            host.world.lock().keep(&owner, cell, value).map_err(Error::runtime)
        })?;
        self.expose(vm, &host, "partial", |host, _, scope, value: Value| match scope.role {
            Role::Loader(_) => to_json(&value).map(|value| host.loaded(scope, Ok(value))),
            _ => Err(Error::runtime("ctx.partial is for loaders")),
        })?;
        let ui = vm.modules.require(&vm.lua, "dtui.ui", false)?;
        let strings = vm
            .lua
            .create_table_from(self.assembled.document.strings.iter().map(|(from, to)| (&**from, &**to)))?;
        let fold = vm.lua.create_function(|_, text: mlua::LuaString| {
            Ok(crate::base::phrase::fold(&text.to_string_lossy()))
        })?;
        if let Some(ui) = ui.as_table() {
            ui.raw_set("strings", strings)?;
            ui.raw_set("fold", fold)?;
        }
        vm.run_internal("context", (host, &vm.yield_now, ui))
    }

    fn expose<A: FromLuaMulti, R: IntoLuaMulti>(
        self: &Rc<Self>,
        vm: &Vm,
        table: &Table,
        name: &str,
        body: impl Fn(&Self, &Lua, &mut Scope, A) -> Result<R> + 'static,
    ) -> Result<()> {
        let host = self.clone();
        let function = vm.lua.create_function(move |lua, arguments| {
            let mut scope = host.scope.try_borrow_mut().map_err(Error::runtime)?;
            body(
                &host,
                lua,
                scope.as_mut().ok_or_else(|| Error::runtime("ctx is of no use here"))?,
                arguments,
            )
        })?;
        table.raw_set(name, function)
    }

    /// Publishes what the scope's loader gave. A failure leaves the last value in place.
    pub fn loaded(&self, scope: &Scope, outcome: CommandResult) {
        let (Role::Loader(name), Some(view)) = (&scope.role, &scope.view) else { return };
        let mut world = self.world.lock();
        let outcome =
            outcome.map(|value| world.set(Cell::Data(scope.session_id, view.clone(), name.clone()), value));
        world.set(
            Cell::Outcome(scope.session_id, view.clone(), name.clone()),
            outcome.map_or_else(Json::from, |()| true.into()),
        );
        self.wrote.set(true);
    }

    fn confinement<'a>(&'a self, scope: &'a Scope) -> Option<&'a Plugin> {
        scope.caller.as_deref().or(self.plugin.as_deref())
    }

    fn memory(&self, scope: &Scope, kind: &str, key: String) -> (world::Owner, Cell) {
        let owner = self.confinement(scope).map(|plugin| plugin.name.clone());
        (
            owner.clone(),
            if kind == "store" { Cell::Store(owner, key) } else { Cell::State(owner, scope.session_id, key) },
        )
    }

    /// A value of `ctx.state` or `ctx.store`. A command gets the same table each time, until the value is replaced.
    fn recall(&self, lua: &Lua, scope: &mut Scope, kind: &str, key: String) -> Result<Value> {
        let (owner, cell) = self.memory(scope, kind, key);
        let kept = scope.get(&self.world, cell.clone());
        if let Some(lent) = scope.lent.get(&cell).filter(|lent| lent.kept == kept) {
            return Ok(lent.table.clone());
        }
        let value = from_json(lua, kept.as_deref().unwrap_or(&Json::Null))?;
        if scope.role == Role::Command && value.is_table() {
            scope.lent.insert(cell, Lent { owner, table: value.clone(), unchanged: to_json(&value)?, kept });
        }
        Ok(value)
    }

    /// Keeps what a command has changed in place, as by `table.insert(ctx.state.list, item)`.
    pub fn keep_changes(&self) -> Result<()> {
        let mut scope = self.scope.try_borrow_mut().map_err(Error::runtime)?;
        for (cell, lent) in scope.iter_mut().flat_map(|scope| &mut scope.lent) {
            let now = to_json(&lent.table)?;
            if now != lent.unchanged {
                let mut world = self.world.lock();
                world.keep(&lent.owner, cell.clone(), now.clone()).map_err(Error::runtime)?;
                (lent.unchanged, lent.kept) = (now, world.get(cell));
                self.wrote.set(true);
            }
        }
        Ok(())
    }

    fn data(&self, lua: &Lua, scope: &mut Scope, name: String) -> Result<Value> {
        let Some(view) = scope.view.clone() else { return lua.create_table()?.into_lua(lua) };
        let own = scope.role == Role::Loader(name.clone());
        let cells = [
            Cell::Data(scope.session_id, view.clone(), name.clone()),
            Cell::Outcome(scope.session_id, view, name),
        ];
        // A loader that depended on its own result would never rest.
        let [value, outcome] = cells.map(|cell| {
            if own { self.world.lock().get(&cell) } else { scope.get(&self.world, cell) }.unwrap_or_default()
        });
        let loaded =
            table_from_json(lua, &json!({ "loading": outcome.is_null(), "error": outcome.as_str() }))?;
        loaded.raw_set("value", from_json(lua, &value)?)?;
        Ok(Value::Table(loaded))
    }

    fn read(&self, lua: &Lua, scope: &mut Scope, name: &str) -> Result<Value> {
        let (panel, card) = match &scope.props {
            Some(Props::Panel(panel)) => (Some(panel), None),
            Some(Props::Card(card)) => (None, Some(card.state)),
            None => (None, None),
        };
        match name {
            "props" => {
                scope.reads.props = true;
                table_from_json(lua, panel.map_or(&Json::Null, |panel| &panel.props))?.into_lua(lua)
            }
            "inputs" => {
                scope.reads.inputs = true;
                panel.map(|panel| panel.inputs.clone()).unwrap_or_default().into_lua(lua)
            }
            "cursor" => {
                scope.reads.cursor = true;
                from_json(lua, &json!(panel.and_then(|panel| panel.cursor.as_ref())))
            }
            "selection" => {
                scope.reads.selection = true;
                Ok(scope.selection.clone())
            }
            "expanded" => card.is_some_and(|card| card.expanded).into_lua(lua),
            "compact" => card.is_some_and(|card| card.compact).into_lua(lua),
            "page" => card.map_or(0, |card| card.page).into_lua(lua),
            "args" => table_from_json(lua, &scope.args)?.into_lua(lua),
            "event" => Ok(scope.event.clone()),
            "keys" => self.keys(lua, scope),
            "now" => clock::now().into_lua(lua),
            _ => {
                self.confinement(scope)
                    .map_or(Ok(()), |plugin| plugin.may_read(name))
                    .map_err(Error::runtime)?;
                from_json(lua, &self.fact(scope, name))
            }
        }
    }

    /// Many views read one or two of its hundreds of entries, so it is converted once for each change.
    fn keys(&self, lua: &Lua, scope: &mut Scope) -> Result<Value> {
        let told = scope.get(&self.world, Cell::Fact(None, "keys".into()));
        let mut cached = self.keys.borrow_mut();
        cached.take_if(|(source, _)| source.as_ref().map(Arc::as_ptr) != told.as_ref().map(Arc::as_ptr));
        if let Some((_, keys)) = &*cached {
            return Ok(keys.clone());
        }
        let keys = match &told {
            Some(told) => from_json(lua, told)?,
            None => self.assembled.document.keymap.hints(false).into_lua(lua)?,
        };
        Ok(cached.insert((told, keys)).1.clone())
    }

    fn fact(&self, scope: &mut Scope, name: &str) -> Arc<Json> {
        let (session_id, document) = (scope.session_id, &self.assembled.document);
        let known = [Some(session_id), None]
            .into_iter()
            .find_map(|session_id| scope.get(&self.world, Cell::Fact(session_id, name.into())));
        known.unwrap_or_else(|| {
            Arc::new(match name {
                "config" => self.assembled.config.clone(),
                "settings" => json!(self.assembled.settings()),
                "log" => {
                    let mut lines = Arc::unwrap_or_clone(scope.get(&self.world, Cell::Log).unwrap_or_default());
                    let secrets = Secrets::from_environment();
                    document.settings.agents.values().for_each(|spec| secrets.add_settings(spec));
                    secrets.scrub_value(&mut lines);
                    lines
                }
                "bindings" => Json::from_iter(document.keymap.bindings().map(|(context, bound)| {
                    let command = &bound.binding.command;
                    let title = document.commands.get(command).and_then(|command| command.title.as_ref());
                    json!({ "context": context, "key": spell(&bound.keys), "command": command, "title": title })
                })),
                // The engine learns it from the document, so the first frame is drawn before the engine can say.
                "agent" => document.agent().cloned().unwrap_or_default().describe(&document.settings.agent),
                _ => Json::Null,
            })
        })
    }
}

fn remembered(
    scope: &mut Scope,
    key: String,
    convert: impl FnOnce(&mut Scope) -> Result<Value>,
) -> Result<Value> {
    if let Some(value) = scope.converted.get(&key) {
        return Ok(value.clone());
    }
    let value = convert(scope)?;
    scope.converted.insert(key, value.clone());
    Ok(value)
}
