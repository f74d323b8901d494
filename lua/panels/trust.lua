-- Asks whether a project's own Lua may run. The list has no filter, so nothing typed ahead can say yes.
local kit = require "kit"
local ui = require "dtui.ui"

local FILES_SHOWN = 6

---@type dtui.Panel
return {
  title = "Trust this project?",
  size = 72,
  keys = { enter = "trust.choose" },
  commands = {
    open = { title = "Trust this project", slash = "trust" },

    -- A panel would take the keys of someone who is typing, who still sees the notice above the composer.
    ask = {
      run = function(ctx)
        if ctx.composer.text() == "" then
          ctx.open "trust"
        end
      end,
    },

    choose = {
      when = "selection",
      run = function(ctx)
        ctx.close()
        if ctx.selection.id == "trust" then
          return ctx.run "project.trust"
        end
      end,
    },
  },
  view = function(_, ctx)
    local files, close = ctx.config.untrusted, { "panel.close", ui.t "close" }
    if not files then
      return ui.column {
        ui.t "No project config is waiting to be trusted.",
        kit.hints(ctx, { close }),
        gap = 1,
      }
    end
    local shown = table.concat(files, "\n", 1, math.min(#files, FILES_SHOWN))
    return ui.column {
      ui.t "Its config can run any program as you, and choose where your prompts go. Read it first; if it changes, dtui asks again.",
      ui.box {
        { shown, tone = "info" },
        #files > FILES_SHOWN and kit.muted(ui.t("and %s more", #files - FILES_SHOWN)),
        indent = 2,
      },
      ui.list {
        id = "answers",
        items = {
          { id = "later", label = ui.t "Not now" },
          { id = "trust", label = ui.t "Trust these files" },
        },
      },
      kit.hints(ctx, { { "trust.choose", ui.t "choose" }, close }),
      gap = 1,
    }
  end,
}
