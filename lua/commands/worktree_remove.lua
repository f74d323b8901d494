-- Removes a worktree and closes its tabs. All that Git does not have and no tool makes again is kept.
local format = require "kit.format"
local git = require "kit.git"
local kit = require "kit"
local ui = require "dtui.ui"
local worktree = require "kit.worktree"

-- Ignored files and folders that tools make again.
local GENERATED = { ["node_modules/"] = true, ["__pycache__/"] = true, [".DS_Store"] = true }
-- How a folder says that it is a cache. See https://bford.info/cachedir/.
local CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55"

---@class worktree.RemovalPlan
---@field text string What will happen, in words.
---@field kept string[] The ignored files and folders to move out first.
---@field deletes_branch boolean

---@param ctx dtui.Context
---@param path string A folder's ends in a slash.
---@return boolean
local function is_generated(ctx, path)
  local tag = path:find "/$" and ctx.read(path .. "CACHEDIR.TAG") or ""
  return GENERATED[path:match "[^/]*/?$"] or tag:sub(1, #CACHE_TAG) == CACHE_TAG
end

---Sorts the files in `folder` that no commit has.
---@param ctx dtui.Context
---@param folder string
---@return { uncommitted: string[], kept: string[], generated: string[] }? files, string? reason
local function survey(ctx, folder)
  local files = { uncommitted = {}, kept = {}, generated = {} }
  -- Git forgets a worktree whose folder is gone, and refuses one that has only lost its `.git`.
  if not worktree.exists(folder .. "/.git") then
    return files
  end
  local codes, reason = git.status(ctx, folder, "--ignored=matching")
  if not codes then
    return nil, reason
  end
  for path, code in pairs(codes) do
    if code ~= "!!" then
      table.insert(files.uncommitted, path)
    else
      table.insert(is_generated(ctx, folder .. "/" .. path) and files.generated or files.kept, path)
    end
  end
  -- Git does not look at a file that is marked `assume-unchanged` or `skip-worktree`.
  local tagged, problem = git.run_in(ctx, folder, "ls-files", "-v", "-z")
  if not tagged then
    return nil, problem
  end
  for tag, path in tagged:gmatch "(%S) ([^\0]*)\0" do
    if tag:find "[S%l]" and worktree.exists(folder .. "/" .. path) then
      table.insert(files.kept, path)
    end
  end
  return files
end

---@param ctx dtui.Context
---@param branch string
---@param aside string Where the kept files go.
---@param consent git.Consent
---@return worktree.RemovalPlan? plan, string? reason
local function plan(ctx, branch, aside, consent)
  local found, reason = worktree.find(ctx, branch)
  if not found then
    return nil, reason
  end
  local linked, main = found.linked, found.main
  local shown, is_there = format.folder(linked.folder, ctx.home), worktree.exists(linked.folder .. "/.git")
  local ready, why_not = worktree.check_idle(ctx, linked)
  if ready then
    ready, why_not = git.confirm_settings(ctx, is_there and linked.folder or main.folder, consent)
  end
  if not ready then
    return nil, why_not
  end
  local files, problem = survey(ctx, linked.folder)
  if not files then
    return nil, problem
  elseif #files.uncommitted > 0 then
    return nil, ui.t("Nothing was removed, since these are not committed: %s", git.names(files.uncommitted))
  end
  local count, failure = worktree.unmerged(ctx, linked, main)
  if not count then
    return nil, failure
  end

  local lines = { ui.t("%s is deleted, and its tabs are closed.", shown) }
  local is_own = git.run_in(ctx, main.folder, "config", "--get", worktree.marker(branch)) ~= nil
  if count == 0 and is_own then
    table.insert(lines, ui.t("The branch %s is merged, and is deleted too.", branch))
  elseif count == 0 then
    table.insert(lines, ui.t("The branch %s stays.", branch))
  else
    local commits = format.plural(count, "%s commit", "%s commits")
    table.insert(lines, ui.t("The branch %s stays, with %s not merged.", branch, commits))
  end
  if #files.kept > 0 then
    table.insert(lines, ui.t("Kept in %s: %s", format.folder(aside, ctx.home), git.names(files.kept)))
  end
  if #files.generated > 0 then
    table.insert(lines, ui.t("Caches that are deleted: %s", git.names(files.generated)))
  end
  local programs = 0
  for _, entry in ipairs(worktree.tabs(ctx, linked.folder)) do
    programs = programs + entry.programs
  end
  if programs > 0 then
    table.insert(lines, ui.t("Programs running in terminal panes: %s. They will be ended.", programs))
  end
  return { text = table.concat(lines, "\n"), kept = files.kept, deletes_branch = count == 0 and is_own }
end

---Moves `kept` aside and has Git remove the rest, which checks once more that all is committed.
---@param ctx dtui.Context
---@param folder string
---@param main string
---@param kept string[]
---@param aside string
---@return any removed, string? reason
local function remove(ctx, folder, main, kept, aside)
  local moves = {}
  ---@type any, string?
  local done, reason = true, nil
  for _, path in ipairs(kept) do
    local name = path:match "^(.-)/?$"
    local move = { from = folder .. "/" .. name, to = aside .. "/" .. name }
    done, reason = ctx.run("file.move", move)
    if not done then
      break
    end
    table.insert(moves, move)
  end
  if done then
    done, reason =
      git.run_in(ctx, main, "-c", "status.showUntrackedFiles=normal", "worktree", "remove", "--", folder)
  end
  if not done then
    for _, move in ipairs(moves) do
      ctx.run("file.move", { from = move.to, to = move.from })
    end
  end
  return done, reason
end

---Closes `tabs`, from a tab that stays. That one gets what they had not sent.
---@param ctx dtui.Context
---@param tabs table[]
---@param main string
local function close(ctx, tabs, main)
  local is_in_view = #kit.filter(tabs, function(entry)
    return entry.current
  end) > 0
  local heir = worktree.tabs(ctx, main)[1]
  if is_in_view and heir then
    ctx.run("tab.show", { id = heir.id })
  elseif is_in_view then
    ctx.run("tab.new", { cwd = main })
  end
  for _, entry in ipairs(tabs) do
    ctx.run("tab.close", { id = entry.id, force = true })
  end
end

---@param ctx dtui.Context
---@param folder string
---@param branch string
---@param main string
---@return true? removed, string? reason
local function ask_and_remove(ctx, folder, branch, main)
  local aside = ("%s.kept-%s"):format(folder, os.date "%Y%m%d-%H%M%S")
  local consent, agreed = { title = ui.t "Check the worktree with these settings?", allowed = {} }, nil
  local planned, problem = plan(ctx, branch, aside, consent)
  -- The files may change while the user is reading.
  while planned and planned.text ~= agreed do
    if not ctx.confirm { title = ui.t("Remove the worktree of %s?", branch), text = planned.text } then
      return nil
    end
    agreed = planned.text
    planned, problem = plan(ctx, branch, aside, consent)
  end
  if not planned then
    return nil, problem
  end

  local tabs = worktree.tabs(ctx, folder)
  local removed, why_not = remove(ctx, folder, main, planned.kept, aside)
  if not removed then
    return nil, why_not
  end
  local is_deleted = planned.deletes_branch and git.run_in(ctx, main, "branch", "--delete", "--", branch)
  close(ctx, tabs, main)
  local shown = format.folder(folder, ctx.home)
  local outcome = is_deleted and ui.t("Removed %s and its branch.", shown)
    or ui.t("Removed %s. The branch %s stays.", shown, branch)
  if #planned.kept > 0 then
    outcome = outcome
      .. "\n"
      .. ui.t("Kept in %s: %s", format.folder(aside, ctx.home), git.names(planned.kept))
  end
  ctx.notify(outcome, "success")
  return true
end

---@type dtui.Command
return {
  title = "Remove this worktree",
  run = function(ctx)
    local found, reason = worktree.find(ctx, ctx.args.branch)
    if not found then
      return nil, reason
    end
    local folder = found.linked.folder
    return worktree.exclusively(ctx, folder, ask_and_remove, folder, found.linked.branch, found.main.folder)
  end,
}
