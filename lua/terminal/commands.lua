-- The commands of terminal panes that ask the user something.
local kit = require "kit"
local ui = require "dtui.ui"

---@param ctx dtui.Context
---@param title string
---@param command string A core command that lists names with their titles.
---@return string? name
local function choose(ctx, title, command)
  local items = {}
  for index, entry in ipairs(ctx.run(command)) do
    items[index] = { label = entry.title, detail = entry.name }
  end
  local chosen = ctx.pick { title = title, items = items }
  return chosen and chosen.detail
end

---@param replace boolean Whether a pane whose program has ended is used again.
---@return fun(ctx: dtui.Context): any, string?
local function launch(replace)
  return function(ctx)
    local run = kit.argument(ctx) or choose(ctx, ui.t "Open a terminal", "pane.launchers")
    if run then
      return ctx.run("pane.open", { run = run, replace = replace })
    end
  end
end

---@type table<string, dtui.Command>
return {
  -- Not in the palette, so only the list of keys describes them.
  ["pane.focus"] = { hint = "Move the focus" },
  ["pane.prefix"] = { hint = "Start a pane command" },
  ["pane.resize"] = { hint = "Move a divider" },
  ["pane.show"] = { hint = "Conversation, or that pane" },
  ["scrollback.copy"] = { hint = "Copy the selection" },

  ["terminal.open"] = {
    title = "Open terminal",
    slash = "terminal",
    hint = "[program]",
    screen = true,
    run = launch(false),
  },
  ["terminal.choose"] = { run = launch(true) },
  ["terminal.shell"] = { title = "Open shell", run = { "pane.open", run = "shell" } },
  ["terminal.outside"] = { title = "Open shell outside the sandbox", run = { "pane.open", run = "outside" } },
  ["terminal.layout"] = {
    title = "Lay out panes",
    slash = "layout",
    hint = "[name]",
    screen = true,
    run = function(ctx)
      local name = kit.argument(ctx) or choose(ctx, ui.t "Lay out panes", "pane.layouts")
      if name then
        return ctx.run("pane.layout", { name = name })
      end
    end,
  },
  ["terminal.switch"] = {
    title = "Go to pane",
    slash = "panes",
    screen = true,
    run = function(ctx)
      local items = { { label = "0 " .. ui.t "Conversation", number = 0 } }
      for _, pane in ipairs(ctx.panes or {}) do
        local detail = pane.bell and ui.t "bell" or not pane.shown and ui.t "hidden" or nil
        local label = pane.number .. " " .. (pane.title or ui.t "Empty")
        table.insert(items, { label = label, detail = detail, number = pane.number })
      end
      local chosen = ctx.pick { title = ui.t "Go to pane", items = items }
      if chosen then
        return ctx.run("pane.show", { number = chosen.number })
      end
    end,
  },
  ["terminal.search"] = {
    title = "Search scrollback",
    run = function(ctx)
      local text = ctx.prompt(ui.t "Search scrollback")
      if text and text ~= "" then
        return ctx.run("scrollback.find", { text = text })
      end
    end,
  },
  ["terminal.send"] = {
    title = "Selection to composer",
    run = function(ctx)
      local text, problem = ctx.run "scrollback.take"
      if text then
        ctx.run("pane.show", { number = 0 })
        ctx.composer.insert(text)
      end
      return nil, problem
    end,
  },
  -- The core runs this in place of a command that would end running programs, or the work of other tabs.
  ["terminal.confirm"] = {
    run = function(ctx)
      local programs, tabs, lines = ctx.args.running, ctx.args.tabs, {}
      if programs > 0 then
        table.insert(lines, ui.t("Programs running in terminal panes: %s. They will be ended.", programs))
      end
      if tabs > 0 then
        table.insert(lines, ui.t("Other tabs at work: %s. Their work will be stopped.", tabs))
      end
      if ctx.args.commands > 0 then
        table.insert(
          lines,
          ui.t("Commands that have not finished: %s. They will be cut short.", ctx.args.commands)
        )
      end
      if ctx.confirm { title = ctx.args.title, text = table.concat(lines, "\n") } then
        return ctx.run(ctx.args.command, ctx.args.args)
      end
    end,
  },
}
