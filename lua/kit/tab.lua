-- A tab's state and branch, for the header and the overview.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

local tab = {}

local LONGEST_BRANCH = 20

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

---Whether the tabs name their branches. One that they all share tells none of them apart.
---@param ctx dtui.View
---@return boolean
function tab.shows_branches(ctx)
  local first
  for _, entry in ipairs(ctx.tabs or {}) do
    first = first or entry.branch
    if entry.branch and entry.branch ~= first then
      return true
    end
  end
  return false
end

---What the header says of the repository, and about how many columns that takes.
---@param ctx dtui.View
---@return dtui.Line? line, integer columns
function tab.repository(ctx)
  local git = ctx.git
  if not git then
    return nil, 0
  end
  local is_on_tab = git.branch and tab.shows_branches(ctx)
  local branch = not is_on_tab and (git.branch or ui.t "detached HEAD")
  local changed = git.changed > 0 and ui.t("%s changed", format.count(git.changed))
  local columns = (branch and math.min(#branch, LONGEST_BRANCH) + 3 or 0) + (changed and #changed + 3 or 0)
  return columns > 0 and kit.join(branch and format.clip(branch, LONGEST_BRANCH), changed) or nil, columns
end

return tab
