-- Only the terminal's own sixteen colours, so dtui matches whatever scheme it has.

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    muted = { dim = true },
    accent = { fg = "bright-blue", light = "blue" },
    info = "cyan",
    success = "green",
    warning = "yellow",
    error = "red",
    border = { dim = true },
    selection = { bold = true },
    ["selection.text"] = { reverse = true },
    ["match.current"] = { fg = "yellow", reverse = true },
    user = { bold = true },
    ["diff.added"] = "green",
    ["diff.added.word"] = { fg = "green", reverse = true },
    ["diff.removed"] = "red",
    ["diff.removed.word"] = { fg = "red", reverse = true },
    ["syntax.constant"] = "cyan",
    ["syntax.function"] = { link = "accent" },
    ["syntax.keyword"] = "magenta",
  },
}
