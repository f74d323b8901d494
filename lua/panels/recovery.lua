-- Saving, exporting and branching the conversation. None of it touches the workspace's files.
local kit = require "kit"
local ui = require "dtui.ui"

---@param ctx dtui.Context
---@param title string
---@param extension string
---@param write fun(path: string): table?, string?
local function export(ctx, title, extension, write)
  local name = ("%s.%s"):format((ctx.session or {}).id or "session", extension)
  local text = ui.t "A file that exists is never overwritten."
  local saved = kit.attempt(ctx, { title = title, text = text, value = name }, function(path)
    local home, rest = path:match "^(~?)(/.*)"
    local whole = rest or path:match "^%a:[/\\].*"
    return write(home == "~" and ctx.home .. rest or whole or ("%s/%s"):format(ctx.cwd, path))
  end)
  if saved then
    ctx.close()
    ctx.notify(ui.t("Exported to %s", saved.path), "success")
  end
end

---@type { label: string, about: string, needs?: string, run: fun(ctx: dtui.Context): any, string? }[]
local ACTIONS = {
  {
    label = "Save now",
    about = "Waits until all that has happened is on disk",
    needs = "session.flush",
    run = function(ctx)
      local _, problem = ctx.request "session.flush"
      if problem then
        return nil, problem
      end
      ctx.close()
      ctx.notify(ui.t "The session is on disk.", "success")
    end,
  },
  {
    label = "Export Markdown",
    about = "The conversation, for reading",
    run = function(ctx)
      export(ctx, ui.t "Export Markdown", "md", function(path)
        return ctx.run("transcript.export", { path = path })
      end)
    end,
  },
  {
    label = "Export the raw log",
    about = "The agent's own archive of the session",
    needs = "session.export",
    run = function(ctx)
      export(ctx, ui.t "Export the raw log", "zip", function(path)
        return ctx.request("session.export", { path = path })
      end)
    end,
  },
  {
    label = "Fork",
    about = "Goes on in a copy, and keeps this session",
    needs = "session.fork",
    run = function(ctx)
      return ctx.run "rewind.fork"
    end,
  },
  {
    label = "Go back to a prompt",
    about = "Edit an earlier prompt and go on in a fork",
    needs = "session.fork",
    run = function(ctx)
      ctx.close()
      ctx.open "rewind"
    end,
  },
}

---@type dtui.Panel
return {
  title = "Recovery",
  keys = { enter = "recovery.choose" },
  commands = {
    toggle = { title = "Open recovery", slash = "recovery" },
    choose = {
      when = "selection",
      run = function(ctx)
        return ctx.selection.run(ctx)
      end,
    },
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "recovery",
      items = ACTIONS,
      note = kit.muted(ui.t "A fork copies only the conversation. /undo restores files too."),
      empty = "",
      hints = { { "recovery.choose", ui.t "choose" } },
      row = function(action)
        local offered = not action.needs or kit.offers(ctx, action.needs)
        local label = ui.t(action.label)
        local about = offered and ui.t(action.about) or ui.t("%s does not offer this", ctx.agent.title)
        return { label, "\t", kit.muted(about), disabled = not offered, search = label }
      end,
    })
  end,
}
