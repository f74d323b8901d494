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
    local branch = kit.argument(ctx) or ctx.prompt { title = ui.t "Name of the new branch" }
    if not branch then
      return
    elseif not git(ctx, "check-ref-format", "--branch", branch) then
      return nil, ui.t("%s cannot be the name of a branch.", branch)
    end
    -- Beside the repository, so that the main session's searches do not find a second copy of everything.
    local folder = ("%s.worktrees/%s"):format(worktrees:match "^worktree ([^\n]+)", (branch:gsub("/", "-")))
    local made, why_not = git(ctx, "worktree", "add", "--quiet", "-b", branch, "--", folder)
    if not made then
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
