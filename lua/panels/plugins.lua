-- The harness's own plugins. dtui's are managed with `dtui plugin`.
local kit = require "kit"
local ui = require "dtui.ui"

---@param plugin dtui.AgentPlugin
---@return boolean
local function failed(plugin)
  return plugin.error ~= nil or plugin.phase == "failed"
end

---@type dtui.Panel
return {
  title = "Plugins",
  keys = { enter = "plugins.switch", ["ctrl-r"] = "plugins.refresh" },
  load = { plugins = kit.request "plugins.list" },
  commands = {
    toggle = { title = "Open plugins", slash = "plugins" },
    switch = {
      when = "selection",
      run = function(ctx)
        local plugin = ctx.selection
        if plugin.essential and plugin.enabled then
          return nil, ui.t("dtui needs %s to reach the agent, so it stays on.", plugin.name)
        end
        local _, problem = ctx.request("plugins.enable", { id = plugin.id, enabled = not plugin.enabled })
        ctx.refresh()
        return nil, problem
      end,
    },
  },
  view = function(_, ctx)
    local all, selected = ctx.data.plugins.value, ctx.selection or {}
    local items = kit.filter(all, failed)
    for _, plugin in ipairs(all or {}) do
      items[#items + 1] = not failed(plugin) and plugin or nil
    end
    return kit.browser(ctx, {
      name = "plugins",
      needs = "plugins.list",
      data = ctx.data.plugins,
      items = items,
      empty = ui.t "The agent has no plugins.",
      hints = {
        not selected.essential and { "plugins.switch", selected.enabled and ui.t "disable" or ui.t "enable" },
      },
      row = function(plugin)
        local mark = failed(plugin) and "failed" or plugin.enabled and "done" or "pending"
        local phase = plugin.enabled and plugin.phase or ui.t "disabled"
        return {
          kit.mark(mark),
          " ",
          (plugin.id:gsub("^include:", "")),
          aside = kit.join(plugin.essential and ui.t "essential", phase),
        }
      end,
      detail_rows = 4,
      detail = function(plugin)
        return ui.column { plugin.error and { plugin.error, tone = "error" }, kit.muted(plugin.name) }
      end,
    })
  end,
}
