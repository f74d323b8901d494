-- Where the session stands: its goal, plan, todos, and what it has used and cost.
local cost = require "kit.cost"
local format = require "kit.format"
local kit = require "kit"
local todo_line = require "kit.todo"
local ui = require "dtui.ui"

local SOURCES = { config = "Your prices", catalog = "List prices" }

---@param name string
---@param tokens integer
---@return dtui.Line
local function amount(name, tokens)
  return { name, aside = ui.t("%s tokens", format.count(tokens)) }
end

---@param ctx dtui.View
---@return dtui.Line[]
local function cost_rows(ctx)
  local total, models = cost.of(ctx)
  local rows = kit.map(models, function(model)
    local source = model.source and kit.muted { "  ", ui.t(SOURCES[model.source]) }
    local unpriced = ctx.props.topic and ui.t "no price" or ui.t "no price, see /cost"
    local aside = model.amount and cost.format(model.amount, model.currency) or unpriced
    return { cost.route(model.usage) or ui.t "Unknown model", source, aside = aside }
  end)
  if total and #models == 0 then
    return { { ui.t "As the agent reports it", aside = total } }
  elseif #models > 1 then
    table.insert(rows, { ui.t "Total", aside = total or ui.t "unknown" })
  end
  return rows
end

---What the cost leaves out, and how to give it the prices that it lacks.
---@param ctx dtui.View
---@return dtui.Child
local function cost_notes(ctx)
  local _, models = cost.of(ctx)
  local notes = kit.map(models, function(model)
    if model.amount then
      return nil
    elseif not model.usage.id then
      return kit.muted(ui.t "The agent did not say which model used some tokens, so they have no price.")
    end
    local fields = kit.map({ "input", "cached", "cache_write", "output" }, function(kind)
      return (kind ~= "cache_write" or model.usage.cache_write > 0) and kind .. " = N" or nil
    end)
    local example = ("prices = { [%q] = { %s } }"):format(model.usage.id, table.concat(fields, ", "))
    return { kit.muted(ui.t "To see the cost, put the price of a million tokens in init.lua:"), "\n", example }
  end)
  if #models > 0 and #(ctx.subagents or {}) > 0 then
    table.insert(notes, kit.muted(ui.t "Subagents are not included. Each has its own /cost in its tab."))
  end
  return #notes > 0 and ui.column(notes)
end

---The rows under each heading. A row is a line, as a list's `row` would return it.
---@param ctx dtui.View
---@return { name: string, topic?: "cost"|"context", rows: dtui.Line[] }[]
local function sections(ctx)
  local usage, goal = ctx.usage or {}, ctx.goal
  local tokens = usage.tokens
  local spent = tokens
      and {
        amount(ui.t "Input", tokens.input),
        amount(ui.t "Cached input", tokens.cached),
        amount(ui.t "Output", tokens.output),
      }
    or {}
  local plan = kit.map(ctx.todos, todo_line)
  if ctx.planning then
    table.insert(plan, 1, { ui.t "Plan mode is on: the agent proposes before it acts.", tone = "info" })
  end
  local shares = kit.map(usage.breakdown, function(share)
    return amount(ui.t((share.name:gsub("^%l", string.upper))), share.tokens)
  end)
  if usage.used and usage.limit then
    table.insert(shares, amount(ui.t "Free", math.max(0, usage.limit - usage.used)))
  end
  return {
    { name = ui.t "Goal", rows = { goal and { goal.objective, aside = goal.status } } },
    { name = ui.t "Plan", rows = plan },
    { name = ui.t "In the context now", topic = "context", rows = shares },
    { name = ui.t "Spent over all requests", topic = "cost", rows = spent },
    { name = ui.t "Cost", topic = "cost", rows = cost_rows(ctx) },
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

---A command that opens the panel on one topic.
---@param topic "cost"|"context"
---@param title string
---@return fun(ctx: dtui.Context): any, string?
local function show(topic, title)
  return function(ctx)
    local props = { topic = topic, title = ui.t(title) }
    return ctx.run("panel.open", { name = "projections", props = props, yields = true })
  end
end

-- Ctrl-U also clears a draft, so what is typed after it is meant for the composer.
local TOGGLE = { "panel.toggle", name = "projections", yields = true }

---@type dtui.Panel
return {
  title = "Usage",
  commands = {
    toggle = { title = "Open usage", slash = { "todos", "projections" }, run = TOGGLE },
    usage = { title = "Show tokens, context and cost", slash = "usage", fallback = true, run = TOGGLE },
    cost = {
      title = "Show what this session has cost",
      slash = "cost",
      fallback = true,
      run = show("cost", "Cost"),
    },
    context = {
      title = "Show what fills the context",
      slash = "context",
      fallback = true,
      run = show("context", "Context"),
    },
    goal = {
      title = "Show, set or clear the goal",
      slash = "goal",
      fallback = true,
      hint = "[CONDITION | clear]",
      run = goal,
    },
  },
  view = function(_, ctx)
    local items, topic = {}, ctx.props.topic
    for _, section in ipairs(sections(ctx)) do
      if #section.rows > 0 and (not topic or section.topic == topic) then
        table.insert(items, kit.heading(section.name))
        table.move(section.rows, 1, #section.rows, #items + 1, items)
      end
    end
    local empty = topic and ui.t "The agent has not reported this yet."
    return kit.browser(ctx, {
      name = "projections",
      items = items,
      placeholder = false,
      note = topic ~= "cost" and gauge(ctx.usage),
      footnote = topic == "cost" and cost_notes(ctx),
      empty = empty or ui.t "Nothing yet. Send a message, or set a goal with /goal CONDITION.",
      row = function(line)
        return { "  ", line, aside = line.aside }
      end,
    })
  end,
}
