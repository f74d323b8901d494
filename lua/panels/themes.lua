-- The theme picker. The whole screen shows the selected theme until one is chosen or the panel closes.
local kit = require "kit"
local ui = require "dtui.ui"

local SAMPLE = {
  path = "retry.rs",
  first_line = 8,
  old = '// Back off.\nlet delay = base * 2;\nlog("retrying");',
  new = '// Back off.\nlet delay = base.min(30);\nlog("retrying");',
}

---@param ctx dtui.Context
---@param name? string
---@param preview? boolean
local function set(ctx, name, preview)
  return ctx.run("preference.set", { key = "theme", value = name, preview = preview })
end

---@type dtui.Panel
return {
  title = "Themes",
  size = 56,
  keys = { enter = "themes.choose" },
  on_select = "themes.preview",
  on_close = "themes.restore",
  commands = {
    pick = {
      title = "Change the theme",
      slash = "theme",
      complete = function(ctx)
        return ctx.config.themes
      end,
      run = function(ctx)
        local name = kit.argument(ctx)
        if name then
          return set(ctx, name)
        end
        ctx.open("themes", { current = ctx.config.theme.dark })
      end,
    },
    preview = {
      run = function(ctx)
        return set(ctx, ctx.selection, true)
      end,
    },
    restore = {
      run = function(ctx)
        return set(ctx, nil, true)
      end,
    },
    choose = {
      when = "selection",
      run = function(ctx)
        local _, problem = set(ctx, ctx.selection)
        ctx.close()
        return nil, problem
      end,
    },
  },
  view = function(_, ctx)
    local current = ctx.props.current
    return kit.browser(ctx, {
      name = "themes",
      items = ctx.config.themes,
      selected = current,
      empty = ui.t "There are no themes.",
      hints = { { "themes.choose", ui.t "keep" } },
      row = function(name)
        return { name, aside = name == current and kit.current() }
      end,
      detail_rows = 4,
      detail = function()
        return ui.diff(SAMPLE)
      end,
    })
  end,
}
