-- A subagent, from the call that starts it to its result, however long after the call that comes.
local card = require "kit.card"
local format = require "kit.format"
local step = require "kit.step"
local task_state = require "kit.task"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = { "think", "other" } },
  view = function(call, ctx)
    local task = call.subagent
    if not task then
      return nil
    end
    local mark, running, live = task_state(call, task, task.id and ctx.subagents or nil)
    local spec = { mark = mark, verb = ui.t "Subagent", subject = call.title }
    local open = card.open(ctx)
    spec[1] = open
      and #task.prompt > 0
      and ui.output(task.prompt, card.window(ctx, 0, { tone = "reasoning" }))
    if running then
      -- An agent that waits for its subagent reports the steps as the call's output.
      local latest = live and live.step and step.doing(live.step) or not live and call.result:tail(1, 4096)
      spec[2] = latest and latest ~= "" and card.row(latest)
    elseif call.status == "failed" then
      spec[2] = card.output(call, ctx)
    elseif open then
      spec[2] = card.markdown(call.result, ctx)
    else
      spec[2] = #call.result > 0 and card.row((format.gist(call.result):gsub("^#+ ", "")))
    end
    spec.aside = not running and task.status == "failed" and call.status ~= "failed" and ui.t "stopped early"
    return card.frame(call, ctx, spec)
  end,
}
