-- The default, on a white background of its own.

---@type dtui.Theme
return {
  extends = "default",
  tones = { background = { fg = "#23262e", bg = "#ffffff" } },
}
