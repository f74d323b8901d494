//! What a command stands for, and whether whoever asked may run it.

use crate::script::load::{Assembled, DEEPEST_CALL};
use crate::script::problem::unknown;
use crate::script::worker::CommandRun;
use crate::script::{Action, Options};

/// Resolves the run's binding, and checks that whoever asked may have it.
pub fn action(options: &Options, assembled: &Assembled, run: &mut CommandRun) -> Result<Action, String> {
    let (document, context) = (&assembled.document, &run.context);
    if context.callers.len() >= DEEPEST_CALL {
        return Err(format!("commands run each other more than {DEEPEST_CALL} deep"));
    }
    run.binding = document.resolve(&run.binding);
    let name = &run.binding.command;
    let core = options.core.iter().any(|core| core.name == name);
    let action = match document.commands.get(name) {
        // This is how a command that replaces a built-in one reaches the original.
        _ if core && context.callers.contains(name) => Action::Core,
        Some(command) => command.run.clone(),
        None if core => Action::Core,
        None => return Err(unknown("command", name, document.commands.keys().map(String::as_str))),
    };
    let Some(plugin) = &context.plugin else { return Ok(action) };
    if let (Action::Lua(function), false) = (&action, core) {
        let owner = function.worker.checked_sub(1).and_then(|at| assembled.plugins.get(usize::from(at)));
        // The user's own functions have `io` and `os`, which no grant can fence in.
        let allowed =
            function.shipped && function.worker == 0 || owner.is_some_and(|owner| owner.name == plugin.name);
        return if allowed { Ok(action) } else { plugin.refuse(format_args!("run {name:?}")) };
    }
    // Opening a panel takes the keyboard, which a hook or a timer could do at an approval, and an
    // `on_close` without end.
    let closing = |first: &String| {
        document.panels.values().filter_map(|panel| panel.on_close.as_ref()).any(|on| on.command == *first)
    };
    let invited = context.root.is_some() && !context.callers.first().is_some_and(closing);
    if matches!(name.as_str(), "panel.open" | "panel.toggle") && !invited {
        return plugin.refuse("take the keyboard unasked");
    }
    plugin.may_call(&mut run.binding, document)?;
    Ok(if core { Action::Core } else { action })
}
