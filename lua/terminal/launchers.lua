-- The programs that a pane offers, as far as they are on PATH.
local shell = os.getenv "SHELL"
local usual = os.getenv "OS" == "Windows_NT" and "powershell" or "/bin/sh"

---@type table<string, dtui.Launcher>
return {
  shell = { title = "Shell", command = { shell ~= "" and shell or usual }, order = -1 },
  codex = { title = "Codex", command = { "codex" }, state = "CODEX_HOME" },
  claude = { title = "Claude Code", command = { "claude" }, state = "CLAUDE_CONFIG_DIR" },
}
