-- The agents that dtui knows how to start. The picker offers those that are installed.

---@param title string
---@param command string[]
---@param package string The npm package that has the command.
---@return dtui.Agent
local function acp(title, command, package)
  return { kind = "acp", title = title, command = command, hint = "npm install -g " .. package }
end

---@type table<string, dtui.Agent>
return {
  dsh = { kind = "dsh", title = "DeepSeek Harness" },
  demo = { kind = "demo", title = "Demo" },
  deerflow = { kind = "deerflow", title = "DeerFlow" },
  opencode = acp("OpenCode", { "opencode", "acp" }, "opencode-ai"),
  codex = acp("Codex", { "codex-acp" }, "@zed-industries/codex-acp"),
  gemini = acp("Gemini CLI", { "gemini", "--acp" }, "@google/gemini-cli"),
  claude = acp("Claude Code", { "claude-agent-acp" }, "@agentclientprotocol/claude-agent-acp"),
}
