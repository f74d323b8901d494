-- Git in a repository that an agent can write to. Its hooks and settings can name programs, which would run
-- outside the agent's sandbox.
local trim = require "kit.trim"
local ui = require "dtui.ui"

local git = {}

-- A checkout takes as long as its downloads do.
local YEAR = 365 * 24 * 60 * 60
local SETTINGS_SHOWN = 6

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
-- What `git lfs install --local` writes.
local LFS = {
  ["filter.lfs.clean"] = "git-lfs clean -- %f",
  ["filter.lfs.smudge"] = "git-lfs smudge -- %f",
  ["filter.lfs.process"] = "git-lfs filter-process",
}

---@param key string
---@param value string
---@return boolean
local function is_harmless(key, value)
  local section, name = key:match "^[^.]*", key:match "[^.]*$"
  -- An alias cannot replace one of Git's own commands, but a filter may call `git lfs`.
  local is_idle_alias = section == "alias" and not key:find("lfs", 1, true)
  return HARMLESS[section] or HARMLESS[section .. "." .. name] or LFS[key] == value or is_idle_alias
end

---Runs Git with no hooks and no file system monitor.
---@param ctx dtui.Context
---@param ... string
---@return string? output, string? reason
function git.run(ctx, ...)
  local result =
    ctx.exec { timeout = YEAR, "git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", ... }
  if result.code ~= 0 then
    return nil, trim(result.stderr) or ""
  end
  return result.stdout
end

---Asks about each setting in force in `folder` that the agent could have written and that may name a program.
---@param ctx dtui.Context
---@param folder string
---@param allowed table<string, true> The settings that the user has allowed so far. It gains those allowed now.
---@return any allowed, string? reason
function git.confirm_settings(ctx, folder, allowed)
  local listed, reason = git.run(ctx, "-C", folder, "config", "--list", "--show-scope", "--show-origin", "-z")
  if not listed then
    return nil, reason
  end
  local lines, count =
    { ui.t "These Git settings can run a program as you, and an agent could have written them." }, 0
  for scope, origin, setting in listed:gmatch "([^\0]*)\0([^\0]*)\0([^\0]*)\0" do
    local key, value = setting:match "^([^\n]*)\n?(.*)$"
    local file = origin:match "^file:(.*)"
    local is_suspect = not allowed[setting]
      and not is_harmless(key, value)
      and (
        scope == "local"
        or scope == "worktree"
        or (file and ctx.run("workspace.contains", { path = file }))
      )
    if is_suspect then
      allowed[setting] = true
      count = count + 1
      if count <= SETTINGS_SHOWN then
        table.insert(lines, (("%s = %s"):format(key, value):gsub("[%c%s]+", " ")))
      end
    end
  end
  if count == 0 then
    return true
  elseif count > SETTINGS_SHOWN then
    table.insert(lines, ui.t("and %s more", count - SETTINGS_SHOWN))
  end
  if not ctx.confirm { title = ui.t "Check out with these settings?", text = table.concat(lines, "\n") } then
    return nil, ui.t "Nothing was checked out."
  end
  -- They may have changed while the user was reading.
  return git.confirm_settings(ctx, folder, allowed)
end

return git
