-- Edits, removes or steers with the messages that wait to be sent.
local describe = require "kit.queued"
local kit = require "kit"
local ui = require "dtui.ui"

---A command that runs `command` on the selected message.
---@param command string
---@param closes? boolean
---@return dtui.Command
local function on_selected(command, closes)
  return {
    when = "selection",
    run = function(ctx)
      local _, problem = ctx.run(command, { id = ctx.selection.id })
      if closes and not problem then
        ctx.close()
      end
      return nil, problem
    end,
  }
end

---@type dtui.Panel
return {
  title = "Queue",
  keys = {
    enter = "queue.edit_selected",
    delete = "queue.remove_selected",
    ["ctrl-s"] = "queue.steer_selected",
  },
  commands = {
    toggle = { title = "Open the queue", slash = "queue" },
    edit_selected = on_selected("queue.edit", true),
    remove_selected = on_selected "queue.remove",
    steer_selected = on_selected("queue.steer", true),
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "queue",
      items = ctx.queue,
      empty = ui.t "Nothing is queued. What you send during a turn waits here.",
      hints = {
        { "queue.edit_selected", ui.t "edit" },
        { "queue.steer_selected", ctx.activity == "idle" and ui.t "send now" or ui.t "steer" },
        { "queue.remove_selected", ui.t "remove" },
      },
      row = function(message)
        local line, state = describe(message)
        return { line, aside = state, search = message.text }
      end,
    })
  end,
}
