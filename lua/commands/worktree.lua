-- A session in a Git worktree and branch of its own. Nothing here, or in closing its tab, ever removes one.
local format = require "kit.format"
local kit = require "kit"
local trim = require "kit.trim"
local ui = require "dtui.ui"

---@param ctx dtui.Context
---@param ... string
---@return string? output, string? reason
local function git(ctx, ...)
  local result = ctx.exec { "git", ... }
  if result.code ~= 0 then
    return nil, trim(result.stderr) or ""
  end
  return result.stdout
end

---Checks `branch` out in `folder`, starting it at the current commit if it is new.
---@param ctx dtui.Context
---@param branch string
---@param folder string
---@return string? output, string? reason
local function add(ctx, branch, folder)
  if git(ctx, "show-ref", "--verify", "--quiet", "refs/heads/" .. branch) then
    return git(ctx, "worktree", "add", "--quiet", "--", folder, branch)
  end
  return git(ctx, "worktree", "add", "--quiet", "-b", branch, "--", folder)
end

---Makes sure that the worktree in `folder` has `branch`: `a/b` and `a-b` share a folder's name.
---@param ctx dtui.Context
---@param branch string
---@param folder string
---@return string? output, string? reason
local function check(ctx, branch, folder)
  local found, reason = git(ctx, "-C", folder, "branch", "--show-current")
  if found and trim(found) ~= branch then
    return nil, ui.t("%s is the worktree of another branch.", format.folder(folder, ctx.home))
  end
  return found, reason
end

---@type dtui.Command
return {
  title = "New session in a worktree",
  slash = "worktree",
  hint = "[BRANCH]",
  run = function(ctx)
    -- The main worktree is listed first.
    local worktrees, reason = git(ctx, "worktree", "list", "--porcelain")
    if not worktrees then
      return nil, reason
    end
    local branch = kit.argument(ctx) or ctx.prompt { title = ui.t "Name of the branch" }
    if not branch then
      return
    elseif not git(ctx, "check-ref-format", "--branch", branch) then
      return nil, ui.t("%s cannot be the name of a branch.", branch)
    end
    -- Beside the repository, so that the main session's searches do not find a second copy of everything.
    local folder = ("%s.worktrees/%s"):format(worktrees:match "^worktree ([^\n]+)", (branch:gsub("/", "-")))
    local is_there = worktrees:find(("worktree %s\n"):format(folder), 1, true)
    local ready, why_not = (is_there and check or add)(ctx, branch, folder)
    if not ready then
      return nil, why_not
    end
    local _, problem = ctx.run("tab.new", { cwd = folder })
    if problem then
      return nil, problem
    end
    -- Among tabs, the header seldom has room for the folder.
    ctx.notify(ui.t("This tab works in %s", format.folder(folder, ctx.home)), "success")
  end,
}
