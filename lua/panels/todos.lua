-- The todos that are still open, just above the composer, unless the side panel has them.
local kit = require "kit"
local todo_line = require "kit.todo"
local ui = require "dtui.ui"

local SHOWN = 3

---@type dtui.Panel
return {
  place = "composer",
  open = true,
  view = function(_, ctx)
    local todos = ctx.todos or {}
    local open = kit.filter(todos, function(todo)
      return todo.status ~= "completed"
    end)
    if #open == 0 or (ctx.panels or {}).overview then
      return nil
    end
    local lines = kit.map(open, function(todo, index)
      return index <= SHOWN and ui.text { todo_line(todo), wrap = false }
    end)
    return ui.row {
      ui.column { ui.column(lines), grow = 1 },
      kit.muted(ui.t("%s of %s done", #todos - #open, #todos)),
      gap = 2,
    }
  end,
}
