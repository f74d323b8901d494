return require "kit.tools" {
  name = "mcp",
  title = "MCP inventory",
  command = { title = "Open MCP inventory", slash = "mcp", fallback = true },
  empty = "No MCP servers. Add one to the agent's settings: for dsh, agents.dsh.mcp in init.lua.",
  built_in = false,
}
