-- A run of reads and searches, with the thoughts between them, as one row.
local card = require "kit.card"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---A row has no room to name more than this many files.
local NAMED = 12
---A thought of more bytes than this is shown in pages.
local LONG_THOUGHT = 8000

---@param entry dtui.Call|dtui.Message
---@param ctx dtui.View
---@return dtui.Child
local function member(entry, ctx)
  if entry.message then
    local is_short = #entry.text <= LONG_THOUGHT
    local text = is_short and { tostring(entry.text):match "^%s*(.*%S)", tone = "reasoning" }
    local thought = text or ui.output(entry.text, card.window(ctx, 0, { tone = "reasoning" }))
    -- Without a mark it would read as the output of the call above it.
    return ui.row { ui.glyph("bullet", "muted"), thought, gap = 1 }
  end
  -- The first page previews each call, and the next ones show them whole.
  local own = setmetatable(
    { expanded = ctx.page > 0, page = math.max(ctx.page - 1, 0), in_group = true },
    { __index = ctx }
  )
  local view = require(entry.kind == "read" and "cards.read" or "cards.search").view
  return view(entry, own) or require("cards.generic").view(entry, own)
end

---What the calls did in a few words, and how they stand.
---@param entries (dtui.Call|dtui.Message)[]
---@param ctx dtui.View
---@return dtui.Line words, dtui.Line names, "running"|"done"|"failed" status
local function summary(entries, ctx)
  local names, seen, files, searches, failed, running = {}, {}, 0, 0, 0, false
  for _, call in ipairs(entries) do
    local path = call.kind == "read" and (call.read and call.read.path or call.title)
    if call.status == "failed" then
      failed = failed + 1
    elseif path and not seen[path] then
      seen[path], files = true, files + 1
      local file = format.file(path, ctx)
      names[#names + 1] = files <= NAMED and { files > 1 and ", ", file } or nil
    elseif call.kind == "search" then
      searches = searches + 1
    end
    running = running or call.status == "running"
  end
  local words = kit.join(
    files > 0 and format.plural(files, "Read %s file", "Read %s files"),
    searches > 0 and format.plural(searches, "%s search", "%s searches"),
    failed > 0 and { format.plural(failed, "%s call failed", "%s calls failed"), tone = "error" }
  )
  return #words > 0 and words or { ui.t "Thought" }, names, running and "running" or "done"
end

---@type dtui.Card
return {
  group = true,
  match = { kind = { "read", "search" }, message = "reasoning" },
  view = function(entries, ctx)
    local open = card.open(ctx)
    local words, names, status = summary(entries, ctx)
    local mark = status == "running" and kit.mark(status) or card.fold_mark(ctx)
    local title =
      ui.text { mark, " ", kit.muted(kit.join(words, not open and names[1] and names)), wrap = false }
    local members = open and kit.map(entries, function(entry)
      return member(entry, ctx)
    end)
    return ui.column { title, members and ui.box { ui.column(members), indent = 2 } }
  end,
}
