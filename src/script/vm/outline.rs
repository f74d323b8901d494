//! The default document as `build/outline.lua` wrote it out, so that starting runs few of its modules.

use mlua::{Error, Lua, Result, Value};

use super::convert;
use super::functions::{Callable, Functions};
use super::modules::Modules;
use crate::script::data::{Data, Kind, Origin};

static OUTLINE: Outline = include!(concat!(env!("OUT_DIR"), "/outline.rs"));

struct Outline {
    document: Node,
    /// The modules that went into it.
    modules: &'static [&'static str],
}

enum Node {
    Bool(bool),
    Integer(i64),
    #[allow(dead_code, reason = "the defaults need not hold a fraction")]
    Number(f64),
    Text(&'static str),
    /// A module's name and then the keys that lead to the function, one on each line.
    Function(&'static str),
    /// The list part, and the named part in order.
    Table(&'static [Node], &'static [(&'static str, Node)]),
    /// What this file returned.
    File(&'static str, &'static Node),
    /// A module that reads the environment, and so has to run.
    Module(&'static str),
}

/// The default document, unless the user has replaced a module that went into it.
pub(super) fn document(lua: &Lua, modules: &Modules, functions: &Functions, origin: &Origin) -> Option<Data> {
    if OUTLINE.modules.iter().any(|name| modules.is_replaced(name)) {
        return None;
    }
    to_data(lua, modules, functions, &OUTLINE.document, origin).ok()
}

/// The function that a [`Node::Function`] names. Its module runs now, if it has not yet.
pub(super) fn function(lua: &Lua, modules: &Modules, route: &str) -> Result<mlua::Function> {
    let missing = || Error::runtime(format!("there is no function at {}", route.replace('\n', ".")));
    let mut steps = route.lines();
    let mut value = modules.require(lua, steps.next().unwrap_or_default(), false)?;
    for key in steps {
        value = value.as_table().ok_or_else(missing)?.get::<Value>(key)?;
    }
    value.as_function().cloned().ok_or_else(missing)
}

fn to_data(
    lua: &Lua,
    modules: &Modules,
    functions: &Functions,
    node: &Node,
    origin: &Origin,
) -> Result<Data> {
    let kind = match *node {
        Node::Bool(flag) => Kind::Bool(flag),
        Node::Integer(number) => Kind::Integer(number),
        Node::Number(number) => Kind::Number(number),
        Node::Text(text) => Kind::Text(text.to_owned()),
        Node::Function(route) => Kind::Function(functions.register(Callable::Outlined(route), origin)),
        Node::Table(listed, named) => {
            let mut items = Vec::with_capacity(listed.len());
            for item in listed {
                items.push(to_data(lua, modules, functions, item, origin)?);
            }
            let mut fields = Vec::with_capacity(named.len());
            for (name, field) in named {
                fields.push(((*name).to_owned(), to_data(lua, modules, functions, field, origin)?));
            }
            Kind::Table { items, fields }
        }
        Node::File(file, table) => return to_data(lua, modules, functions, table, &origin.sibling(file)),
        Node::Module(name) => {
            return convert::to_data(modules, functions, modules.require(lua, name, false)?, origin);
        }
    };
    Ok(Data { kind, origin: origin.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::data::{Layer, Source};
    use crate::script::vm::{Folders, Vm};

    #[test]
    fn the_outline_has_the_values_files_and_functions_that_the_modules_give() {
        let (sources, world, heartbeat) = Default::default();
        let vm = Vm::new(0, Folders::default(), sources, world, heartbeat).unwrap();
        let origin = Source::of(Layer::Stock, "");
        let leaves = |data: Data| {
            let mut found = Vec::new();
            data.leaves(&mut Vec::new(), &mut |path, leaf| {
                let address = match leaf.kind {
                    Kind::Function(handle) => {
                        vm.call("", handle, |function| Ok(function.to_pointer())).unwrap()
                    }
                    _ => std::ptr::null(),
                };
                found.push((path.join("/"), leaf.to_json(), leaf.origin.file.clone(), address));
            });
            found
        };
        let outlined = leaves(vm.outline(&origin).unwrap());
        let init = vm.modules.find("lua/init.lua", false).unwrap();
        assert_eq!(outlined, leaves(vm.evaluate(&init, &origin).unwrap()));
    }
}
