local card = require "kit.card"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = "execute" },
  view = function(call, ctx)
    local open, code = card.open(ctx), call.exit_code or 0
    -- How a command ends says the most, so a folded card shows its last lines.
    local window = card.window(ctx, 5, { from_end = not open, tone = not open and "muted" or nil })
    return card.frame(call, ctx, {
      failed = code ~= 0,
      verb = ui.t "Run",
      subject = call.title,
      aside = code ~= 0 and { ui.t("exit %s", code), tone = "error" },
      open and call.description and { call.description, tone = "reasoning" },
      #call.output > 0 and ui.output(call.output, window),
    })
  end,
}
