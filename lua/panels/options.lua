-- The settings that the agent offers for this session, besides its model and permissions.
local consent = require "kit.consent"
local kit = require "kit"
local ui = require "dtui.ui"

---@param option dtui.AgentOption
---@return string
local function shown(option)
  if type(option.value) == "boolean" then
    return option.value and ui.t "on" or ui.t "off"
  end
  for _, choice in ipairs(option.choices) do
    if choice.value == option.value then
      return choice.name
    end
  end
  return tostring(option.value)
end

---@param ctx dtui.Context
local function change(ctx)
  local option = ctx.selection
  local choice = { value = not option.value }
  if type(option.value) ~= "boolean" then
    local items = kit.map(option.choices, function(entry)
      return { label = entry.name, value = entry.value }
    end)
    choice = ctx.pick { title = option.name, items = items, selected = shown(option) }
  end
  if choice then
    for _, entry in ipairs(option.choices) do
      if entry.value == choice.value and not consent(ctx, entry) then
        return nil
      end
    end
    local _, problem = ctx.request("options.set", { id = option.id, value = choice.value })
    ctx.refresh()
    return nil, problem
  end
end

---@type dtui.Panel
return {
  title = "Agent options",
  keys = { enter = "options.change", ["ctrl-r"] = "options.refresh" },
  load = { options = kit.request "options.list" },
  commands = {
    toggle = { title = "Open agent options", slash = "options" },
    change = { when = "selection", run = change },
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "options",
      needs = "options.list",
      data = ctx.data.options,
      items = ctx.data.options.value,
      empty = ui.t "The agent has no other options. Try /model and /permissions.",
      hints = { { "options.change", ui.t "change" } },
      row = function(option)
        return { option.name, "\t", { shown(option), tone = "info" } }
      end,
      detail_rows = 2,
      detail = function(option)
        return option.description
      end,
    })
  end,
}
