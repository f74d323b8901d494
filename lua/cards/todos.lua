-- A change to the todo list, as one row: how far the work is, and what is next.
local card = require "kit.card"
local kit = require "kit"
local todo_line = require "kit.todo"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = { "think", "other" } },
  view = function(call, ctx)
    local todos = call.todos
    if not todos then
      return nil
    end
    local done, current = 0, nil
    for _, todo in ipairs(todos) do
      done = done + (todo.status == "completed" and 1 or 0)
      current = current or todo.status == "in_progress" and todo.text
    end
    local open, failed = card.open(ctx), call.status == "failed"
    return card.frame(call, ctx, {
      mark = call.status == "done" and card.fold_mark(ctx) or nil,
      verb = ui.t "Todos",
      subject = #todos > 0 and kit.muted(kit.join(ui.t("%s of %s done", done, #todos), not open and current))
        or nil,
      open and ui.column(kit.map(todos, todo_line)),
      failed and card.output(call, ctx),
    })
  end,
}
