-- Every command, dtui's and the agent's.
local kit = require "kit"
local ui = require "dtui.ui"

---These come first; then the other commands that have a slash name, and then the rest, each by title.
local COMMON = { "session.new", "sessions.toggle", "models.pick", "permissions.toggle", "changes.toggle" }

---@param palette table[]
---@return table[]
local function ordered(palette)
  local ranks = {}
  for rank, name in ipairs(COMMON) do
    ranks[name] = rank
  end
  local commands = kit.filter(palette, function(command)
    local group = not command.enabled and 3 or command.slash and 1 or 2
    ranks[command.name] = command.enabled and ranks[command.name] or #COMMON + group
    return command.name ~= "palette.open"
  end)
  table.sort(commands, function(one, other)
    local first, second = ranks[one.name], ranks[other.name]
    return first < second or first == second and one.title < other.title
  end)
  return commands
end

---@type dtui.Panel
return {
  title = "Commands",
  keys = { enter = "palette.choose", ["ctrl-p"] = "panel.close" },
  commands = {
    open = { title = "Find a command" },
    choose = {
      when = "selection",
      run = function(ctx)
        local name = ctx.selection.name
        ctx.close()
        return ctx.run("command.choose", { name = name })
      end,
    },
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "palette",
      items = ordered(ctx.palette),
      placeholder = ui.t "Type a command",
      empty = ui.t "There are no commands.",
      hints = { { "palette.choose", ui.t "run" } },
      row = function(command)
        local slash = command.slash and "/" .. command.slash
        return {
          command.title,
          aside = { slash, slash and command.key and "  ", command.key and { command.key, tone = "key" } },
          search = slash and ("%s %s"):format(command.title, slash) or command.title,
          disabled = not command.enabled,
        }
      end,
    })
  end,
}
