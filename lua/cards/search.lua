local card = require "kit.card"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = "search" },
  view = function(call, ctx)
    local search = call.search
    if not search then
      return nil
    end
    local lines = kit.map(search.hits, function(hit)
      local place = format.file(hit.path, ctx)[1] .. (hit.line and ":" .. hit.line or "")
      return hit.text and ("%s  %s"):format(place, format.gist(hit.text)) or place
    end)
    local found = format.plural(search.total, "%s match", "%s matches")
    return card.frame(call, ctx, {
      verb = ui.t "Search",
      subject = call.title,
      aside = kit.join(found, search.truncated and ui.t("%s listed", #lines)),
      card.previews(ctx) and ui.output(table.concat(lines, "\n"), card.window(ctx, 3, { tone = "muted" })),
    })
  end,
}
