-- A plan that was put up for review. Once approved it stays in full, as what the work goes by.
local card = require "kit.card"
local format = require "kit.format"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = { "think", "other" } },
  view = function(call, ctx)
    local plan, pending = call.plan, call.pending
    if not plan then
      return nil
    end
    local is_shown, declined = plan.approved or card.open(ctx), plan.approved == false
    local heading = not is_shown and plan.text:head(1, 4096):match "^#*%s*(.+)" or nil
    local feedback = declined and #call.result > 0 and { format.gist(call.result) }
    return card.frame(call, ctx, {
      mark = declined and ui.glyph("stopped", "muted") or nil,
      verb = ui.t "Plan",
      subject = heading,
      aside = plan.approved and ui.t "approved"
        or declined and ui.t "not approved"
        or pending and pending.lines > 0 and format.plural(pending.lines, "%s line", "%s lines"),
      is_shown and card.markdown(plan.text, ctx),
      feedback and ui.row { ui.glyph("user", "user.marker"), feedback, gap = 1 },
      call.status == "failed" and not declined and card.output(call, ctx),
    })
  end,
}
