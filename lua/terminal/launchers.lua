-- The programs that a pane offers, as far as they are on PATH.
local shell = os.getenv "SHELL"
local usual = os.getenv "OS" == "Windows_NT" and "powershell" or "/bin/sh"
local program = shell ~= "" and shell or usual

---@type table<string, dtui.Launcher>
return {
  shell = { title = "Shell", command = { program }, order = -1 },
  outside = { title = "Shell outside the sandbox", command = { program }, unconfined = true, order = 1 },
  codex = { title = "Codex", command = { "codex" }, state = "CODEX_HOME" },
  claude = { title = "Claude Code", command = { "claude" }, state = "CLAUDE_CONFIG_DIR" },
}
