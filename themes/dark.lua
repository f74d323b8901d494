---@type dtui.Theme
return {
  extends = "default",
  description = "The default, on a dark background of its own",
  tones = { background = { fg = "#d9dce3", bg = "#16181d" } },
}
