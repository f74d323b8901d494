-- A dtui plugin. Try it with `dtui plugin add .`, after which saving this file reloads it.
local ui = require "dtui.ui"

---@type dtui.Panel
local panel = {
  title = "Failures",
  place = "right",
  state = { calls = {} },
  fold = {
    ["tool.ended"] = function(state, call)
      if call.status == "failed" or (call.exit_code or 0) ~= 0 then
        table.insert(state.calls, call)
      end
    end,
  },
  view = function(state)
    return ui.list {
      id = "calls",
      items = state.calls,
      empty = "Nothing has failed.",
      row = function(call)
        return { ui.glyph("failed", "error"), " ", call.title }
      end,
    }
  end,
  keys = { enter = "NAME.ask" },
  commands = {
    toggle = { title = "Open NAME", slash = "NAME" },
    ask = {
      when = "selection",
      run = function(ctx)
        ctx.composer.insert("Why did this fail? " .. ctx.selection.title)
        ctx.close()
      end,
    },
  },
}

---@type dtui.Plugin
return { api = 1, needs = { "events", "composer" }, panels = { ["NAME"] = panel } }
