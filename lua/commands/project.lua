-- Two requests that every project has a use for: writing its instructions for agents, and reviewing its changes.
local kit = require "kit"

local INIT = [[
Write an AGENTS.md at the root of this project, for coding agents that will work here. If there is one, improve it and keep
what is still true.

Read the README, the build files and any other instructions for agents first. Give the commands to build, lint and test,
including how to run one test, the layout where it is not obvious, and the conventions that the code follows. State only what
you have checked, leave out general advice, and keep it to about a page.]]

local REVIEW = [[
Review %s

Do not change any file. Read the diff and the code around it, and look for bugs, security problems, broken callers and missing
tests that these changes bring. List the findings, the most serious first, each with its file and line, what goes wrong and when.
Leave out matters of taste. If you find nothing, say so.]]

local UNCOMMITTED = [[the uncommitted changes in this repository: staged, unstaged and untracked.]]
local CHOSEN = [[
what follows. A branch means the changes since the merge base with it, and a commit or a pull request means its own changes.
If it only says what to look for, review the uncommitted changes.

]]

---@param text string
---@return string
local function unwrapped(text)
  return (text:gsub("([^\n])\n([^\n])", "%1 %2"))
end

---@type table<string, dtui.Command>
return {
  init = {
    title = "Have the agent write AGENTS.md",
    slash = "init",
    fallback = true,
    hint = "[INSTRUCTIONS]",
    run = function(ctx)
      local more = kit.argument(ctx)
      return ctx.send(unwrapped(INIT) .. (more and "\n\n" .. more or ""))
    end,
  },
  review = {
    title = "Have the agent review changes",
    slash = "review",
    fallback = true,
    hint = "[BRANCH, COMMIT OR FOCUS]",
    run = function(ctx)
      local subject = kit.argument(ctx)
      return ctx.send(unwrapped(REVIEW):format(subject and unwrapped(CHOSEN) .. subject or UNCOMMITTED))
    end,
  },
}
