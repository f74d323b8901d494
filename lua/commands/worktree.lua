-- A session in a Git worktree and branch of its own. Nothing here, or in closing its tab, removes one that was opened.
local format = require "kit.format"
local git = require "kit.git"
local kit = require "kit"
local trim = require "kit.trim"
local ui = require "dtui.ui"

-- A worktree is locked with this reason until all its files are there.
local UNFINISHED = "dtui-checkout-unfinished"

---@param path string
---@return boolean
local function exists(path)
  local file = io.open(path)
  return file ~= nil and file:close() == true
end

---Checks `branch` out in `folder`, starting it at the current commit if it is new.
---@param ctx dtui.Context
---@param branch string
---@param folder string
---@param again boolean Whether Git still lists a worktree there, whose folder has been moved away.
---@return any ready, string? reason
local function add(ctx, branch, folder, again)
  local allowed = {}
  local ready, reason = git.confirm_settings(ctx, ".", allowed)
  if not ready then
    return nil, reason
  end
  local is_new = not git.run(ctx, "show-ref", "--verify", "--quiet", "refs/heads/" .. branch)
  local target = is_new and { "-b", branch, "--", folder } or { "--", folder, branch }
  if again then
    table.insert(target, 1, "-ff")
  end
  ready, reason = git.run(
    ctx,
    "worktree",
    "add",
    "--quiet",
    "--no-checkout",
    "--lock",
    "--reason",
    UNFINISHED,
    table.unpack(target)
  )
  if not ready then
    return nil, reason
  end
  -- A setting can depend on the branch or on the folder.
  ready, reason = git.confirm_settings(ctx, folder, allowed)
  if ready then
    ctx.notify(ui.t("Checking out %s…", branch))
    ready, reason =
      git.run(ctx, "-C", folder, "--work-tree=.", "reset", "--hard", "--quiet", "--no-recurse-submodules")
  end
  if ready then
    return git.run(ctx, "worktree", "unlock", "--", folder)
  end
  -- It was made just now and never opened. Git does the same when its own checkout fails.
  git.run(ctx, "worktree", "remove", "-ff", "--", folder)
  if is_new then
    git.run(ctx, "branch", "-D", "--", branch)
  end
  return nil, reason
end

---Makes sure that the worktree in `folder` is whole and has `branch`: `a/b` and `a-b` share a folder's name.
---@param ctx dtui.Context
---@param branch string
---@param folder string
---@param entry string What `git worktree list` says of it.
---@return any ready, string? reason
local function reuse(ctx, branch, folder, entry)
  local shown = format.folder(folder, ctx.home)
  if not entry:find(("\nbranch refs/heads/%s\n"):format(branch), 1, true) then
    return nil, ui.t("%s is the worktree of another branch.", shown)
  elseif not exists(folder .. "/.git") then
    return add(ctx, branch, folder, true)
  end
  local index, reason =
    git.run(ctx, "-C", folder, "rev-parse", "--path-format=absolute", "--git-path", "index")
  if not index then
    return nil, reason
  end
  -- Git writes the index last, which also gives away a checkout that was not dtui's.
  if exists(index:sub(1, -2)) and not entry:find(("\nlocked %s\n"):format(UNFINISHED), 1, true) then
    return true
  end
  local aside = ("%s.unfinished-%s"):format(folder, os.date "%Y%m%d-%H%M%S")
  local text = ui.t(
    "The checkout in %s has not finished. If it is no longer running, its files can move to %s.",
    shown,
    format.folder(aside, ctx.home)
  )
  if not ctx.confirm { title = ui.t "Check out again?", text = text } then
    return nil, ui.t "Nothing was checked out."
  end
  local moved, problem = os.rename(folder, aside)
  if not moved then
    return nil, problem
  end
  -- It would go on pointing at the index of the new worktree.
  os.remove(aside .. "/.git")
  return add(ctx, branch, folder, true)
end

---@type dtui.Command
return {
  title = "New session in a worktree",
  slash = "worktree",
  hint = "[BRANCH]",
  run = function(ctx)
    local branch = kit.argument(ctx) or ctx.prompt { title = ui.t "Name of the branch" }
    if not branch then
      return
    end
    -- The main worktree is listed first.
    local worktrees, reason = git.run(ctx, "worktree", "list", "--porcelain")
    if not worktrees then
      return nil, reason
    elseif trim(git.run(ctx, "check-ref-format", "--branch", branch) or "") ~= branch then
      return nil, ui.t("%s cannot be the name of a branch.", branch)
    end
    -- Beside the repository, so that the main session's searches do not find a second copy of everything.
    local folder = ("%s.worktrees/%s"):format(worktrees:match "^worktree ([^\n]+)", (branch:gsub("/", "-")))
    local start = worktrees:find(("worktree %s\n"):format(folder), 1, true)
    local ready, why_not
    if start then
      ready, why_not = reuse(ctx, branch, folder, worktrees:match("^(.-\n)\n", start))
    else
      ready, why_not = add(ctx, branch, folder, false)
    end
    if not ready then
      return nil, why_not
    end
    -- The same place in the worktree, unless Git has nothing there.
    local prefix = (git.run(ctx, "rev-parse", "--show-prefix") or ""):match "^(.+)/\r?\n?$"
    if prefix and git.run(ctx, "cat-file", "-e", ("refs/heads/%s:%s"):format(branch, prefix)) then
      folder = folder .. "/" .. prefix
    end
    local _, problem = ctx.run("tab.new", { cwd = folder })
    if problem then
      return nil, problem
    end
    -- Among tabs, the header seldom has room for the folder.
    ctx.notify(ui.t("This tab works in %s", format.folder(folder, ctx.home)), "success")
  end,
}
