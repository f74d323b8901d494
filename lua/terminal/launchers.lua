-- The programs that a pane offers, as far as they are on PATH.
local shell = os.getenv "SHELL"

---@type table<string, dtui.Launcher>
return {
  shell = { title = "Shell", command = { shell ~= "" and shell or "/bin/sh" }, order = -1 },
  codex = { title = "Codex", command = { "codex" }, state = "CODEX_HOME" },
  claude = { title = "Claude Code", command = { "claude" }, state = "CLAUDE_CONFIG_DIR" },
}
