---@type dtui.Theme
return {
  extends = "default",
  description = "The default, on a white background of its own",
  tones = { background = { fg = "#23262e", bg = "#ffffff" } },
}
