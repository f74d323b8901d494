-- Where the session stands: its goal, plan, todos, and what it has used.
local format = require "kit.format"
local kit = require "kit"
local todo_line = require "kit.todo"
local ui = require "dtui.ui"

---The rows under each heading. A row is a line, as a list's `row` would return it.
---@param ctx dtui.View
---@return { name: string, rows: dtui.Line[] }[]
local function sections(ctx)
  local usage, goal = ctx.usage or {}, ctx.goal
  local function amount(name, tokens)
    return { name, aside = ui.t("%s tokens", format.count(tokens)) }
  end
  local tokens = usage.tokens
  local used = tokens
      and {
        amount(ui.t "Input", tokens.input),
        amount(ui.t "Cached input", tokens.cached),
        amount(ui.t "Output", tokens.output),
      }
    or {}
  if usage.cost then
    table.insert(used, { ui.t "Cost", aside = ("%.2f %s"):format(usage.cost.amount, usage.cost.currency) })
  end
  local plan = kit.map(ctx.todos, todo_line)
  if ctx.planning then
    table.insert(plan, 1, { ui.t "Plan mode is on: the agent proposes before it acts.", tone = "info" })
  end
  local shares = kit.map(usage.breakdown, function(share)
    return amount(ui.t((share.name:gsub("^%l", string.upper))), share.tokens)
  end)
  return {
    { name = ui.t "Goal", rows = { goal and { goal.objective, aside = goal.status } } },
    { name = ui.t "Plan", rows = plan },
    { name = ui.t "Usage", rows = used },
    { name = ui.t "In the context", rows = shares },
  }
end

---@param usage? dtui.Usage
---@return dtui.Child
local function gauge(usage)
  if not (usage and usage.used and usage.limit and usage.limit > 0) then
    return nil
  end
  return ui.row {
    ui.t "Context",
    ui.gauge(usage.used / usage.limit, { grow = 1 }),
    kit.muted(ui.t("%s of %s", format.count(usage.used), format.count(usage.limit))),
    " ",
    gap = 1,
  }
end

---@param ctx dtui.Context
local function goal(ctx)
  local text, current = kit.argument(ctx), ctx.goal
  if not text then
    local about = current and ui.t("Goal: %s (%s)", current.objective, current.status)
    return ctx.notify(about or ui.t "There is no goal. /goal CONDITION sets one.")
  elseif (text == "pause" or text == "resume") and kit.offers(ctx, "command.run") then
    return ctx.request("command.run", { line = "/goal " .. text })
  end
  local objective = text:lower() ~= "clear" and text or nil
  local _, problem = ctx.request("goal.set", { objective = objective })
  if problem then
    return kit.refuse(ctx, "goal", problem)
  end
  if objective or current then
    ctx.notify(objective and ui.t("Goal set: %s", objective) or ui.t "Goal cleared.", "success")
  end
end

---@type dtui.Panel
return {
  title = "Projections",
  commands = {
    toggle = { title = "Open projections", slash = { "usage", "projections", "todos" } },
    goal = { title = "Show, set or clear the goal", slash = "goal", hint = "[CONDITION | clear]", run = goal },
  },
  view = function(_, ctx)
    local items = {}
    for _, section in ipairs(sections(ctx)) do
      if #section.rows > 0 then
        table.insert(items, kit.heading(section.name))
        table.move(section.rows, 1, #section.rows, #items + 1, items)
      end
    end
    return kit.browser(ctx, {
      name = "projections",
      items = items,
      note = gauge(ctx.usage),
      empty = ui.t "Nothing yet. Send a message, or set a goal with /goal CONDITION.",
      row = function(line)
        return { "  ", line, aside = line.aside }
      end,
    })
  end,
}
