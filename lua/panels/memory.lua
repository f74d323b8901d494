-- What the agent remembers between sessions.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Memory",
  keys = { ["ctrl-r"] = "memory.refresh" },
  load = { notes = kit.request "memory.list" },
  commands = { toggle = { title = "Open memory", slash = "memory" } },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "memory",
      needs = "memory.list",
      data = ctx.data.notes,
      items = ctx.data.notes.value,
      empty = ui.t "Nothing is remembered yet. The agent adds to its memory as you work.",
      hints = { { "memory.refresh", ui.t "refresh" } },
      row = function(note)
        return { note.title, "\t", kit.muted(format.gist(note.text)) }
      end,
      detail_rows = 6,
      detail = function(note)
        return ui.markdown(note.text)
      end,
    })
  end,
}
