-- Cold water and slate.

local slate, snow, mist, ice = "#1f2630", "#dbe3ee", "#9aa8bc", "#85c3dd"
local lagoon, lichen, sand, coral, heather = "#8fd0c4", "#a6c98f", "#e6c88a", "#f0939b", "#c0a8e0"

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = snow, bg = slate },
    muted = mist,
    accent = ice,
    info = lagoon,
    success = lichen,
    warning = sand,
    error = coral,
    border = "#5c6776",
    selection = { bg = "#2d3c48", bold = true },
    ["selection.text"] = { fg = slate, bg = ice },
    ["match.current"] = { fg = slate, bg = sand },
    user = { bg = "#2a313b" },
    ["diff.added"] = { bg = "#213830" },
    ["diff.added.word"] = { fg = snow, bg = "#48574c" },
    ["diff.removed"] = { bg = "#3e2830" },
    ["diff.removed.word"] = { fg = snow, bg = "#624952" },
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = ice,
    ["syntax.keyword"] = heather,
    ["syntax.type"] = { link = "info" },
  },
}
