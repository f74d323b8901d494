-- Text keeps the terminal's own colours. Each hue starts as one that reads on black and on white, and is
-- refined once the terminal says which it is. The tones of the first screen do not change on a dark one.

---@param either string
---@param dark string
---@param light string
---@return dtui.Tone
local function hue(either, dark, light)
  return { fg = either, dark = dark, light = light }
end

---@param dark string
---@param light string
---@return dtui.Tone
local function tint(dark, light)
  return { dark = { bg = dark }, light = { bg = light } }
end

---@type dtui.Theme
return {
  tones = {
    strong = { bold = true },
    muted = { fg = "#8e94a2", light = "#5f6673" },
    accent = { fg = "#6f90f5", light = "#3557d4" },
    info = hue("#2e9db3", "#62c1d6", "#0a6d80"),
    success = hue("#3aa35f", "#7cc98f", "#18733a"),
    warning = hue("#b9861b", "#e3b567", "#885c00"),
    error = hue("#e96468", "#f2828a", "#bf2832"),

    border = { fg = "#636977", light = "#aab0bc" },
    ["border.focused"] = { link = "accent" },
    title = { bold = true },
    key = { link = "accent" },
    link = { link = "info", underline = true },
    selection = { bold = true, dark = { bg = "#222941" }, light = { bg = "#e8edfc" } },
    ["selection.text"] = { fg = "#ffffff", bg = "#3f5bbd" },
    match = { link = "accent", bold = true, underline = true },
    ["match.current"] = { fg = "#1b1d23", bg = "#e3b567" },
    prompt = { link = "accent", bold = true },
    placeholder = { link = "muted" },
    chip = { link = "info" },

    tab = { link = "muted", dark = { bg = "#262932" }, light = { bg = "#f0f2f6" } },
    ["tab.current"] = { link = "selection" },

    user = tint("#262932", "#f0f2f6"),
    ["user.marker"] = { link = "prompt" },
    reasoning = { link = "muted", italic = true },
    ["markdown.heading"] = { link = "accent", bold = true },
    ["markdown.code"] = { link = "info" },
    ["markdown.quote"] = { link = "muted" },
    ["markdown.bullet"] = { link = "muted" },

    ["diff.number"] = { link = "muted" },
    ["diff.note"] = { link = "user" },
    ["diff.added"] = tint("#192c22", "#e4f6e8"),
    ["diff.added.sign"] = { link = "success" },
    ["diff.added.word"] = { fg = "#e2f7e7", bg = "#2a5a3c", light = { fg = "#0d3a1d", bg = "#b4e6c0" } },
    ["diff.removed"] = tint("#372227", "#fdebec"),
    ["diff.removed.sign"] = { link = "error" },
    ["diff.removed.word"] = { fg = "#fde7e9", bg = "#71323b", light = { fg = "#5a1016", bg = "#f8c3c7" } },

    ["syntax.comment"] = { link = "muted", italic = true },
    ["syntax.constant"] = hue("#d4783a", "#eda377", "#a84a0c"),
    ["syntax.function"] = hue("#6e8ff5", "#8aa9fa", "#3557d4"),
    ["syntax.keyword"] = hue("#ab7be8", "#c39ef5", "#7a3ec8"),
    ["syntax.property"] = { link = "info" },
    ["syntax.string"] = { link = "success" },
    ["syntax.type"] = { link = "warning" },
  },
}
