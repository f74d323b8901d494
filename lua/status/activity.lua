-- The start of the bottom line: what the agent is doing.
local format = require "kit.format"
local kit = require "kit"
local step = require "kit.step"
local ui = require "dtui.ui"

---A longer title would crowd out the other segments.
local LONGEST = 28

---@type table<string, string>
local PHASES = {
  working = "Working",
  thinking = "Thinking",
  answering = "Writing",
  retrying = "Retrying",
  compacting = "Compacting",
}

---@param progress dtui.Progress
---@return dtui.Line
local function words(progress)
  local call = progress.step
  if not call then
    return ui.t(PHASES[progress.phase])
  elseif progress.phase == "running" then
    return format.clip(step.doing(call), LONGEST)
  elseif call.kind == "edit" and call.title ~= "" then
    return format.clip(ui.t("Writing %s", call.title), LONGEST)
  end
  return ui.t "Writing"
end

---@param ctx dtui.View
---@return dtui.Line
local function activity(ctx)
  local state, doing, progress = (ctx.agent_status or {}).state, ctx.activity, ctx.progress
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
  elseif doing == "interrupting" then
    return { kit.mark "running", " ", ui.t "Interrupting" }
  elseif progress then
    return { kit.mark "running", " ", words(progress), ui.elapsed(progress.since, "muted") }
  elseif doing == "running" then
    return { kit.mark "running", " ", ui.t "Working" }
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
