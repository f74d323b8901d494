-- The start of the bottom line: what the agent is doing.
local kit = require "kit"
local ui = require "dtui.ui"

---@param ctx dtui.View
---@return dtui.Line
local function activity(ctx)
  local state, doing = (ctx.agent_status or {}).state, ctx.activity
  local function trouble(status, text)
    return { kit.mark(status), " ", text, "  ", { "/setup", tone = "key" } }
  end
  if state == "failed" then
    return trouble("failed", ui.t "The agent stopped")
  elseif state == "needs_install" then
    return trouble("warning", ui.t "Not installed")
  elseif state == "installing" then
    return { kit.mark "running", " ", ui.t "Installing" }
  elseif doing == "waiting" then
    return { ui.glyph "question", " ", ui.t "Waiting for you", tone = "warning" }
  elseif doing == "running" or doing == "interrupting" then
    return { kit.mark "running", " ", doing == "running" and ui.t "Working" or ui.t "Interrupting" }
  elseif state == "needs_key" then
    return trouble("warning", ui.t "No API key")
  elseif ctx.read_only then
    return { kit.mark "warning", " ", ui.t "Read-only" }
  end
  -- No spinner while it starts: there is nothing to wait for, and an idle screen draws nothing.
  return kit.muted { ui.glyph "pending", " ", state == "ready" and ui.t "Ready" or ui.t "Starting" }
end

---@type dtui.Segment
return { order = 10, priority = 100, view = activity }
