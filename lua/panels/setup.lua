-- Getting the agent to run: installing it, giving it a key, or starting it again.
local kit = require "kit"
local ui = require "dtui.ui"

---@param ctx dtui.Context
local function enter_key(ctx)
  local name = ctx.agent_status.name --[[@as string]]
  local text = ui.t "Paste your key. The agent stores it; dtui does not."
  local saved = kit.attempt(ctx, { title = name, text = text, masked = true }, function(key)
    return ctx.request("credentials.set", { name = name, value = key })
  end)
  if saved then
    ctx.notify(ui.t "The key is saved.", "success")
  end
end

---What can be done about each state.
---@type table<string, { label: string, run: fun(ctx: dtui.Context): any, string? }>
local REMEDIES = {
  needs_install = {
    label = "Install it now",
    run = function(ctx)
      return ctx.request "agent.install"
    end,
  },
  needs_key = { label = "Enter a key", run = enter_key },
  failed = {
    label = "Start it again",
    run = function(ctx)
      return ctx.run "agent.restart"
    end,
  },
}

---@param ctx dtui.View
---@return string headline, string? message
local function describe(ctx)
  local status, agent = ctx.agent_status or {}, ctx.agent.title
  if status.state == "needs_install" then
    return status.message, ui.t "dtui can install it in its own data folder, with uv or pip."
  end
  local headlines = {
    installing = "Installing %s…",
    needs_key = "%s needs an API key.",
    failed = "%s stopped.",
    ready = "%s is ready.",
  }
  local message = status.name and ui.t("Enter one here, or set %s and start dtui again.", status.name)
  return ui.t(headlines[status.state] or "Starting %s…", agent), message or status.message
end

---@type dtui.Panel
return {
  title = "Set up the agent",
  size = 72,
  keys = { enter = "setup.choose" },
  commands = {
    open = { title = "Set up the agent", slash = "setup" },

    -- Runs whenever the agent's state changes.
    check = {
      run = function(ctx)
        local state = (ctx.agent_status or {}).state
        if state == "ready" then
          ctx.run "setup.close"
        elseif REMEDIES[state] and ctx.composer.text() == "" then
          ctx.run("panel.open", { name = "setup", yields = true })
        elseif REMEDIES[state] then
          -- A panel would take the keys of someone who is typing, and their Enter.
          local headline, message = describe(ctx)
          ctx.notify(("%s %s\n%s"):format(headline, ui.t "Type /setup.", message or ""), "warning")
        end
      end,
    },

    choose = {
      when = "selection",
      run = function(ctx)
        local choice, remedy = ctx.selection.id, REMEDIES[(ctx.agent_status or {}).state]
        if choice == "demo" then
          ctx.close()
          return ctx.run("session.new", { agent = "demo" })
        elseif remedy then
          return remedy.run(ctx)
        end
      end,
    },
  },

  view = function(_, ctx)
    local state = (ctx.agent_status or {}).state
    local remedy, headline, message = REMEDIES[state], describe(ctx)
    local mark = state == "failed" and "failed" or state == "ready" and "done" or remedy and "warning"
    return ui.column {
      { kit.mark(mark or "running"), " ", { headline, tone = "strong" } },
      message and ui.box { message, indent = 2, tone = "muted" },
      remedy and ui.list {
        id = state,
        items = {
          { id = "remedy", label = ui.t(remedy.label) },
          { id = "demo", label = ui.t "Try the demo, which needs no key or network" },
        },
      },
      ui.box {
        kit.hints(
          ctx,
          { remedy ~= nil and { "setup.choose", ui.t "choose" }, { "panel.close", ui.t "close" } }
        ),
        indent = 2,
      },
      gap = 1,
    }
  end,
}
