-- A tab's state, for the header and the overview.
local kit = require "kit"
local ui = require "dtui.ui"

local tab = {}

---@param state string
---@return dtui.Line
function tab.mark(state)
  if state == "needs_you" then
    return { ui.glyph "question", tone = "warning" }
  end
  return kit.mark(state == "idle" and "pending" or state)
end

---@param entry { title?: string }
---@return string
function tab.title(entry)
  return entry.title or ui.t "New session"
end

return tab
