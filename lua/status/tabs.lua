local format = require "kit.format"
local kit = require "kit"
local tab = require "kit.tab"

---Columns that a tab takes besides its title, and that the rest of the header needs.
local TAB_FRAME, RESERVED = 6, 18

---@type dtui.Segment
return {
  line = "header",
  order = 20,
  priority = 95,
  view = function(ctx)
    local tabs = ctx.tabs or {}
    if #tabs < 2 then
      return nil
    end
    local room = math.min(24, math.floor(((ctx.width or 80) - RESERVED) / #tabs) - TAB_FRAME)
    return kit.map(tabs, function(entry, index)
      local title = tab.title(entry)
      -- Characters of three bytes or more are mostly two columns wide.
      local fits = title:find "[\227-\244]" and math.floor(room / 2) or room
      local label = { index, " ", tab.mark(entry.state), fits >= 3 and { " ", format.clip(title, fits) } }
      return entry.current and { "[", label, "]", tone = "strong" } or kit.muted { " ", label, " " }
    end)
  end,
}
