-- The agent's stderr, and what Lua printed or raised, newest first.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

local MARKS = { warning = "warning", error = "failed" }

---@type dtui.Panel
return {
  title = "Log",
  place = "full",
  commands = { toggle = { title = "Open log", slash = "log" } },
  view = function(_, ctx)
    local log, now = ctx.log or {}, ctx.now
    return kit.browser(ctx, {
      name = "log",
      items = kit.map(log, function(_, index)
        local line, earlier = log[#log + 1 - index], log[#log - index]
        return not (earlier and earlier.text == line.text) and line
      end),
      empty = ui.t "Nothing is logged. The agent's stderr and Lua's errors appear here.",
      row = function(line)
        local mark, gist = MARKS[line.level], format.gist(line.text)
        return {
          kit.muted(line.source),
          "\t",
          mark and { kit.mark(mark), " " },
          gist,
          aside = format.ago(line.time, now),
          key = line.time .. gist,
        }
      end,
      detail_rows = 4,
      detail = function(line)
        return ui.output(line.text)
      end,
    })
  end,
}
