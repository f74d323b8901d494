local format = require "kit.format"
local kit = require "kit"
local tab = require "kit.tab"

---Columns that a tab takes besides its title, and that the rest of the header needs.
local TAB_FRAME, RESERVED = 6, 18
---Columns that are left for the branch and the count of changed files, as long as a title keeps its own.
local GIT_ROOM, SHORT_TITLE = 28, 10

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
    local beside_git = math.floor((width - GIT_ROOM) / #tabs) - TAB_FRAME
    room = math.min(24, ctx.git and beside_git >= SHORT_TITLE and beside_git or room)
    local elsewhere = kit.filter(tabs, function(entry)
      return entry.branch ~= tabs[1].branch
    end)
    return kit.map(tabs, function(entry, index)
      local title = tab.title(entry)
      -- A branch that all the tabs share tells none of them apart.
      if entry.branch and #elsewhere > 0 then
        title = entry.title and ("%s: %s"):format(entry.branch, entry.title) or entry.branch
      end
      -- Characters of three bytes or more are mostly two columns wide.
      local fits = title:find "[\227-\244]" and math.floor(room / 2) or room
      local label = { index, " ", tab.mark(entry.state), fits >= 3 and { " ", format.clip(title, fits) } }
      return entry.current and { "[", label, "]", tone = "strong" } or kit.muted { " ", label, " " }
    end)
  end,
}
