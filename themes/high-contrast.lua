-- Pure black or pure white, whichever the terminal is, and no faint text.

---@param dark string
---@param light string
---@return dtui.Tone
local function hue(dark, light)
  return { fg = dark, light = light }
end

local black, white = "#000000", "#ffffff"
local inverse = { fg = black, bg = white, light = { fg = white, bg = black } }

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = white, bg = black, light = { fg = black, bg = white } },
    muted = hue("#d7d7d7", "#303030"),
    accent = hue("#87d7ff", "#0000af"),
    info = hue("#5fffff", "#004050"),
    success = hue("#87ff87", "#004a00"),
    warning = hue("#ffff5f", "#5f3a00"),
    error = hue("#ffafaf", "#870000"),
    border = hue(white, black),
    selection = { bg = "#303030", bold = true, underline = true, light = { bg = "#e4e4e4" } },
    ["selection.text"] = inverse,
    ["match.current"] = { fg = black, bg = "#ffff5f" },
    user = { bold = true },
    ["diff.added"] = { bg = "#002800", light = { bg = "#e0ffe0" } },
    ["diff.added.word"] = inverse,
    ["diff.removed"] = { bg = "#380000", light = { bg = "#ffe8e8" } },
    ["diff.removed.word"] = inverse,
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = { link = "accent" },
    ["syntax.keyword"] = { bold = true },
  },
}
