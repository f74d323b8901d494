-- What an empty session shows in place of a transcript.
local kit = require "kit"
local ui = require "dtui.ui"

local TIPS = {
  { "turn.submit", "Send" },
  { "composer.newline", "Start a new line" },
  { "palette.open", "Find any command" },
  { "sessions.toggle", "Resume a session" },
  { "help.toggle", "See every key" },
}

---@type dtui.Panel
return {
  place = "full",
  open = true,
  view = function(_, ctx)
    if not ctx.empty then
      return nil
    end
    local demo, keys = (ctx.agent or {}).demo, ctx.keys or {}
    local tips = kit.map(TIPS, function(tip)
      return keys[tip[1]] and { { keys[tip[1]], tone = "key" }, kit.muted(ui.t(tip[2])) }
    end)
    local greeting = ui.box {
      { ui.t "What shall we work on?", tone = "title" },
      demo and kit.muted(ui.t 'This is the demo: it has no model and touches nothing. Send "tour".'),
      ui.table { rows = tips },
      indent = 2,
      gap = 1,
    }
    return ui.column { ui.column { grow = 1 }, greeting }
  end,
}
