-- Runs `git status` without the programs that the repository's settings name, since the agent can write those.

---@param ctx dtui.Context
---@return { code: integer, stdout: string, stderr: string }
return function(ctx)
  local command = { "git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "protocol.allow=never" }
  local settings = ctx.exec { "git", "config", "--list", "--show-scope", "--name-only", "-z" }
  if settings.code ~= 0 then
    return settings
  end
  for scope, key in settings.stdout:gmatch "([^\0]*)\0([^\0]*)\0" do
    if
      (scope == "local" or scope == "worktree") and (key:find "^filter%." or key:find "^protocol%..*allow$")
    then
      if key:find "=" then
        return { code = -1, stdout = "", stderr = "This setting cannot be switched off: " .. key }
      end
      table.insert(command, "-c")
      table.insert(command, key .. (key:find "^protocol" and "=never" or "="))
    end
  end
  for word in ("status --porcelain --branch -z --no-renames --ignore-submodules=dirty"):gmatch "%S+" do
    table.insert(command, word)
  end
  return ctx.exec(command)
end
