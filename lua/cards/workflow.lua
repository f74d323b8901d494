-- A script that runs subagents: how many have ended, and those that are at work or have failed.
local card = require "kit.card"
local kit = require "kit"
local task_state = require "kit.task"
local ui = require "dtui.ui"

local PREVIEWED, LISTED = 3, 500

---@type dtui.Card
return {
  match = { kind = { "think", "other" } },
  view = function(call, ctx)
    local task = call.workflow
    if not task then
      return nil
    end
    local open, mark, running = card.open(ctx), task_state(call, task, task.id and ctx.jobs or nil)
    local done, rows = 0, ui.column {}
    for _, step in ipairs(task.steps) do
      done = done + (step.status == "done" and 1 or 0)
      if open and #rows < LISTED or step.status ~= "done" and #rows < PREVIEWED then
        local is_cut_short = step.status == "running" and not running
        local status = is_cut_short and ui.glyph "stopped" or kit.mark(step.status)
        table.insert(rows, card.row { status, " ", step.label })
      end
    end
    local script = open and (call.input:json() or {}).script
    return card.frame(call, ctx, {
      mark = mark,
      verb = ui.t "Workflow",
      subject = call.title,
      aside = #task.steps > 0 and ui.t("%s of %s done", done, #task.steps),
      call.description and card.row(call.description),
      rows,
      type(script) == "string" and ui.code(script, card.window(ctx, 0, { language = "js" })),
      (open or call.status == "failed") and card.output(call, ctx),
    })
  end,
}
