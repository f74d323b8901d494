-- A call that sets, changes or looks up the session's goal.
local card = require "kit.card"
local ui = require "dtui.ui"

---@type table<string, string>
local STATUSES = { active = "active", paused = "paused", blocked = "blocked", complete = "complete" }

---@type dtui.Card
return {
  match = { kind = { "think", "other" } },
  view = function(call, ctx)
    local goal = call.goal
    if not goal then
      return nil
    end
    local is_absent = call.status == "done" and goal.objective == ""
    return card.frame(call, ctx, {
      verb = ui.t "Goal",
      subject = is_absent and ui.t "There is no goal." or goal.objective,
      aside = goal.status ~= "" and ui.t(STATUSES[goal.status] or goal.status),
      card.output(call, ctx),
    })
  end,
}
