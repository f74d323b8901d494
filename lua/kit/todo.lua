local kit = require "kit"

local MARKS = { pending = "pending", in_progress = "current", completed = "done" }
local TONES = { in_progress = "strong", completed = "muted" }

---One of `ctx.todos`, as a line.
---@param todo { text: string, status: string }
---@return dtui.Line
return function(todo)
  return { kit.mark(MARKS[todo.status]), " ", { todo.text, tone = TONES[todo.status] } }
end
