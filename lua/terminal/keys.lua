-- The keys of terminal panes. They hold under every keymap, and `keys` in your own init.lua changes them.

-- After the prefix.
local pane = {
  c = "terminal.shell",
  C = "terminal.outside",
  t = "terminal.open",
  v = { "pane.split", side = "right" },
  s = { "pane.split", side = "below" },
  x = "pane.close",
  z = "pane.zoom",
  h = "pane.toggle",
  l = "terminal.layout",
  w = "terminal.switch",
  p = "palette.open",
  y = "scrollback.copy",
  a = "terminal.send",
  tab = "pane.next",
  ["="] = "pane.even",
  ["["] = "scrollback.open",
  ["/"] = "terminal.search",
}
for _, side in ipairs { "left", "right", "up", "down" } do
  pane[side] = { "pane.focus", side = side }
  pane["shift-" .. side] = { "pane.resize", side = side }
end
for number = 0, 9 do
  pane[tostring(number)] = { "pane.show", number = number }
end

local scrollback = {
  v = "scrollback.select",
  space = "scrollback.select",
  V = { "scrollback.select", by = "lines" },
  ["ctrl-v"] = { "scrollback.select", by = "block" },
  y = "scrollback.copy",
  enter = "scrollback.copy",
  a = "terminal.send",
  ["/"] = "terminal.search",
  n = "scrollback.earlier",
  N = "scrollback.later",
  q = "scrollback.close",
  esc = "scrollback.close",
  ["ctrl-c"] = "scrollback.close",
}
for motion, keys in pairs {
  up = { "up", "k" },
  down = { "down", "j" },
  left = { "left", "h" },
  right = { "right", "l" },
  line_start = { "home", "0" },
  line_end = { "end", "$" },
  word_left = { "b" },
  word_right = { "w" },
  word_end = { "e" },
  page_up = { "pageup", "ctrl-b" },
  page_down = { "pagedown", "ctrl-f" },
  top = { "g" },
  bottom = { "G" },
} do
  for _, key in ipairs(keys) do
    scrollback[key] = { "scrollback.move", to = motion }
  end
end

---@type dtui.Keys
return {
  global = { ["ctrl-]"] = "pane.prefix" },
  pane = pane,
  scrollback = scrollback,
  empty_pane = { enter = "terminal.choose", ["ctrl-d"] = "pane.close", ["ctrl-p"] = "palette.open" },
}
