//! The Lua functions that a document refers to, each behind a handle that is plain data.

use std::cell::RefCell;

use crate::script::data::{Function, Origin};

/// What a handle to a function stands for.
#[derive(Clone)]
pub enum Callable {
    Loaded(mlua::Function),
    /// A function of the default document whose module may not have run yet.
    Outlined(&'static str),
}

pub struct Functions {
    pub worker: u8,
    pub list: RefCell<Vec<(Callable, Origin)>>,
}

impl Functions {
    pub fn register(&self, function: Callable, origin: &Origin) -> Function {
        let mut functions = self.list.borrow_mut();
        functions.push((function, origin.clone()));
        Function { worker: self.worker, shipped: origin.shipped(), id: functions.len() as u32 - 1 }
    }
}
