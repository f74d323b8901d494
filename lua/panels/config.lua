-- The preference document as it is now, with the file that each value came from.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@param setting { source: string }
---@return boolean
local function stock(setting)
  return setting.source:find "^dtui:" ~= nil
end

---@param settings table[]
---@return table[]
local function yours_first(settings)
  local items = kit.filter(settings, function(setting)
    return not stock(setting)
  end)
  local defaults = kit.filter(settings, stock)
  table.insert(items, kit.heading(ui.t "Defaults"))
  return table.move(defaults, 1, #defaults, #items + 1, items)
end

---@type dtui.Panel
return {
  title = "Config",
  place = "full",
  keys = { enter = "config.edit" },
  commands = {
    toggle = { title = "Open config", slash = "config" },
    edit = {
      run = function(ctx)
        return ctx.run("editor.open", { path = ctx.config.folder .. "/init.lua" })
      end,
    },
  },
  view = function(_, ctx)
    local home = ctx.home
    local file = format.folder(ctx.config.folder, home) .. "/init.lua"
    return kit.browser(ctx, {
      name = "config",
      items = yours_first(ctx.settings),
      note = kit.muted(ui.t("Changes to %s apply when you save it.", file)),
      empty = ui.t "Nothing is set.",
      hints = { { "config.edit", ui.t "edit init.lua" } },
      row = function(setting)
        local source = not stock(setting) and setting.source:match "[^/\\]*$"
        return { setting.key, "\t", { setting.value, tone = "info" }, aside = source }
      end,
      detail_rows = 2,
      detail = function(setting)
        return { setting.key, " = ", setting.value, "\n", kit.muted(format.folder(setting.source, home)) }
      end,
    })
  end,
}
