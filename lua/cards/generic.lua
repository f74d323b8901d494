-- Any call that no other card takes. JSON is put in words until the card is opened.
local card = require "kit.card"
local format = require "kit.format"
local step = require "kit.step"
local ui = require "dtui.ui"
local values = require "kit.values"

local VERBS =
  { read = "Read", edit = "Edit", delete = "Delete", move = "Move", search = "Search", fetch = "Fetch" }

---@param call dtui.Call
---@return string? verb, string? server
local function verb(call)
  local known = not call.action and VERBS[call.kind]
  if known then
    -- Some agents write titles that are sentences already.
    return not call.title:find("^" .. known) and ui.t(known) or nil
  end
  return step.name(call)
end

---@param line? dtui.Line
---@return dtui.Child
local function row(line)
  return line and #line > 0 and card.row(line)
end

---@type dtui.Card
return {
  view = function(call, ctx)
    local open, name, server = card.open(ctx), verb(call)
    local is_known = call.action or VERBS[call.kind]
    local arguments = open
      and #call.input > 2
      and ui.code(call.input, card.window(ctx, 0, { language = "json" }))
    local in_words = not open and call.status ~= "failed" and values(call.result)
    local hidden = open and #call.result == 0 and #call.output > 0
    local is_look = call.kind == "read" or call.kind == "search"
    local is_quiet = is_look and call.status ~= "failed" and not card.previews(ctx)
    local output = not is_quiet and (in_words and row(in_words) or not in_words and card.output(call, ctx))
    local is_file = call.kind == "read" and (call.title:find "^/" or call.title:find "^%a:[/\\]")
    local subject = is_file and format.file(call.title, ctx) or call.title
    return card.frame(call, ctx, {
      verb = name,
      subject = not (name and call.title == call.name) and subject or nil,
      aside = server,
      arguments or not is_known and row(values(call.input, call.title)),
      call.diffs[1] and call.status ~= "failed" and ui.diff(call.diffs[1], card.window(ctx, 5)),
      output,
      hidden and ui.output(call.output, card.window(ctx, 0, { tone = "muted" })),
    })
  end,
}
