-- The agents of the preference document that are installed. Choosing one starts a new session with it.
local kit = require "kit"
local ui = require "dtui.ui"

---A command that asks the agent for `method`, if it offers that.
---@param method "auth.login"|"auth.logout"
---@param done? string What to say afterwards.
---@return fun(ctx: dtui.Context): any, string?
local function account(method, done)
  return function(ctx)
    if not kit.offers(ctx, method) then
      return nil, ui.t("%s cannot do that. /setup shows what it needs.", ctx.agent.title)
    end
    local _, problem = ctx.request(method)
    if done and not problem then
      ctx.notify(ui.t(done), "success")
    end
    return nil, problem
  end
end

---@type dtui.Panel
return {
  title = "Agents",
  size = 64,
  keys = { enter = "agents.choose" },
  load = {
    installed = function(ctx)
      return ctx.run "agents.installed"
    end,
  },

  commands = {
    login = { title = "Sign in to the agent", slash = "login", run = account "auth.login" },
    logout = {
      title = "Sign out of the agent",
      slash = "logout",
      run = account("auth.logout", "Signed out."),
    },
    pick = {
      title = "Start a session with another agent",
      slash = { "agent", "agents" },
      complete = function(ctx)
        return kit.map(ctx.config.agents, function(agent)
          return { value = agent.name, description = agent.title }
        end)
      end,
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
    local current, installed = ctx.agent.name, ctx.data.installed.value or {}
    local offered = {}
    for _, agent in ipairs(ctx.config.agents) do
      offered[#offered + 1] = installed[agent.name] and agent or nil
    end
    return kit.browser(ctx, {
      name = "agents",
      data = ctx.data.installed,
      items = offered,
      selected = current,
      empty = ui.t "There are no agents. Add one under agents in init.lua.",
      hints = { { "agents.choose", ui.t "new session" } },
      row = function(agent)
        return { agent.name, "\t", kit.muted(agent.title), aside = agent.name == current and kit.current() }
      end,
    })
  end,
}
