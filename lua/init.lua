-- The default document. A file of the same name in your own folder takes the place of any module here.

---@param folder string
---@param names string[]
---@return table
local function modules(folder, names)
  local found = {}
  for _, name in ipairs(names) do
    found[name] = require(folder .. "." .. name)
  end
  return found
end

local project = require "commands.project"
local session = require "commands.session"
local undo = require "commands.undo"
local status = {
  tabs = require "status.tabs",
  prompt_above = require "status.prompt_above",
  panes = require "terminal.status",
}
for _, line in pairs(modules("status", { "header", "footer" })) do
  for name, segment in pairs(line) do
    status[name] = segment
  end
end

---@param entries table
---@param more table
---@return table
local function with(entries, more)
  for name, entry in pairs(entries) do
    more[name] = entry
  end
  return more
end

---@type dtui.Document
return {
  theme = "default",
  keymap = "default",
  agents = require "agents",
  commands = with(require "terminal.commands", {
    ["app.detach"] = { slash = "detach" },
    ["app.inline"] = { slash = "inline" },
    ["agent.restart"] = { slash = "restart" },
    ["app.quit"] = { slash = { "exit", "quit" } },
    ["attachment.add"] = { slash = "attach", hint = "PATH" },
    ["transcript.clear"] = { slash = "clear" },
    ["search.open"] = { slash = "find", hint = "[text]" },
    ["copy.message"] = { slash = "copy" },
    ["transcript.print"] = { slash = "scrollback" },
    ["session.new"] = { slash = "new" },
    ["session.rename"] = session.rename,
    ["session.move"] = session.move,
    ["session.export"] = session.export,
    ["project.init"] = project.init,
    ["project.review"] = project.review,
    ["tab.new"] = { slash = "tab" },
    ["tab.reopen"] = { slash = "reopen" },
    ["tab.close"] = { slash = "close" },
    ["turn.undo"] = undo.back,
    ["turn.redo"] = undo.forward,
    ["config.reload"] = { title = "Reload the config", slash = "reload" },
    ["config.review"] = require "commands.trust_config",
    ["tab.worktree"] = require "commands.worktree",
    ["worktree.merge"] = require "commands.worktree_merge",
    ["worktree.remove"] = require "commands.worktree_remove",
    ["git.commit"] = require "commands.commit",
  }),
  status = status,
  keys = require "terminal.keys",
  launchers = require "terminal.launchers",
  pane_layouts = require "terminal.layouts",
  cards = modules("cards", {
    "context",
    "diff",
    "explore",
    "generic",
    "goal",
    "plan",
    "post",
    "question",
    "read",
    "search",
    "subagent",
    "terminal",
    "todos",
    "turn",
    "web",
    "workflow",
  }),
  panels = modules("panels", {
    "activity",
    "agents",
    "attachments",
    "changes",
    "config",
    "help",
    "history",
    "jobs",
    "log",
    "mcp",
    "memory",
    "models",
    "options",
    "overview",
    "palette",
    "permissions",
    "picker",
    "plugins",
    "problems",
    "projections",
    "prompt",
    "queue",
    "queued",
    "recovery",
    "rewind",
    "session_status",
    "sessions",
    "setup",
    "skills",
    "subagents",
    "tabs",
    "themes",
    "todos",
    "tools",
    "trust",
    "welcome",
  }),
  on = { ["agent.changed"] = { setup = "setup.check" }, ["project.untrusted"] = { trust = "trust.ask" } },
}
