-- Git in a repository that an agent can write to. Its hooks and settings can name programs, which would run
-- outside the agent's sandbox.
local trim = require "kit.trim"
local ui = require "dtui.ui"

local git = {}

-- A checkout takes as long as its downloads do.
local YEAR = 365 * 24 * 60 * 60
local SETTINGS_SHOWN, NAMES_SHOWN = 6, 5
-- These would turn Git to another repository than the folder's, which is the one that dtui shows.
local UNSET = {
  GIT_DIR = false,
  GIT_WORK_TREE = false,
  GIT_COMMON_DIR = false,
  GIT_INDEX_FILE = false,
  GIT_OBJECT_DIRECTORY = false,
}

---@param words string
---@return table<string, true>
local function set(words)
  local members = {}
  for word in words:gmatch "%S+" do
    members[word] = true
  end
  return members
end

-- Whole sections, and single settings without their subsection, from which a checkout runs no program.
-- What an include brings in is listed like any other setting. `git.run` overrides the hooks and the monitor.
local HARMLESS = set [[
  advice am apply author blame branch checkout color column commit committer diff difftool extensions feature fetch
  format github gitflow gpg grep gui http i18n include includeif index init log maintenance merge mergetool notes pack
  pull push rebase receive rerere sendemail stash status submodule tag url user worktree
  core.abbrev core.attributesfile core.autocrlf core.bare core.commentchar core.commitgraph core.editor core.eol
  core.excludesfile core.filemode core.fsmonitor core.hookspath core.ignorecase core.logallrefupdates core.longpaths
  core.multipackindex core.pager core.precomposeunicode core.quotepath core.repositoryformatversion core.safecrlf
  core.sharedrepository core.sparsecheckout core.sparsecheckoutcone core.symlinks core.untrackedcache core.whitespace
  core.worktree filter.required gc.auto lfs.access lfs.fetchexclude lfs.fetchinclude lfs.locksverify
  lfs.repositoryformatversion lfs.url remote.fetch remote.gh-resolved remote.mirror remote.partialclonefilter
  remote.promisor remote.prune remote.push remote.pushdefault remote.pushurl remote.tagopt remote.url
]]
-- Those of them that a commit or a merge does run, itself or through a hook that calls `git diff`.
local RUN_BY_COMMITS =
  set "diff.command diff.external diff.textconv gpg.defaultkeycommand gpg.program merge.driver"
-- What `git lfs install --local` writes.
local LFS = {
  ["filter.lfs.clean"] = "git-lfs clean -- %f",
  ["filter.lfs.smudge"] = "git-lfs smudge -- %f",
  ["filter.lfs.process"] = "git-lfs filter-process",
}

---@param key string
---@param value string
---@param commits? boolean
---@return boolean
local function is_harmless(key, value, commits)
  local section, name = key:match "^[^.]*", key:match "[^.]*$"
  if commits and RUN_BY_COMMITS[section .. "." .. name] then
    return false
  end
  -- An alias cannot replace one of Git's own commands, but a filter may call `git lfs`.
  local is_idle_alias = section == "alias" and not key:find("lfs", 1, true)
  return HARMLESS[section] or HARMLESS[section .. "." .. name] or LFS[key] == value or is_idle_alias
end

---@class git.Call
---@field [integer] string The arguments.
---@field cwd? string
---@field stdin? string
---@field hooks? boolean

---Runs Git in the folder `spec.cwd`, with no file system monitor, and with no hooks unless `spec.hooks` is set.
---@param ctx dtui.Context
---@param spec git.Call
---@return { code: integer, stdout: string, stderr: string }
function git.exec(ctx, spec)
  local program, problem = ctx.run "repository.program"
  if not program then
    return { code = -1, stdout = "", stderr = problem or "" }
  end
  local call =
    { program, "-c", "core.fsmonitor=", cwd = spec.cwd, stdin = spec.stdin, timeout = YEAR, env = UNSET }
  if not spec.hooks then
    table.move({ "-c", "core.hooksPath=/dev/null" }, 1, 2, #call + 1, call)
  end
  return ctx.exec(table.move(spec, 1, #spec, #call + 1, call))
end

---Runs Git in `folder` with no hooks and no file system monitor.
---@param ctx dtui.Context
---@param folder string
---@param ... string
---@return string? output, string? reason
function git.run_in(ctx, folder, ...)
  local result = git.exec(ctx, { cwd = folder, ... })
  if result.code ~= 0 then
    return nil, trim(result.stderr) or ""
  end
  return result.stdout
end

---The same in the session's folder.
---@param ctx dtui.Context
---@param ... string
---@return string? output, string? reason
function git.run(ctx, ...)
  return git.run_in(ctx, ".", ...)
end

---The two letters that `git status` gives each changed path in the worktree `top`. It runs the repository's filters.
---@param ctx dtui.Context
---@param top string
---@param ... string More options.
---@return table<string, string>? codes, string? reason
function git.status(ctx, top, ...)
  -- To see whether a submodule is dirty, Git would run in it, under its own settings.
  local listed, reason = git.run_in(
    ctx,
    top,
    "--no-optional-locks",
    "--work-tree=.",
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=dirty",
    ...
  )
  if not listed then
    return nil, reason
  end
  local codes = {}
  for code, path in listed:gmatch "([^\0][^\0]) ([^\0]*)\0" do
    -- A file that was only taken out of the index is listed again, as untracked.
    codes[path] = codes[path] or code
  end
  return codes
end

---The first few of `paths` in order, on one line, and how many more there are.
---@param paths string[]
---@return string
function git.names(paths)
  table.sort(paths)
  local shown = table.concat(paths, ", ", 1, math.min(#paths, NAMES_SHOWN)):gsub("%c", "?")
  return #paths > NAMES_SHOWN and ("%s %s"):format(shown, ui.t("and %s more", #paths - NAMES_SHOWN)) or shown
end

---@class git.Consent
---@field title string The question.
---@field allowed table<string, true> The settings that the user has allowed so far. It gains those allowed next.
---@field commits? boolean Whether Git is going to commit or merge, and not only to check out.

---Asks about each setting in force in `folder` that the agent could have written and that may name a program.
---@param ctx dtui.Context
---@param folder string
---@param consent git.Consent
---@return any allowed, string? reason Neither, if the user said no.
function git.confirm_settings(ctx, folder, consent)
  local listed, reason = git.run_in(ctx, folder, "config", "--list", "--show-scope", "--show-origin", "-z")
  if not listed then
    return nil, reason
  end
  local lines = { ui.t "These Git settings can run a program as you, and an agent could have written them." }
  local shown = {}
  for scope, origin, setting in listed:gmatch "([^\0]*)\0([^\0]*)\0([^\0]*)\0" do
    local key, value = setting:match "^([^\n]*)\n?(.*)$"
    local file = origin:match "^file:(.*)"
    local is_suspect = not consent.allowed[setting]
      and not is_harmless(key, value, consent.commits)
      and (
        scope == "local"
        or scope == "worktree"
        or (file and ctx.run("workspace.contains", { path = file }))
      )
    -- Any more are for the next question, so that none is allowed unseen.
    if is_suspect and #shown < SETTINGS_SHOWN then
      table.insert(shown, setting)
      table.insert(lines, (("%s = %s"):format(key, value):gsub("[%c%s]+", " ")))
    end
  end
  if #shown == 0 then
    return true
  elseif not ctx.confirm { title = consent.title, text = table.concat(lines, "\n") } then
    return nil
  end
  for _, setting in ipairs(shown) do
    consent.allowed[setting] = true
  end
  -- They may have changed while the user was reading.
  return git.confirm_settings(ctx, folder, consent)
end

return git
