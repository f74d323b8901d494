-- Commits chosen files under the user's own Git and hooks, once the user has seen what an agent may have put there.
local format = require "kit.format"
local git = require "kit.git"
local kit = require "kit"
local trim = require "kit.trim"
local ui = require "dtui.ui"
local worktree = require "kit.worktree"

local ERROR_LINES = 10

---Shows a hook that an agent may have written, and asks whether it may run.
---@param ctx dtui.Context
---@param top string
---@param hook { path: string, target?: string, text?: string, digest: string }
---@return any allowed, string? reason Neither, if the user said no.
local function confirm_hook(ctx, top, hook)
  local text =
    ui.t("An agent could have written %s, and a commit runs it as you.", format.folder(hook.path, ctx.home))
  if hook.target then
    text = text .. " " .. ui.t("It is a link to %s.", format.folder(hook.target, ctx.home))
  end
  text = text
    .. "\n\n"
    .. (hook.text or ui.t "It is too long to show, or is not text. Look at it yourself first.")
  if ctx.confirm { title = ui.t "Allow this hook?", text = text } then
    return ctx.run("repository.trust_hooks", { folder = top, digests = { hook.digest } })
  end
end

---Asks until there is nothing left to ask about, since anything may change while the user is reading.
---@param ctx dtui.Context
---@param top string
---@param consent git.Consent
---@return true? ready, string? reason Neither, if the user said no.
local function check(ctx, top, consent)
  local allowed, reason = git.confirm_settings(ctx, top, consent)
  if not allowed then
    return nil, reason
  elseif ctx.activity ~= "idle" then
    return nil, ui.t "Wait for the turn to end, or interrupt it, before you commit."
  end
  local hooks, problem = ctx.run("repository.changed_hooks", { folder = top })
  if not hooks then
    return nil, problem
  elseif #hooks == 0 then
    return true
  end
  allowed, reason = confirm_hook(ctx, top, hooks[1])
  if not allowed then
    return nil, reason
  end
  return check(ctx, top, consent)
end

---Runs a command of Git's on `paths`. `--literal-pathspecs` would also change what the hooks' own patterns match.
---@param ctx dtui.Context
---@param paths string[]
---@param spec git.Call
---@return string? problem The end of what it printed, if it failed.
local function run_on(ctx, paths, spec)
  if #paths == 0 then
    return nil
  end
  spec.stdin = table.concat(kit.map(paths, function(path)
    return ":(literal)" .. path .. "\0"
  end))
  table.move({ "--pathspec-from-file=-", "--pathspec-file-nul" }, 1, 2, #spec + 1, spec)
  local result = git.exec(ctx, spec)
  if result.code == 0 then
    return nil
  end
  local lines = {}
  for line in (result.stdout .. result.stderr):gmatch "[^\r\n]+" do
    table.insert(lines, line)
  end
  return trim(table.concat(lines, "\n", math.max(1, #lines - ERROR_LINES + 1)))
    or ui.t("Git or a hook failed with status %s.", result.code)
end

---Splits `paths` by what Git says of them now.
---@param ctx dtui.Context
---@param top string
---@param paths string[]
---@return { changed: string[], added: string[], untracked: string[], deleted: string[], left: string[] }? files, string? reason
local function survey(ctx, top, paths)
  local codes, reason = git.status(ctx, top)
  if not codes then
    return nil, reason
  end
  local files = { changed = {}, added = {}, untracked = {}, deleted = {}, left = {} }
  for _, path in ipairs(paths) do
    -- The user has taken it out of the index, and a commit of its name would put it back.
    local is_untracking = codes[path] == "D " and worktree.exists(top .. "/" .. path)
    table.insert(codes[path] and not is_untracking and files.changed or files.left, path)
    if (codes[path] or ""):find "[?A]" then
      table.insert(files.added, path)
    end
    if codes[path] == "??" then
      table.insert(files.untracked, path)
    elseif codes[path] == " D" then
      table.insert(files.deleted, path)
    end
  end
  if #files.changed == 0 then
    return nil, ui.t "Git has no change to commit in those files."
  end
  return files
end

---Git refuses the name of a file that has become a folder. Committing a file in that folder deletes it anyway.
---@param paths string[]
---@param added string[] Those of them that are new.
---@return string[]
local function without_folders(paths, added)
  local folders = {}
  for _, path in ipairs(added) do
    for slash in path:gmatch "()/" do
      folders[path:sub(1, slash - 1)] = true
    end
  end
  return kit.filter(paths, function(path)
    return not folders[path]
  end)
end

---A commit that fails leaves the index as it was.
---@param ctx dtui.Context
---@param top string
---@param paths string[]
---@param message string
---@return integer? count, string? reason
local function commit(ctx, top, paths, message)
  local files, reason = survey(ctx, top, paths)
  if not files then
    return nil, reason
  end
  local named = without_folders(files.changed, files.added)
  -- Without `--allow-empty`, Git would explain an empty commit by running in each submodule, under its own settings.
  local problem = run_on(ctx, files.untracked, { "add", "--intent-to-add", cwd = top })
    or run_on(
      ctx,
      named,
      { "commit", "--only", "--quiet", "--allow-empty", "-m", message, cwd = top, hooks = true }
    )
  if problem then
    run_on(ctx, files.untracked, { "rm", "--cached", "--quiet", "--force", "--ignore-unmatch", cwd = top })
    -- A new file pushes a deleted one out of the index, if either name is a folder of the other.
    run_on(ctx, files.deleted, { "reset", "--quiet", cwd = top })
    return nil, problem
  end
  return #files.changed
end

---@type dtui.Command
return {
  run = function(ctx)
    local root, chosen = ctx.args.root or ".", ctx.args.paths
    if type(chosen) ~= "table" or #chosen == 0 then
      return nil, ui.t "Choose the files to commit first."
    end
    local place, reason = git.run_in(ctx, root, "rev-parse", "--show-toplevel", "--show-prefix")
    if not place then
      return nil, reason
    end
    local top, prefix = place:match "^([^\n]*)\n(.-)\n?$"
    local paths = kit.map(chosen, function(path)
      return prefix .. path
    end)
    local consent = { title = ui.t "Commit with these settings?", allowed = {}, commits = true }
    local ready, why_not = check(ctx, top, consent)
    if not ready then
      return nil, why_not
    end
    if git.run_in(ctx, top, "rev-parse", "--quiet", "--verify", "MERGE_HEAD") then
      return nil, ui.t "Git commits a merge only as a whole. Finish it with `git commit`."
    end
    local files, problem = survey(ctx, top, paths)
    if not files then
      return nil, problem
    end

    local left = #files.left > 0 and ui.t("Left out, as unchanged or ignored: %s", git.names(files.left))
      or nil
    local prompt = {
      title = format.plural(#files.changed, "Commit %s file", "Commit %s files"),
      text = table.concat({ git.names(files.changed), left }, "\n"),
      placeholder = ui.t "The commit's message",
      value = ctx.state.commit_message,
    }
    local count = kit.attempt(ctx, prompt, function(message)
      -- It is offered again until a commit has it.
      ctx.state.commit_message = message
      ready, why_not = check(ctx, top, consent)
      if not ready then
        return nil, why_not or ui.t "Nothing was committed."
      end
      ctx.notify(ui.t "Committing…")
      local committed, failure = commit(ctx, top, files.changed, message)
      ctx.run "repository.refresh"
      return committed, failure
    end)
    if count then
      ctx.state.commit_message = nil
      ctx.notify(format.plural(count, "Committed %s file.", "Committed %s files."), "success")
      return true
    end
  end,
}
