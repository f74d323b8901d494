//! One Lua state, with its limits, and the conversions between its values and plain data.

mod budget;
pub mod convert;
mod functions;
pub mod handles;
pub mod json;
mod modules;
mod outline;
pub mod tree;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use budget::Budget;
pub use budget::{CHECK_EVERY, Heartbeat, Watchdog};
use functions::{Callable, Functions};
use mlua::{HookTriggers, IntoLuaMulti, Lua, LuaOptions, StdLib, Table, Value};
use modules::Modules;
pub use modules::{Folders, Place};

use super::data::{Data, Function, Origin};
use super::sources::Sources;
use super::{Problem, embedded, world};
use crate::harness::child::Secrets;
use crate::log::Level;

const MEMORY: usize = 64 << 20;
const INSTRUCTIONS_BETWEEN_CHECKS: u32 = 2000;

pub struct Vm {
    pub lua: Lua,
    /// `coroutine.yield`, which a plugin's own code does not get.
    pub yield_now: mlua::Function,
    pub modules: Rc<Modules>,
    budget: Rc<Budget>,
    functions: Functions,
    /// How many calls have run out of time or memory.
    pub overruns: Cell<u32>,
}

impl Vm {
    pub fn new(
        worker: u8,
        folders: Folders,
        sources: Arc<Sources>,
        world: world::Shared,
        heartbeat: Arc<Heartbeat>,
    ) -> mlua::Result<Self> {
        let plugin = folders.plugin.as_ref().map(|(name, _)| name.clone());
        let common = StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8 | StdLib::COROUTINE;
        let libraries = if plugin.is_some() { common } else { common | StdLib::IO | StdLib::OS };
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        // Little that a load makes is garbage. At its memory limit, Lua collects all the same.
        lua.gc_stop();
        let yield_now = lua.globals().get::<Table>("coroutine")?.get("yield")?;

        let budget = Rc::new(Budget::new(heartbeat));
        let (checked, asked) = (budget.clone(), budget.clone());
        let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_BETWEEN_CHECKS);
        lua.set_global_hook(triggers, move |_, at| checked.check(at))?;

        let host = lua.create_table()?;
        host.set("confined", plugin.is_some())?;
        host.set("overrun", lua.create_function(move |_, ()| Ok(asked.overrun()))?)?;
        let log = move |_: &Lua, text: mlua::LuaString| {
            world.lock().log(plugin.as_deref().unwrap_or("lua"), Level::Info, &text.to_string_lossy());
            Ok(())
        };
        host.set("log", lua.create_function(log)?)?;
        let modules = Modules::install(&lua, folders, sources)?;
        let functions = Functions { worker, list: Default::default() };
        let vm = Self { lua, yield_now, modules, budget, functions, overruns: Cell::new(0) };
        vm.run_internal("sandbox", host)?;
        vm.lua.set_memory_limit(MEMORY)?;
        Ok(vm)
    }

    /// Runs a file of `runtime/dtui/internal`, which `require` cannot reach.
    pub fn run_internal(&self, name: &str, arguments: impl IntoLuaMulti) -> mlua::Result<Value> {
        let file = embedded::find(&format!("runtime/dtui/internal/{name}.lua"));
        self.lua.load(file.map(embedded::File::bytecode).unwrap_or_default()).call(arguments)
    }

    /// Starts the collector, which a new state does without.
    pub fn collect_garbage(&self) {
        if !self.lua.gc_is_running() {
            self.lua.gc_restart();
        }
    }

    pub fn heartbeat(&self) -> &Heartbeat {
        &self.budget.heartbeat
    }

    /// Runs the file at `place`, which must return a table, and takes that as data.
    pub fn evaluate(&self, place: &Place, origin: &Origin) -> Result<Data, Problem> {
        self.budget.renew(&place.name);
        let origin = origin.sibling(&place.name);
        let evaluated = self.modules.run(&self.lua, place).and_then(|value| match value {
            Value::Table(_) => convert::to_data(&self.modules, &self.functions, value, &origin),
            Value::Nil if self.modules.is_blank(&self.lua, place) => Ok(Data::empty(&origin)),
            other => Err(mlua::Error::runtime(format!("must return a table, not {}", other.type_name()))),
        });
        evaluated.map_err(|error| self.explain(&error, &origin, None, ""))
    }

    /// The default document, without running the modules that it is made of, if that can be done.
    pub fn outline(&self, origin: &Origin) -> Option<Data> {
        outline::document(&self.lua, &self.modules, &self.functions, origin)
    }

    pub fn owns(&self, function: Function) -> bool {
        function.worker == self.functions.worker
    }

    /// Gives `body` the function behind a handle, and a fresh budget. `label` is its key in the document.
    pub fn call<T>(
        &self,
        label: &str,
        handle: Function,
        body: impl FnOnce(&mlua::Function) -> mlua::Result<T>,
    ) -> Result<T, Problem> {
        self.budget.renew(label);
        let (callable, origin) = self.functions.list.borrow()[handle.id as usize].clone();
        let function = match callable {
            Callable::Loaded(function) => function,
            Callable::Outlined(route) => {
                let function = outline::function(&self.lua, &self.modules, route)
                    .map_err(|error| self.explain(&error, &origin, None, label))?;
                self.functions.list.borrow_mut()[handle.id as usize].0 = Callable::Loaded(function.clone());
                function
            }
        };
        body(&function).map_err(|error| self.explain(&error, &origin, Some(&function), label))
    }

    /// Whether the last call was stopped for taking too long.
    pub fn overran(&self) -> bool {
        self.budget.overrun().is_some()
    }

    /// Places an error: where it says it happened, else in its traceback, else where `function` starts.
    fn explain(
        &self,
        error: &mlua::Error,
        origin: &Origin,
        function: Option<&mlua::Function>,
        path: &str,
    ) -> Problem {
        let (mut cause, mut traceback) = (error, "");
        while let mlua::Error::CallbackError { cause: inner, traceback: text } = cause {
            (cause, traceback) = (inner, text);
        }
        let out_of_memory = matches!(cause, mlua::Error::MemoryError(_));
        if out_of_memory || self.overran() {
            self.overruns.set(self.overruns.get() + 1);
            drop(self.lua.gc_collect());
        }
        let text = match cause {
            // Lua shows only the number of its first byte.
            mlua::Error::SyntaxError { message, .. } if message.contains("near '<\\") => {
                format!("{message}; is there a no-break space, a curly quote or the like outside a string?")
            }
            mlua::Error::RuntimeError(message) | mlua::Error::SyntaxError { message, .. } => message.clone(),
            _ if out_of_memory => format!("needs more than the {} MiB that Lua may use", MEMORY >> 20),
            other => other.to_string(),
        };
        let (text, traceback) = text.split_once("\nstack traceback:").unwrap_or((&text, traceback));
        let message =
            Secrets::from_environment().scrub(locate(text).map_or(text, |(_, _, rest)| rest).into());
        let mut places = std::iter::once(text).chain(traceback.lines()).filter_map(locate);
        let info = function.map(mlua::Function::info);
        let defined =
            info.as_ref().and_then(|info| Some((info.short_src.as_deref()?, info.line_defined? as u32)));
        // The API's own files only pass on the mistakes of whoever called them.
        let found =
            places.find(|(file, ..)| !file.starts_with("dtui:runtime/")).map(|(file, line, _)| (file, line));
        let place = found.or(defined.filter(|(file, _)| !file.starts_with("dtui:runtime/")));
        Problem {
            origin: place.map_or(origin.clone(), |(file, _)| origin.sibling(file)),
            line: place.map(|(_, line)| line),
            path: path.to_owned(),
            message: message[..message.floor_char_boundary(1000)].to_owned(),
        }
    }
}

/// Splits Lua's `file.lua:12: message`.
fn locate(text: &str) -> Option<(&str, u32, &str)> {
    let text = text.trim_start();
    let (file, rest) = text.split_at(text.find(".lua:")? + ".lua".len());
    let (line, message) = rest[1..].split_once(':')?;
    (!file.contains('\n') && !file.contains(": ")).then_some((file, line.parse().ok()?, message.trim_start()))
}
