-- Merges a worktree's branch into the main checkout. The merge is made without touching a file, and the checkout then
-- fast-forwards to it, so it is never left half merged.
local format = require "kit.format"
local git = require "kit.git"
local trim = require "kit.trim"
local ui = require "dtui.ui"
local worktree = require "kit.worktree"

---The tree that the merge would have.
---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@return string? tree, string? reason
local function merged_tree(ctx, linked, main)
  local result = git.exec(ctx, {
    "merge-tree",
    "--write-tree",
    "--name-only",
    "--no-messages",
    "-z",
    main.head,
    linked.head,
    cwd = main.folder,
  })
  local tree, rest = result.stdout:match "^(%x+)\0(.*)$"
  if not tree then
    return nil, trim(result.stderr) or ""
  elseif result.code == 0 then
    return tree
  end
  local conflicts = {}
  for path in rest:gmatch "([^\0]+)\0" do
    table.insert(conflicts, path)
  end
  return nil,
    ui.t(
      "Nothing was merged, since these conflict: %s. Merge %s in the worktree first.",
      git.names(conflicts),
      main.branch
    )
end

---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@param tree string
---@return string? commit, string? reason
local function commit_merge(ctx, linked, main, tree)
  -- Unlike `git merge`, `git commit-tree` does not read this setting.
  local signs = git.run_in(ctx, main.folder, "config", "--bool", "commit.gpgSign") == "true\n"
  local commit, reason = git.run_in(
    ctx,
    main.folder,
    "commit-tree",
    signs and "--gpg-sign" or "--no-gpg-sign",
    "-p",
    main.head,
    "-p",
    linked.head,
    "-m",
    ("Merge branch '%s'"):format(linked.branch),
    tree
  )
  return trim(commit), reason
end

---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@param consent git.Consent
---@return true? ready, string? reason
local function check(ctx, linked, main, consent)
  local ready, reason = worktree.check_idle(ctx, main, linked)
  if ready then
    ready, reason = git.confirm_settings(ctx, linked.folder, consent)
  end
  if ready then
    ready, reason = git.confirm_settings(ctx, main.folder, consent)
  end
  return ready, reason
end

---The uncommitted files of the main checkout that the merge would overwrite.
---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@param tree? string That of the merge commit, unless it is a fast-forward.
---@return string[]? paths, string? reason
local function in_the_way(ctx, linked, main, tree)
  local codes, reason = git.status(ctx, main.folder)
  if not codes then
    return nil, reason
  end
  local changed, problem =
    git.run_in(ctx, main.folder, "diff-tree", "-r", "--name-only", "-z", main.head, tree or linked.head)
  if not changed then
    return nil, problem
  end
  local paths = {}
  for path in changed:gmatch "([^\0]+)\0" do
    paths[#paths + 1] = codes[path] and path or nil
  end
  return paths
end

---@class worktree.MergePlan
---@field text string What will happen, in words.
---@field tree? string That of the merge commit, unless it is a fast-forward.

---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@return worktree.MergePlan? plan, string? reason
local function plan(ctx, linked, main)
  local codes, reason = git.status(ctx, linked.folder)
  if not codes then
    return nil, reason
  end
  local uncommitted = {}
  for path in pairs(codes) do
    table.insert(uncommitted, path)
  end
  local staying = #uncommitted > 0 and ui.t("Not committed, so not merged: %s.", git.names(uncommitted))
    or nil
  local count, problem = worktree.unmerged(ctx, linked, main)
  if not count then
    return nil, problem
  elseif count == 0 then
    return nil,
      table.concat({ ui.t("%s has no commit that %s lacks.", linked.branch, main.branch), staying }, " ")
  end
  local commits, shown = format.plural(count, "%s commit", "%s commits"), format.folder(main.folder, ctx.home)
  local text, tree = ui.t("%s in %s fast-forwards by %s.", main.branch, shown, commits), nil
  if not git.run_in(ctx, main.folder, "merge-base", "--is-ancestor", main.head, linked.head) then
    tree, problem = merged_tree(ctx, linked, main)
    if not tree then
      return nil, problem
    end
    text = ui.t("%s in %s gets %s and a merge commit.", main.branch, shown, commits)
  end
  local obstacles, failure = in_the_way(ctx, linked, main, tree)
  if not obstacles then
    return nil, failure
  elseif #obstacles > 0 then
    return nil,
      ui.t(
        "Nothing was merged, since %s has uncommitted changes in: %s. Commit, stash or reject them there first.",
        shown,
        git.names(obstacles)
      )
  end
  return { text = table.concat({ text, staying }, "\n"), tree = tree }
end

---Merges as planned, if all is as it was before the user read the plan.
---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@param tree? string
---@return any merged, string? reason
local function merge(ctx, linked, main, tree)
  local now, reason = worktree.find(ctx, linked.branch)
  if not now then
    return nil, reason
  elseif now.main.head ~= main.head or now.main.branch ~= main.branch or now.linked.head ~= linked.head then
    return nil, ui.t "A branch has moved meanwhile, so nothing was merged."
  end
  local commit = linked.head
  if tree then
    commit, reason = commit_merge(ctx, linked, main, tree)
  end
  if not commit then
    return nil, reason
  end
  -- Git changes nothing if an uncommitted, untracked or ignored file is in the way.
  return git.run_in(
    ctx,
    main.folder,
    "-c",
    ("branch.%s.mergeOptions="):format(main.branch),
    "--work-tree=.",
    "merge",
    "--ff-only",
    "--quiet",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--strategy=ort",
    commit
  )
end

---@param ctx dtui.Context
---@param linked worktree.Entry
---@param main worktree.Entry
---@return true? merged, string? reason
local function ask_and_merge(ctx, linked, main)
  local consent = { title = ui.t "Merge with these settings?", allowed = {}, commits = true }
  local ready, why_not = check(ctx, linked, main, consent)
  if not ready then
    return nil, why_not
  end
  local planned, problem = plan(ctx, linked, main)
  if not planned or not ctx.confirm { title = ui.t("Merge %s?", linked.branch), text = planned.text } then
    return nil, problem
  end
  ready, why_not = check(ctx, linked, main, consent)
  if ready then
    ready, why_not = merge(ctx, linked, main, planned.tree)
  end
  if not ready then
    return nil, why_not
  end
  ctx.run "repository.refresh"
  ctx.notify(
    ui.t("Merged %s into %s. /worktree remove removes its worktree.", linked.branch, main.branch),
    "success"
  )
  return true
end

---@type dtui.Command
return {
  title = "Merge this worktree",
  run = function(ctx)
    local found, reason = worktree.find(ctx, ctx.args.branch)
    if not found then
      return nil, reason
    end
    local linked, main = found.linked, found.main
    if not main.branch then
      return nil, ui.t("%s is not on a branch.", format.folder(main.folder, ctx.home))
    end
    return worktree.exclusively(ctx, main.folder, ask_and_merge, linked, main)
  end,
}
