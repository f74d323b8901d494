-- The messages that wait to be sent, just above the composer.
local describe = require "kit.queued"
local kit = require "kit"
local ui = require "dtui.ui"

local SHOWN = 3

---@type dtui.Panel
return {
  place = "composer",
  open = true,
  view = function(_, ctx)
    local queue = ctx.queue or {}
    if #queue == 0 then
      return nil
    end
    local rows = kit.map(queue, function(message, index)
      local line, state = describe(message)
      return index <= SHOWN and ui.row { ui.text { line, wrap = false, grow = 1 }, kit.muted(state), gap = 2 }
    end)
    local more = #queue > SHOWN and kit.muted { ui.t("%s more", #queue - SHOWN), "  " }
    local hints =
      kit.hints(ctx, { { "queue.edit", ui.t "edit the last" }, { "queue.toggle", ui.t "manage" } })
    rows[#rows + 1] = ui.text { "  ", more, hints, wrap = false }
    return ui.column(rows)
  end,
}
