-- The row that ends a turn: how long it took, and what it changed. Opened, it lists the files.
local card = require "kit.card"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---An answer that used no tool and came within this many milliseconds needs no account.
local QUICK = 10000

---@type dtui.Card
return {
  match = { message = "turn" },
  view = function(turn, ctx)
    local time = turn.started and turn.ended > turn.started and turn.ended - turn.started
    local changes = turn.changes or { count = 0, files = {} }
    local has_changes = changes.count > 0
    if not has_changes and not (time and (turn.calls > 0 or time >= QUICK)) then
      return nil
    end
    local count = format.plural(changes.count, "%s file changed", "%s files changed")
    local words = kit.join(
      time and ui.t("Worked for %s", format.duration(time)),
      has_changes and { count, " ", format.changes { changes } }
    )
    local listed = has_changes
      and card.open(ctx)
      and kit.map(changes.files, function(file)
        return { format.file(file.path, ctx), " ", format.changes { file } }
      end)
    local left_out = changes.count - #changes.files
    local rest = left_out > 0 and kit.muted(ui.t("and %s more", left_out))
    return ui.column {
      card.row { ui.glyph "border.horizontal", " ", words },
      listed and ui.box { ui.column(listed), rest, indent = 2 },
    }
  end,
}
