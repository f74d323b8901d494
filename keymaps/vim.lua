-- Vim's modes in the composer. A message starts in insert mode, where the default keys apply.

-- stylua: ignore
local motions = {
  h = "left", left = "left", backspace = "left", l = "right", right = "right", space = "right",
  k = "up", up = "up", j = "down", down = "down",
  w = "word", e = "word_end", b = "word_back", ["g e"] = "word_end_back",
  W = "big_word", E = "big_word_end", B = "big_word_back",
  home = "line_start", ["^"] = "text_start", ["$"] = "line_end", ["end"] = "line_end",
  ["g g"] = "first_line", G = "last_line", ["}"] = "paragraph", ["{"] = "paragraph_back",
  ["%"] = "bracket", [";"] = "find_again", [","] = "find_reverse",
}

-- stylua: ignore
local operators = {
  d = "delete", c = "change", y = "yank", [">"] = "indent", ["<"] = "outdent",
  ["g u"] = "lower", ["g U"] = "upper", ["g ~"] = "toggle_case",
}

-- stylua: ignore
local objects = {
  w = "word", W = "big_word", p = "paragraph",
  ["("] = "parentheses", [")"] = "parentheses", b = "parentheses",
  ["{"] = "braces", ["}"] = "braces", B = "braces",
  ["["] = "brackets", ["]"] = "brackets", ["<"] = "angles", [">"] = "angles",
  ['"'] = "double_quotes", ["'"] = "single_quotes", ["`"] = "backticks",
}

---@param name string
---@param to? string A motion; without one, the operator takes the selection or waits.
local function operator(name, to)
  return { "vim.operator", name = name, to = to }
end

---Adds what every mode but insert has: counts, motions and operators.
---@param keys table
local function mode(keys)
  for digit = 0, 9 do
    keys[tostring(digit)] = { "vim.count", digit = digit }
  end
  for key, to in pairs(motions) do
    keys[key] = { "vim.move", to = to }
  end
  for key, name in pairs(operators) do
    keys[key] = operator(name)
  end
  keys.f = "vim.find"
  keys.t = { "vim.find", till = true }
  keys.F = { "vim.find", backward = true }
  keys.T = { "vim.find", backward = true, till = true }
  return keys
end

---@param keys table
local function with_objects(keys)
  for key, name in pairs(objects) do
    keys["i " .. key] = { "vim.object", name = name }
    keys["a " .. key] = { "vim.object", name = name, around = true }
  end
  return keys
end

---@type dtui.Keymap
return {
  extends = "default",

  insert = { esc = "vim.normal", ["ctrl-["] = "vim.normal" },

  normal = mode {
    i = "vim.insert",
    a = { "vim.insert", at = "after" },
    I = { "vim.insert", at = "text_start" },
    A = { "vim.insert", at = "line_end" },
    o = { "vim.insert", at = "line_below" },
    O = { "vim.insert", at = "line_above" },
    v = "vim.visual",
    V = { "vim.visual", lines = true },
    x = operator("delete", "right"),
    X = operator("delete", "left"),
    D = operator("delete", "line_end"),
    s = operator("change", "right"),
    S = operator("change", "line"),
    C = operator("change", "line_end"),
    Y = operator("yank", "line"),
    J = operator("join", "line"),
    ["~"] = operator("toggle_case", "right"),
    r = "vim.replace",
    p = "vim.paste",
    P = { "vim.paste", before = true },
    u = "vim.undo",
    ["ctrl-r"] = "vim.redo",
    ["."] = "vim.repeat",
    [":"] = "palette.open",
    ["/"] = "history.open",
  },

  operator = with_objects(mode {
    esc = "vim.normal",
    ["ctrl-["] = "vim.normal",
    ["ctrl-c"] = "vim.normal",
    u = operator "lower",
    U = operator "upper",
    ["~"] = operator "toggle_case",
  }),

  visual = with_objects(mode {
    esc = "vim.normal",
    ["ctrl-["] = "vim.normal",
    ["ctrl-c"] = "vim.normal",
    v = "vim.visual",
    V = { "vim.visual", lines = true },
    o = "vim.swap",
    x = operator "delete",
    s = operator "change",
    D = operator("delete", "line"),
    C = operator("change", "line"),
    Y = operator("yank", "line"),
    J = operator "join",
    u = operator "lower",
    U = operator "upper",
    ["~"] = operator "toggle_case",
    r = "vim.replace",
    p = "vim.paste",
  }),
}
