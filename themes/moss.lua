-- A forest floor in shade.

local loam, birch, stone, fern = "#19201c", "#d9e0cf", "#9aa996", "#a5cf7f"
local stream, clover, pollen, berry, foxglove = "#83c2c0", "#7fcb9b", "#dfc477", "#ee9088", "#d3a2c6"

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = birch, bg = loam },
    muted = stone,
    accent = fern,
    info = stream,
    success = clover,
    warning = pollen,
    error = berry,
    border = "#5a6459",
    selection = { bg = "#2d382a", bold = true },
    ["selection.text"] = { fg = loam, bg = fern },
    ["match.current"] = { fg = loam, bg = pollen },
    user = { bg = "#252c27" },
    ["diff.added"] = { bg = "#24332a" },
    ["diff.added.word"] = { fg = birch, bg = "#385342" },
    ["diff.removed"] = { bg = "#332d29" },
    ["diff.removed.word"] = { fg = birch, bg = "#5d443f" },
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = fern,
    ["syntax.keyword"] = foxglove,
    ["syntax.type"] = { link = "info" },
  },
}
