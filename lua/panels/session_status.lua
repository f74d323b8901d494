-- What this session runs on, where, and under which permissions.
local cost = require "kit.cost"
local format = require "kit.format"
local kit = require "kit"
local tab = require "kit.tab"
local ui = require "dtui.ui"

---@param ctx dtui.View
---@return dtui.Line[][]
local function rows(ctx)
  local usage, model, found = ctx.usage or {}, ctx.model, {}
  local function add(name, value)
    found[#found + 1] = value and { kit.muted(name), value } or nil
  end
  local permission = ctx.permission and { ctx.permission, tone = ctx.unrestricted and "error" or nil }
  local planning = ctx.planning and ctx.permission ~= "plan" and ui.t "plan mode"
  local tokens = usage.tokens and usage.tokens.input + usage.tokens.cached + usage.tokens.output
  add(ui.t "Session", ctx.title)
  add(ui.t "Session id", ctx.session and ctx.session.id)
  add(ui.t "Folder", format.folder(ctx.cwd, ctx.home))
  add(ui.t "Repository", (tab.repository(ctx)))
  add(ui.t "Agent", kit.join(ctx.agent.title, (ctx.agent_status or {}).message, ctx.read_only))
  add(ui.t "Model", model and kit.join(cost.route(model), model.effort))
  add(ui.t "Permissions", (permission or planning) and kit.join(permission, planning))
  add(ui.t "Context", usage.limit and ui.t("%s of %s", format.count(usage.used), format.count(usage.limit)))
  add(ui.t "Spent", tokens and kit.join(ui.t("%s tokens", format.count(tokens)), (cost.of(ctx))))
  add(ui.t "Config", format.folder(ctx.config.folder, ctx.home))
  add(ui.t "Version", "dtui " .. ctx.config.version)
  return found
end

---@type dtui.Panel
return {
  title = "Status",
  commands = {
    toggle = {
      title = "Show the status of this session",
      slash = "status",
      fallback = true,
      run = { "panel.toggle", name = "session_status", yields = true },
    },
  },
  view = function(_, ctx)
    local hints = kit.hints(ctx, { { "panel.close", ui.t "close" } })
    return ui.box { ui.table { rows = rows(ctx) }, hints, gap = 1, indent = 2 }
  end,
}
