-- A bright winter morning.

local frost, navy, steel, cobalt = "#f4f7fb", "#222d40", "#556176", "#1f55c2"
local glacier, pine, amber, holly, iris = "#086679", "#166a47", "#805600", "#b5243f", "#6b3fbf"

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = navy, bg = frost },
    muted = steel,
    accent = cobalt,
    info = glacier,
    success = pine,
    warning = amber,
    error = holly,
    border = "#a4acb8",
    selection = { bg = "#dde5f5", bold = true },
    ["selection.text"] = { fg = frost, bg = cobalt },
    ["match.current"] = { fg = frost, bg = amber },
    user = { bg = "#e7ebf0" },
    ["diff.added"] = { bg = "#dcf1e4" },
    ["diff.added.word"] = { fg = navy, bg = "#b1cdc5" },
    ["diff.removed"] = { bg = "#eee4ea" },
    ["diff.removed.word"] = { fg = navy, bg = "#e4c0ca" },
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = cobalt,
    ["syntax.keyword"] = iris,
    ["syntax.type"] = { link = "info" },
  },
}
