-- What the agent gave the model in the user's role, as one row for all that came together.
local card = require "kit.card"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  group = true,
  match = { message = "context" },
  view = function(messages, ctx)
    local open, names, seen, texts = card.open(ctx), {}, {}, {}
    for _, message in ipairs(messages) do
      local name = message.summary or message.source
      names[#names + 1] = not seen[name] and name or nil
      seen[name] = true
      texts[#texts + 1] = open and ui.output(message.text, card.window(ctx, 0, { tone = "muted" })) or nil
    end
    local title = kit.join(ui.t "Context", table.concat(names, ", "))
    texts.gap = 1
    return ui.column {
      card.row { card.fold_mark(ctx), " ", title },
      open and ui.box { ui.column(texts), indent = 2 },
    }
  end,
}
