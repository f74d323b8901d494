local format = require "kit.format"
local kit = require "kit"
local tab = require "kit.tab"
local ui = require "dtui.ui"

---Columns that a tab takes besides its title, and that the rest of the header needs.
local TAB_FRAME, RESERVED = 7, 18
---Titles give up columns for the branch and the count of changed files, down to this many.
local SHORTEST_TITLE = 10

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
    local width = (ctx.width or 80) - RESERVED
    local room = math.floor(width / #tabs) - TAB_FRAME
    local _, taken = tab.repository(ctx)
    local beside_branch = math.floor((width - taken) / #tabs) - TAB_FRAME
    room = math.min(24, beside_branch >= SHORTEST_TITLE and beside_branch or room)
    local shows_branches = tab.shows_branches(ctx)
    return kit.map(tabs, function(entry, index)
      local title = tab.title(entry)
      if entry.branch and shows_branches then
        title = entry.title and ("%s: %s"):format(entry.branch, entry.title) or entry.branch
      end
      -- Characters of three bytes or more are mostly two columns wide.
      local fits = title:find "[\227-\244]" and math.floor(room / 2) or room
      local label = { index, " ", tab.mark(entry.state), fits >= 3 and { " ", format.clip(title, fits) } }
      local edge = entry.current and ui.glyph("focus", "accent") or " "
      return { index > 1 and " ", { edge, label, " ", tone = entry.current and "tab.current" or "tab" } }
    end)
  end,
}
