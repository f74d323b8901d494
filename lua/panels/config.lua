-- The preference document as it is now, with the file that each value came from.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Config",
  place = "full",
  keys = { enter = "config.edit" },
  commands = {
    toggle = { title = "Open config", slash = "config" },
    edit = {
      title = "Edit init.lua",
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
      items = ctx.settings,
      note = kit.muted(ui.t("Changes to %s apply when you save it.", file)),
      empty = ui.t "Nothing is set.",
      hints = { { "config.edit", ui.t "edit init.lua" } },
      row = function(setting)
        local source = format.folder(setting.source, home)
        return { setting.key, "\t", { setting.value, tone = "info" }, aside = source }
      end,
      detail_rows = 2,
      detail = function(setting)
        return { setting.key, " = ", setting.value, "\n", kit.muted(setting.source) }
      end,
    })
  end,
}
