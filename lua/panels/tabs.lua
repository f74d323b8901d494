-- Every open session, and what it is doing.
local format = require "kit.format"
local kit = require "kit"
local tab = require "kit.tab"
local ui = require "dtui.ui"

local STATES =
  { idle = "idle", running = "running", done = "done", failed = "failed", needs_you = "needs you" }

---@type dtui.Panel
return {
  title = "Open sessions",
  keys = { enter = "tabs.choose", delete = "tabs.remove" },
  commands = {
    toggle = { title = "Open the overview of tabs", slash = { "tabs", "overview" } },
    choose = {
      when = "selection",
      run = function(ctx)
        local id = ctx.selection.id
        ctx.close()
        return ctx.run("tab.show", { id = id })
      end,
    },
    remove = {
      when = "selection",
      run = function(ctx)
        return ctx.run("tab.close", { id = ctx.selection.id })
      end,
    },
  },
  view = function(_, ctx)
    local current = kit.filter(ctx.tabs, function(entry)
      return entry.current
    end)[1]
    return kit.browser(ctx, {
      name = "tabs",
      items = ctx.tabs,
      selected = current and current.id,
      empty = "",
      hints = { { "tabs.choose", ui.t "switch" }, { "tabs.remove", ui.t "close the tab" } },
      row = function(entry, index)
        local branch = entry.branch and kit.muted { " ", entry.branch }
        return {
          { kit.muted(index), " ", tab.mark(entry.state), " ", tab.title(entry), branch },
          "\t",
          kit.muted(entry.doing and format.gist(entry.doing)),
          aside = kit.join(entry.current and kit.current(), ui.t(STATES[entry.state])),
        }
      end,
      detail_rows = 1,
      detail = function(entry)
        return ui.text {
          kit.join(entry.agent, format.folder(entry.cwd, ctx.home)),
          tone = "muted",
          wrap = false,
        }
      end,
    })
  end,
}
