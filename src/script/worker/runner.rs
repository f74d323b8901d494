//! A worker's Lua state, as its views and its tasks call into it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::context::Host;
use super::protocol::{Report, WorkerId};
use crate::base::Sink;
use crate::script::Problem;
use crate::script::data::Function;
use crate::script::load::Assembled;
use crate::script::vm::Vm;

pub struct Runner {
    pub id: WorkerId,
    pub host: Rc<Host>,
    pub ctx: mlua::Value,
    pub assembled: Arc<Assembled>,
    pub reports: Sink<(WorkerId, Report)>,
    /// Views that ran out of time, and would only do so again.
    pub banned: BTreeMap<String, Problem>,
    pub vm: Vm,
}

impl Runner {
    pub fn report(&self, report: Report) {
        self.reports.send((self.id, report));
    }

    /// Calls into Lua, unless that function is banned. A failure is reported, and returned.
    pub fn call<T>(
        &self,
        label: &str,
        function: Function,
        body: impl FnOnce(&mlua::Function) -> mlua::Result<T>,
    ) -> Result<T, Problem> {
        let result = self.banned.get(label).cloned().map_or_else(|| self.vm.call(label, function, body), Err);
        result.inspect_err(|problem| self.report(Report::Fault(problem.clone())))
    }
}
