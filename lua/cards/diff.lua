local card = require "kit.card"
local format = require "kit.format"
local ui = require "dtui.ui"

---A folded card shows this many changes, and counts the rest.
local PREVIEWED = 3

---@param call dtui.Call
---@param ctx dtui.View
---@return dtui.Node
local function changes(call, ctx)
  local diffs, column = call.diffs, ui.column {}
  for index, diff in ipairs(diffs) do
    if index > PREVIEWED and not card.open(ctx) then
      local rest = format.plural(#diffs - PREVIEWED, "%s more change", "%s more changes")
      table.insert(column, { ui.glyph "gap", " ", rest, tone = "muted" })
      break
    elseif index > 1 then
      local same_file = diff.path == diffs[index - 1].path
      table.insert(column, same_file and ui.glyph("gap", "muted") or format.file(diff.path, ctx))
    end
    table.insert(column, ui.diff(diff, card.window(ctx, 14)))
  end
  return column
end

---@type dtui.Card
return {
  match = { kind = { "edit", "delete", "move" } },
  view = function(call, ctx)
    local first = call.diffs[1]
    if not first then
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
