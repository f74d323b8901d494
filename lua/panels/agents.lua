-- The agents of the preference document. Choosing one starts a new session with it.
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Agents",
  size = 64,
  keys = { enter = "agents.choose" },
  commands = {
    pick = {
      title = "Start a session with another agent",
      slash = { "agent", "agents" },
      run = function(ctx)
        local name = kit.argument(ctx)
        if name then
          return ctx.run("session.new", { agent = name })
        end
        ctx.open "agents"
      end,
    },
    choose = {
      when = "selection",
      run = function(ctx)
        local name = ctx.selection.name
        ctx.close()
        return ctx.run("session.new", { agent = name })
      end,
    },
  },
  view = function(_, ctx)
    local current = ctx.agent.name
    return kit.browser(ctx, {
      name = "agents",
      items = ctx.config.agents,
      selected = current,
      empty = ui.t "There are no agents. Add one under agents in init.lua.",
      hints = { { "agents.choose", ui.t "new session" } },
      row = function(agent)
        return { agent.name, "\t", kit.muted(agent.title), aside = agent.name == current and kit.current() }
      end,
    })
  end,
}
