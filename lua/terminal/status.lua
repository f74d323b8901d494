-- The panes in the status line: how to reach them, and those that cannot be seen.
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Segment
return {
  order = 35,
  priority = 90,
  view = function(ctx)
    local hidden, bell = 0, false
    for _, pane in ipairs(ctx.panes or {}) do
      if not pane.shown then
        hidden, bell = hidden + 1, bell or pane.bell
      end
    end
    return #(ctx.panes or {}) > 0
      and {
        kit.hints(ctx, { { "pane.prefix", ui.t "panes" } }),
        hidden > 0 and kit.muted { ", ", ui.t("%s hidden", hidden) },
        bell and { ", ", ui.t "bell", tone = "warning" },
      }
  end,
}
