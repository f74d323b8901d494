-- Every slash command and key, from the live keymap.
local kit = require "kit"
local ui = require "dtui.ui"

---The contexts that come first, and their headings. The rest follow under their own names.
local CONTEXTS = {
  { "global", "Anywhere" },
  { "composer", "In the composer" },
  { "transcript", "In the transcript" },
  { "approval", "At an approval" },
  { "rejection", "Giving the reason for a rejection" },
  { "question", "At a question" },
  { "panel", "In a panel" },
  { "editor", "Editing text" },
}

---Keys that would make a row's first column wider than this go on another row.
local WIDEST_KEYS = 20

---For commands that the palette leaves out, and whose names do not say enough.
local TITLES = {
  ["app.escape"] = "Close, clear, interrupt, or quit on a second press",
  ["composer.newline"] = "Start a new line",
  ["rejection.explain"] = "Reject and say why",
  ["rejection.send"] = "Reject with this reason",
  ["tab.show"] = "Go to the tab of that number",
  ["panel.next_part"] = "Move between the list and its details",
}

---@param binding { command: string, title?: string }
---@return string
local function title_of(binding)
  local words = binding.command:match("[^.]*$"):gsub("_", " "):gsub("^.", string.upper)
  return binding.title or ui.t(TITLES[binding.command] or words)
end

---The bindings under their headings, with the keys of one command on one row.
---@param bindings { context: string, key: string, command: string, title?: string }[]
---@return table[]
local function by_context(bindings)
  local groups, named = {}, {}
  local function group(context, heading)
    if not named[context] then
      named[context] =
        { heading = heading or ui.t((context:gsub("^panels%.", ""):gsub("^.", string.upper))), rows = {} }
      table.insert(groups, named[context])
    end
    return named[context]
  end
  for _, context in ipairs(CONTEXTS) do
    group(context[1], ui.t(context[2]))
  end
  for _, binding in ipairs(bindings) do
    local into, title = group(binding.context), title_of(binding)
    local row = into.rows[title]
    if row and #row.input + #binding.key < WIDEST_KEYS then
      row.input = ("%s, %s"):format(row.input, binding.key)
    else
      into.rows[title] = { input = binding.key, title = title, aside = binding.command }
      table.insert(into, into.rows[title])
    end
  end
  return groups
end

---@type dtui.Panel
return {
  title = "Help",
  place = "full",
  commands = { toggle = { title = "Open help", slash = "help" } },
  view = function(_, ctx)
    local groups = by_context(ctx.front_end == "screen" and ctx.bindings or {})
    local slashes = kit.map(ctx.palette, function(command)
      return command.slash and { input = "/" .. command.slash, title = command.title, aside = command.hint }
    end)
    table.insert(groups, 3, table.move(slashes, 1, #slashes, 1, { heading = ui.t "Commands" }))
    local items, wide = {}, (ctx.width or 0) >= 100
    for _, rows in ipairs(groups) do
      items[#items + 1] = #rows > 0 and kit.heading(rows.heading) or nil
      table.move(rows, 1, #rows, #items + 1, items)
    end
    return kit.browser(ctx, {
      name = "help",
      items = items,
      placeholder = ui.t "Search keys and commands",
      empty = "",
      row = function(row)
        return { "  ", { row.input, tone = "key" }, "\t", row.title, aside = wide and row.aside }
      end,
    })
  end,
}
