-- The top line: who is answering, in which conversation, and where.
local format = require "kit.format"
local kit = require "kit"
local tab = require "kit.tab"
local ui = require "dtui.ui"

---A folder longer than this is shown by its last part.
local LONGEST_FOLDER = 36
---A title gives up columns for the branch, down to the shortest. The agent's name takes those that are reserved.
local LONGEST_TITLE, SHORTEST_TITLE, RESERVED = 40, 20, 24

---@param path string
---@param home string?
local function folder(path, home)
  local shown = format.folder(path, home)
  return #shown > LONGEST_FOLDER and { ui.glyph "ellipsis", shown:match "/[^/]*$" } or shown
end

---@type table<string, dtui.Segment>
return {
  agent = {
    line = "header",
    order = 10,
    priority = 90,
    view = function(ctx)
      local agent = ctx.agent or {}
      local name = agent.demo and { ui.t "demo", tone = "warning" } or agent.name ~= "dsh" and agent.title
      return { ui.glyph("logo", "accent"), " ", { "dtui", tone = "title" }, name and kit.muted { " ", name } }
    end,
  },

  title = {
    line = "header",
    order = 20,
    priority = 60,
    view = function(ctx)
      local _, taken = tab.repository(ctx)
      local room = (ctx.width or 80) - RESERVED - taken
      local length = taken > 0 and room >= SHORTEST_TITLE and math.min(room, LONGEST_TITLE) or LONGEST_TITLE
      return ctx.title and #(ctx.tabs or {}) < 2 and format.clip(ctx.title, length)
    end,
  },

  inventory = {
    line = "header",
    side = "right",
    order = 10,
    priority = 10,
    view = function(ctx)
      local counts = ctx.inventory
      return counts
        and kit.muted(
          kit.join(
            format.plural(counts.skills, "%s skill", "%s skills"),
            format.plural(counts.tools, "%s tool", "%s tools")
          )
        )
    end,
  },

  root = {
    line = "header",
    side = "right",
    order = 15,
    priority = 45,
    view = function(ctx)
      local root = ctx.inventory and ctx.inventory.root
      return root and root ~= ctx.cwd and kit.muted { ui.t "root", " ", folder(root, ctx.home) }
    end,
  },

  branch = {
    line = "header",
    side = "right",
    order = 30,
    priority = 50,
    view = function(ctx)
      local line = tab.repository(ctx)
      return line and kit.muted(line)
    end,
  },

  workspace = {
    line = "header",
    side = "right",
    order = 20,
    priority = 40,
    view = function(ctx)
      return ctx.cwd and kit.muted(folder(ctx.cwd, ctx.home))
    end,
  },
}
