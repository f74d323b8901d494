return require "kit.tools" {
  name = "tools",
  title = "Tools",
  command = { title = "Open tools", slash = "tools" },
  empty = "The agent has no tools. /plugins shows what is turned off.",
  built_in = true,
}
