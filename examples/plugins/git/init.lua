-- The branch in the header, and a panel of changed files. Both follow the agent's edits.
local git_status = require "git_status"
local ui = require "dtui.ui"

local TONES = { A = "diff.added.sign", D = "diff.removed.sign", U = "error", ["?"] = "muted" }

---@param ctx dtui.Context
local function status(ctx)
  local git = git_status(ctx)
  if git.code ~= 0 then
    return nil, git.stderr:match "[^\n]*"
  end
  local result = { files = {} }
  for code, rest in git.stdout:gmatch "([^\0][^\0]) ([^\0]*)" do
    if code == "##" then
      result.branch = rest:gsub("^No commits yet on ", ""):gsub("%.%.%..*", "")
    else
      table.insert(result.files, { id = rest, code = code })
    end
  end
  return result
end

---@type dtui.Panel
local panel = {
  title = "Git",
  place = "right",
  size = 40,
  load = { status = status },
  view = function(_, ctx)
    local loaded = ctx.data.status
    if loaded.error or not loaded.value then
      return { loaded.error or ui.spinner(), tone = "muted" }
    end
    return ui.list {
      id = "files",
      items = loaded.value.files,
      empty = "Nothing has changed.",
      row = function(file)
        return { { file.code, tone = TONES[file.code:match "%S"] or "warning" }, " ", file.id }
      end,
    }
  end,
  keys = { enter = "git.mention", ["ctrl-r"] = "git.refresh" },
  commands = {
    toggle = { title = "Open Git status", slash = "git" },
    mention = {
      when = "selection",
      run = function(ctx)
        ctx.composer.insert("@" .. ctx.selection.id .. " ")
        ctx.close()
      end,
    },
  },
}

---@type dtui.Segment
local branch = {
  line = "header",
  side = "right",
  load = { status = status },
  view = function(ctx)
    local found = ctx.data.status.value
    return found and { found.branch, #found.files > 0 and " +" .. #found.files, tone = "muted" }
  end,
}

---@type dtui.Plugin
return {
  api = 1,
  needs = { "exec:git", "events", "composer" },
  panels = { git = panel },
  status = { git = branch },
  on = { ["tool.ended"] = { git = "git.refresh" } },
  keys = { global = { ["alt-g"] = "git.toggle" } },
}
