-- A session in a Git worktree and branch of its own. Closing its tab removes nothing.
local format = require "kit.format"
local git = require "kit.git"
local kit = require "kit"
local trim = require "kit.trim"
local ui = require "dtui.ui"
local worktree = require "kit.worktree"

-- A worktree is locked with this reason until all its files are there.
local UNFINISHED = "dtui-checkout-unfinished"

---Checks `branch` out in `folder`, starting it at the current commit if it is new.
---@param ctx dtui.Context
---@param branch string
---@param folder string
---@param again boolean Whether Git still lists a worktree there, whose folder has been moved away.
---@return any ready, string? reason
local function add(ctx, branch, folder, again)
  local consent = { title = ui.t "Check out with these settings?", allowed = {} }
  local ready, reason = git.confirm_settings(ctx, ".", consent)
  if not ready then
    return nil, reason or ui.t "Nothing was checked out."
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
  ready, reason = git.confirm_settings(ctx, folder, consent)
  if ready then
    ctx.notify(ui.t("Checking out %s…", branch))
    ready, reason =
      git.run(ctx, "-C", folder, "--work-tree=.", "reset", "--hard", "--quiet", "--no-recurse-submodules")
  end
  if ready then
    if is_new then
      git.run(ctx, "config", worktree.marker(branch), "true")
    end
    return git.run(ctx, "worktree", "unlock", "--", folder)
  end
  -- It was made just now and never opened. Git does the same when its own checkout fails.
  git.run(ctx, "worktree", "remove", "-ff", "--", folder)
  if is_new then
    git.run(ctx, "branch", "-D", "--", branch)
  end
  return nil, reason or ui.t "Nothing was checked out."
end

---Makes sure that the worktree is whole and has `branch`: `a/b` and `a-b` share a folder's name.
---@param ctx dtui.Context
---@param branch string
---@param entry worktree.Entry
---@return any ready, string? reason
local function reuse(ctx, branch, entry)
  local folder, shown = entry.folder, format.folder(entry.folder, ctx.home)
  if entry.branch ~= branch then
    return nil, ui.t("%s is the worktree of another branch.", shown)
  elseif not worktree.exists(folder .. "/.git") then
    return add(ctx, branch, folder, true)
  end
  local index, reason =
    git.run(ctx, "-C", folder, "rev-parse", "--path-format=absolute", "--git-path", "index")
  if not index then
    return nil, reason
  end
  -- Git writes the index last, which also gives away a checkout that was not dtui's.
  if worktree.exists(index:sub(1, -2)) and entry.locked ~= UNFINISHED then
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

---Copies the uncommitted files to `folder`.
---@param ctx dtui.Context
---@param folder string
---@return string outcome, dtui.Level level
local function carry(ctx, folder)
  if worktree.working_tab(ctx, folder) then
    return ui.t "No file was carried, since an agent is working there.", "warning"
  end
  local carried, reason = ctx.run("repository.carry", { to = folder })
  if not carried then
    return ui.t("No file was carried: %s", reason), "warning"
  elseif #carried.conflicts > 0 then
    return ui.t("No file was carried, since these differ there: %s", git.names(carried.conflicts)), "warning"
  end
  local done =
    format.plural(carried.count, "%s uncommitted file was carried.", "%s uncommitted files were carried.")
  if #carried.left > 0 then
    return done .. " " .. ui.t("These repositories stayed behind: %s", git.names(carried.left)), "warning"
  end
  return done, "success"
end

---@param ctx dtui.Context
---@param branch string
---@param carries boolean
---@return any, string? reason
local function open(ctx, branch, carries)
  local entries, reason = worktree.list(ctx)
  if not entries then
    return nil, reason
  elseif trim(git.run(ctx, "check-ref-format", "--branch", branch) or "") ~= branch then
    return nil, ui.t("%s cannot be the name of a branch.", branch)
  end
  -- Beside the repository, so that the main session's searches do not find a second copy of everything.
  local folder = ("%s.worktrees/%s"):format(entries[1].folder, (branch:gsub("/", "-")))
  local listed = kit.filter(entries, function(entry)
    return entry.folder == folder
  end)[1]
  local ready, why_not
  if listed then
    ready, why_not = worktree.exclusively(ctx, folder, reuse, branch, listed)
  else
    ready, why_not = worktree.exclusively(ctx, folder, add, branch, folder, false)
  end
  if not ready then
    return nil, why_not
  end

  local outcome, level, changed = nil, "success", ctx.git and ctx.git.changed or 0
  if carries then
    outcome, level = carry(ctx, folder)
  elseif changed > 0 and not listed then
    outcome = format.plural(
      changed,
      "%s uncommitted file stayed behind; --carry takes it along.",
      "%s uncommitted files stayed behind; --carry takes them along."
    )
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
  ctx.notify(
    table.concat({ ui.t("This tab works in %s", format.folder(folder, ctx.home)), outcome }, "\n"),
    level
  )
end

---@type dtui.Command
return {
  title = "New session in a worktree",
  slash = "worktree",
  hint = "[BRANCH [--carry]|merge|remove]",
  run = function(ctx)
    local words, carries = {}, false
    for word in (kit.argument(ctx) or ""):gmatch "%S+" do
      if word == "--carry" then
        carries = true
      else
        table.insert(words, word)
      end
    end
    local first = words[1]
    local finishes = first == "merge" or first == "remove"
    if finishes and #words <= 2 and not carries then
      return ctx.run("worktree." .. first, { branch = words[2] })
    elseif first == "add" and #words == 2 then
      return open(ctx, words[2], carries)
    elseif finishes or #words > 1 then
      return nil, ui.t "Use /worktree [add] BRANCH [--carry], or /worktree merge|remove [BRANCH]."
    end
    local branch = first or ctx.prompt { title = ui.t "Name of the branch" }
    if branch then
      return open(ctx, branch, carries)
    end
  end,
}
