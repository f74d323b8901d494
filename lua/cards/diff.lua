local card = require "kit.card"
local format = require "kit.format"
local ui = require "dtui.ui"

---A folded card has about this many rows, all of lines that changed.
local PREVIEW = 5

---@param call dtui.Call
---@param ctx dtui.View
---@return dtui.Node
local function changes(call, ctx)
  local diffs, open, room, column = call.diffs, card.open(ctx), PREVIEW, ui.column {}
  for index, diff in ipairs(diffs) do
    if room < 2 and not open then
      local rest = format.plural(#diffs - index + 1, "%s more change", "%s more changes")
      table.insert(column, { ui.glyph "gap", " ", rest, tone = "muted" })
      break
    elseif index > 1 then
      local same_file = diff.path == diffs[index - 1].path
      table.insert(column, same_file and ui.glyph("gap", "muted") or format.file(diff.path, ctx))
    end
    table.insert(column, ui.diff(diff, card.window(ctx, room, { changes_only = not open })))
    room = room - diff.added - diff.removed - 1
  end
  return column
end

---@type dtui.Card
return {
  match = { kind = { "edit", "delete", "move" } },
  view = function(call, ctx)
    local first, pending = call.diffs[1], call.pending
    if pending then
      return card.frame(call, ctx, {
        verb = ui.t "Writing",
        subject = call.title ~= "" and format.file(call.title, ctx) or nil,
        aside = pending.lines > 0 and format.plural(pending.lines, "%s line", "%s lines"),
      })
    elseif not first then
      return nil
    end
    -- A change that failed was not made, so its diff would mislead.
    local failed = call.status == "failed"
    return card.frame(call, ctx, {
      verb = call.kind == "delete" and ui.t "Delete" or first.old and ui.t "Edit" or ui.t "Write",
      subject = format.file(first.path, ctx),
      aside = not failed and format.changes(call.diffs),
      failed and card.output(call, ctx) or not failed and changes(call, ctx),
    })
  end,
}
