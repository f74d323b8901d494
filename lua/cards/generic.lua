-- Any call that no other card takes.
local card = require "kit.card"
local ui = require "dtui.ui"

local VERBS =
  { read = "Read", edit = "Edit", delete = "Delete", move = "Move", search = "Search", fetch = "Fetch" }

---@param call dtui.Call
---@return string?
local function verb(call)
  local known = VERBS[call.kind]
  if known then
    -- Some agents write titles that are sentences already.
    return not call.title:find("^" .. known) and ui.t(known) or nil
  end
  local server, tool = (call.name or ""):match "^mcp__(.-)__(.+)$"
  return server and ("%s/%s"):format(server, tool) or call.name
end

---@type dtui.Card
return {
  view = function(call, ctx)
    local name = verb(call)
    local arguments = card.open(ctx) and #call.input > 2
    return card.frame(call, ctx, {
      verb = name,
      subject = not (name and call.title == call.name) and call.title or nil,
      arguments and ui.code(call.input, card.window(ctx, 0, { language = "json" })),
      call.diffs[1] and call.status ~= "failed" and ui.diff(call.diffs[1], card.window(ctx, 14)),
      card.output(call, ctx),
    })
  end,
}
