-- How a subagent or a workflow stands. Its call says how it ended, and only the session whether it runs now.
local kit = require "kit"
local ui = require "dtui.ui"

---@generic T: { id: string, running: boolean }
---@param call dtui.Call
---@param task dtui.Task
---@param known? T[] `ctx.subagents` or `ctx.jobs`
---@return dtui.Line mark, boolean running, T? entry
return function(call, task, known)
  local entry = task.id and kit.filter(known, function(candidate)
    return candidate.id == task.id
  end)[1]
  if call.status == "running" or (entry and entry.running) then
    return kit.mark "running", true, entry
  elseif call.status == "failed" then
    return kit.mark "failed", false
  end
  return task.status == "running" and ui.glyph("stopped", "muted") or kit.mark(task.status), false
end
