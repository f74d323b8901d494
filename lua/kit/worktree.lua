-- The worktrees of a repository, and the tabs that work in them.
local format = require "kit.format"
local git = require "kit.git"
local kit = require "kit"
local ui = require "dtui.ui"

local worktree = {}

---The folders that a command is changing now.
---@type table<string, true>
local claimed = {}

---@class worktree.Entry
---@field folder string
---@field head? string Its commit. A bare repository has none.
---@field branch? string
---@field locked? string The reason, which may be empty.

---@param path string
---@return boolean
function worktree.exists(path)
  local file = io.open(path)
  return file ~= nil and file:close() == true
end

---The main checkout comes first.
---@param ctx dtui.Context
---@return worktree.Entry[]? entries, string? reason
function worktree.list(ctx)
  local listed, reason = git.run(ctx, "worktree", "list", "--porcelain")
  if not listed then
    return nil, reason
  end
  local entries = {}
  for record in listed:gmatch "(.-\n)\n" do
    table.insert(entries, {
      folder = record:match "^worktree ([^\n]+)",
      head = record:match "\nHEAD (%x+)",
      branch = record:match "\nbranch refs/heads/([^\n]+)",
      locked = record:match "\nlocked ?([^\n]*)",
    })
  end
  return entries
end

---The linked worktree that has `branch`, or else the session's own.
---@param ctx dtui.Context
---@param branch? string
---@return { linked: worktree.Entry, main: worktree.Entry }? found, string? reason
function worktree.find(ctx, branch)
  local entries, reason = worktree.list(ctx)
  if not entries then
    return nil, reason
  end
  local top = (git.run(ctx, "rev-parse", "--show-toplevel") or ""):match "[^\n]*"
  for index = 2, #entries do
    local entry = entries[index]
    if branch and entry.branch == branch or not branch and entry.folder == top then
      local shown = format.folder(entry.folder, ctx.home)
      if not entry.branch then
        return nil, ui.t("%s is not on a branch.", shown)
      elseif entry.locked then
        return nil, ui.t("%s is locked, or its checkout has not finished.", shown)
      end
      return { linked = entry, main = entries[1] }
    end
  end
  return nil,
    branch and ui.t("No worktree has the branch %s.", branch)
      or ui.t "This tab is not in a worktree. Name the worktree's branch."
end

---Calls `work` with `ctx` and the other arguments, unless another command is changing `folder`.
---@param ctx dtui.Context
---@param folder string
---@param work fun(ctx: dtui.Context, ...): any, string?
---@param ... any
---@return any result, string? reason
function worktree.exclusively(ctx, folder, work, ...)
  if claimed[folder] then
    return nil, ui.t("Another command is still at work in %s.", format.folder(folder, ctx.home))
  end
  claimed[folder] = true
  local ended, result, reason = pcall(work, ctx, ...)
  claimed[folder] = nil
  if not ended then
    error(result, 0)
  end
  return result, reason
end

---The tabs that work in `folder` or below it.
---@param ctx dtui.Context
---@param folder string
---@return table[]
function worktree.tabs(ctx, folder)
  return kit.filter(ctx.tabs, function(entry)
    return ctx.run("workspace.contains", { folder = folder, path = entry.cwd })
  end)
end

---A tab whose agent is at work in `folder`, below it or above it.
---@param ctx dtui.Context
---@param folder string
---@return table?
function worktree.working_tab(ctx, folder)
  return kit.filter(ctx.tabs, function(entry)
    return entry.working
      and (
        ctx.run("workspace.contains", { folder = folder, path = entry.cwd })
        or ctx.run("workspace.contains", { folder = entry.cwd, path = folder })
      )
  end)[1]
end

---Fails if an agent is at work in one of the worktrees.
---@param ctx dtui.Context
---@param ... worktree.Entry
---@return true? idle, string? reason
function worktree.check_idle(ctx, ...)
  for _, entry in ipairs { ... } do
    if worktree.working_tab(ctx, entry.folder) then
      return nil,
        ui.t("An agent is working in %s. Wait for it, or stop it.", format.folder(entry.folder, ctx.home))
    end
  end
  return true
end

---How many commits of `linked` the main checkout lacks.
---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@return integer? count, string? reason
function worktree.unmerged(ctx, linked, main)
  local range = ("%s..%s"):format(main.head or "HEAD", linked.head)
  local count, reason = git.run_in(ctx, main.folder, "rev-list", "--count", range, "--")
  return count and math.tointeger(tonumber(count)), reason
end

---The Git setting that marks a branch as one that dtui made. Git deletes it with the branch.
---@param branch string
---@return string
function worktree.marker(branch)
  return ("branch.%s.dtuiWorktree"):format(branch)
end

return worktree
