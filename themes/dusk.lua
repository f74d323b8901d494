-- Violet evening with city lights.

local night, moon, haze, lilac = "#1c1928", "#e2def2", "#a19bc0", "#bb9ff7"
local neon, mint, lamp, signal, orchid = "#7fcfe8", "#8fd9ae", "#f2c783", "#f78aa3", "#ee9fdc"

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = moon, bg = night },
    muted = haze,
    accent = lilac,
    info = neon,
    success = mint,
    warning = lamp,
    error = signal,
    border = "#5e5a74",
    selection = { bg = "#322c45", bold = true },
    ["selection.text"] = { fg = night, bg = lilac },
    ["match.current"] = { fg = night, bg = lamp },
    user = { bg = "#282534" },
    ["diff.added"] = { bg = "#1b312b" },
    ["diff.added.word"] = { fg = moon, bg = "#3e5350" },
    ["diff.removed"] = { bg = "#362737" },
    ["diff.removed.word"] = { fg = moon, bg = "#623d4f" },
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = lilac,
    ["syntax.keyword"] = orchid,
    ["syntax.type"] = { link = "info" },
  },
}
