-- The questions that the agent asked, each with the answer that it got.
local card = require "kit.card"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = { "think", "other" } },
  view = function(call, ctx)
    local questions, rows = call.questions, ui.column {}
    if #questions == 0 then
      return nil
    end
    for index, question in ipairs(questions) do
      local answer = question.answer == "" and kit.muted(ui.t "Skipped") or question.answer
      table.insert(rows, index > 1 and question.text)
      table.insert(rows, answer and ui.row { ui.glyph("user", "user.marker"), { answer }, gap = 1 } or false)
    end
    return card.frame(call, ctx, {
      verb = ui.t "Ask",
      subject = questions[1].text,
      aside = call.status == "failed" and not call.ending and ui.t "not answered",
      rows,
      card.open(ctx) and call.status == "failed" and card.output(call, ctx),
    })
  end,
}
