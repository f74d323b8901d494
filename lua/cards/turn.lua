-- The row that ends a turn: how long it took, and what it changed. Opened, it lists the files.
local card = require "kit.card"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---An answer that used no tool and came within this many milliseconds needs no account.
local QUICK = 10000
local MOST_LISTED = 200

---What the calls said that they changed, for a turn without a checkpoint.
---@param diffs dtui.Diff[]
---@return dtui.ChangedLines[]
local function reported(diffs)
  local files, by_path = {}, {}
  for _, diff in ipairs(diffs) do
    local file = by_path[diff.path]
    if not file then
      file = { path = diff.path, added = 0, removed = 0 }
      by_path[diff.path], files[#files + 1] = file, file
    end
    file.added, file.removed = file.added + diff.added, file.removed + diff.removed
  end
  return files
end

---@type dtui.Card
return {
  match = { message = "turn" },
  view = function(turn, ctx)
    local time = turn.started and turn.ended > turn.started and turn.ended - turn.started
    local files = turn.files or not turn.counting and reported(turn.diffs) or {}
    if #files == 0 and not (time and (turn.calls > 0 or time >= QUICK)) then
      return nil
    end
    local counted = #files > 0 and format.plural(#files, "%s file changed", "%s files changed")
    local words = kit.join(
      time and ui.t("Worked for %s", format.duration(time)),
      counted and { counted, " ", format.changes(files) }
    )
    local listed = card.open(ctx)
      and kit.map(files, function(file, index)
        return index <= MOST_LISTED and { format.file(file.path, ctx), " ", format.changes { file } }
      end)
    return ui.column {
      ui.text { ui.glyph "border.horizontal", " ", words, tone = "muted", wrap = false },
      listed and ui.box { ui.column(listed), indent = 2 },
    }
  end,
}
