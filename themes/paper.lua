-- Ink on warm paper.

local paper, ink, pencil, sienna = "#faf6ec", "#352f27", "#685f52", "#9c4314"
local teal, olive, ochre, madder, plum = "#17656f", "#41661b", "#7d5700", "#b0262c", "#823a80"

---@type dtui.Theme
return {
  extends = "default",
  tones = {
    background = { fg = ink, bg = paper },
    muted = pencil,
    accent = sienna,
    info = teal,
    success = olive,
    warning = ochre,
    error = madder,
    border = "#b1aa9f",
    selection = { bg = "#f0e2d4", bold = true },
    ["selection.text"] = { fg = paper, bg = sienna },
    ["match.current"] = { fg = paper, bg = ochre },
    user = { bg = "#eeeae0" },
    ["diff.added"] = { bg = "#e3eed2" },
    ["diff.added.word"] = { fg = ink, bg = "#c2cbad" },
    ["diff.removed"] = { bg = "#f3e3db" },
    ["diff.removed.word"] = { fg = ink, bg = "#e7c0ba" },
    ["syntax.constant"] = { link = "warning" },
    ["syntax.function"] = sienna,
    ["syntax.keyword"] = plum,
    ["syntax.type"] = { link = "info" },
  },
}
