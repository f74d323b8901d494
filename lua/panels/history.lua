-- Fuzzy search of the messages sent before, those of this workspace first.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "History",
  keys = { enter = "history.use", ["ctrl-r"] = "panel.next" },
  load = {
    entries = function(ctx)
      return ctx.run "history.list"
    end,
  },
  commands = {
    open = { title = "Search history", slash = "history", screen = true },
    use = {
      when = "selection",
      run = function(ctx)
        ctx.close()
        return ctx.run("history.recall", { id = ctx.selection.id })
      end,
    },
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "history",
      data = ctx.data.entries,
      items = ctx.data.entries.value,
      empty = ui.t "Nothing has been sent yet.",
      hints = { { "history.use", ui.t "put in the composer" } },
      row = function(entry)
        return { format.gist(entry.text), search = entry.text }
      end,
    })
  end,
}
