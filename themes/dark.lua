-- The default, on a dark background of its own.

---@type dtui.Theme
return {
  extends = "default",
  tones = { background = { fg = "#d9dce3", bg = "#16181d" } },
}
