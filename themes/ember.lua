-- Warm coals and a flame.

local coal, smoke, ash, flame = "#1d1a18", "#e8ddd0", "#a89c8f", "#f2994a"
local verdigris, moss, straw, cinder, rose = "#86bdb0", "#a3c277", "#e8c26a", "#f4897a", "#e396b0"

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = smoke, bg = coal },
    muted = ash,
    accent = flame,
    info = verdigris,
    success = moss,
    warning = straw,
    error = cinder,
    border = "#625b54",
    selection = { bg = "#3b2c1f", bold = true },
    ["selection.text"] = { fg = coal, bg = flame },
    ["match.current"] = { fg = coal, bg = straw },
    user = { bg = "#292623" },
    ["diff.added"] = { bg = "#232f1d" },
    ["diff.added.word"] = { fg = smoke, bg = "#454c34" },
    ["diff.removed"] = { bg = "#372724" },
    ["diff.removed.word"] = { fg = smoke, bg = "#623e37" },
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = flame,
    ["syntax.keyword"] = rose,
    ["syntax.type"] = { link = "info" },
  },
}
