-- What is not the agent's work: a command that the user ran with `!`, and what Lua has posted.
local card = require "kit.card"
local ui = require "dtui.ui"

local PREVIEW_LINES = 12
local MARKS = { shell = "!", ["shell.private"] = "!!" }

---@param call dtui.Call
---@return dtui.Child
local function outcome(call)
  local code = call.exit_code or 0
  if code ~= 0 then
    return { ui.t("exit %s", code), tone = "error" }
  end
  return call.name == "shell.private" and ui.t "kept from the agent"
end

---@type dtui.Card
return {
  match = { name = { "post", "shell", "shell.private" } },
  view = function(call, ctx)
    local mark = MARKS[call.name]
    -- A post that names a kind is drawn by that kind's card.
    if not call.posted or not mark and call.kind ~= "other" then
      return nil
    end
    local from_end = (mark ~= nil or call.status == "running") and not card.open(ctx)
    return card.frame(call, ctx, {
      failed = (call.exit_code or 0) ~= 0,
      verb = mark,
      subject = call.title,
      aside = outcome(call),
      call.diffs[1] and ui.diff(call.diffs[1], card.window(ctx, PREVIEW_LINES)),
      #call.output > 0 and ui.output(call.output, card.window(ctx, PREVIEW_LINES, { from_end = from_end })),
    })
  end,
}
