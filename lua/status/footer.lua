-- The bottom line: what is happening on the left, and what it runs on to the right.
local cost = require "kit.cost"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---From this share of the context window on, its gauge is a warning.
local NEARLY_FULL = 0.85

---@param items? { running: boolean }[]
---@param one string
---@param many string
---@return string|false
local function running(items, one, many)
  local count = #kit.filter(items, function(item)
    return item.running
  end)
  return count > 0 and format.plural(count, one, many)
end

---@type table<string, dtui.Segment>
return {
  mode = {
    order = 5,
    priority = 95,
    view = function(ctx)
      return ctx.mode and { ctx.mode:upper(), tone = "prompt" }
    end,
  },

  activity = require "status.activity",

  queue = {
    order = 20,
    priority = 85,
    view = function(ctx)
      local count = #(ctx.queue or {})
      return count > 0 and { ui.t("%s queued", count), tone = "info" }
    end,
  },

  background = {
    order = 30,
    priority = 45,
    view = function(ctx)
      local jobs = running(ctx.jobs, "%s job", "%s jobs")
      local subagents = running(ctx.subagents, "%s subagent", "%s subagents")
      return (jobs or subagents) and { kit.join(jobs, subagents), tone = "info" }
    end,
  },

  interrupt = {
    order = 40,
    priority = 65,
    view = function(ctx)
      return ctx.activity == "running" and kit.hints(ctx, { { "turn.interrupt", ui.t "interrupt" } })
    end,
  },

  commands = {
    order = 50,
    priority = 5,
    view = function(ctx)
      return ctx.activity == "idle" and kit.hints(ctx, { { "palette.open", ui.t "commands" } })
    end,
  },

  planning = {
    side = "right",
    order = 5,
    priority = 75,
    view = function(ctx)
      return ctx.planning and { ui.t "plan mode", tone = "info" }
    end,
  },

  model = {
    side = "right",
    order = 10,
    priority = 80,
    view = function(ctx)
      local model = ctx.model
      return model and { model.id, model.effort and kit.muted { " ", model.effort } }
    end,
  },

  permission = {
    side = "right",
    order = 20,
    priority = 70,
    view = function(ctx)
      local name = ctx.permission
      if name and ctx.unrestricted then
        return { ui.glyph "warning", " ", name, tone = "error" }
      end
      return name and kit.muted(name)
    end,
  },

  tokens = {
    side = "right",
    order = 30,
    priority = 30,
    view = function(ctx)
      local tokens = (ctx.usage or {}).tokens
      local total = tokens and tokens.input + tokens.cached + tokens.output or 0
      return total > 0 and kit.muted(ui.t("%s tokens spent", format.count(total)))
    end,
  },

  cost = {
    side = "right",
    order = 35,
    priority = 20,
    view = function(ctx)
      local total = cost.of(ctx)
      return total and kit.muted(total)
    end,
  },

  context = {
    side = "right",
    order = 40,
    priority = 50,
    view = function(ctx)
      local usage = ctx.usage or {}
      if not (usage.used and usage.limit and usage.limit > 0) then
        return nil
      end
      local share = usage.used / usage.limit
      local text = ui.t("context %s", ("%.0f%%"):format(share * 100))
      return share >= NEARLY_FULL and { ui.glyph "warning", " ", text, tone = "warning" } or kit.muted(text)
    end,
  },
}
