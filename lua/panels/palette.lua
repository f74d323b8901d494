-- Every command, dtui's and the agent's.
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Commands",
  keys = { enter = "palette.choose", ["ctrl-p"] = "panel.close" },
  commands = {
    choose = {
      when = "selection",
      run = function(ctx)
        local name = ctx.selection.name
        ctx.close()
        return ctx.run("command.choose", { name = name })
      end,
    },
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "palette",
      items = ctx.palette,
      placeholder = ui.t "Type a command",
      empty = ui.t "There are no commands.",
      hints = { { "palette.choose", ui.t "run" } },
      row = function(command)
        local slash = command.slash and "/" .. command.slash
        return {
          command.title,
          aside = { slash, slash and command.key and "  ", command.key and { command.key, tone = "key" } },
          search = slash and ("%s %s"):format(command.title, slash) or command.title,
          disabled = not command.enabled,
        }
      end,
    })
  end,
}
