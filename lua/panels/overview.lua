-- What a wide window shows beside the conversation: the todos, the changed files and the context window.
local format = require "kit.format"
local kit = require "kit"
local todo_line = require "kit.todo"
local ui = require "dtui.ui"

---It shows from this many columns on, which leaves the conversation a hundred.
local WIDE, WIDTH = 140, 40
local MOST_TODOS, MOST_FILES = 12, 16
---The columns that a path has beside its counts.
local PATH = WIDTH - 14

---@param ctx dtui.View
---@return boolean
local function has_room(ctx)
  return not ctx.empty and (ctx.conversation_width or 0) >= WIDE
end

---@param name dtui.Child
---@param aside dtui.Child
---@return dtui.Node
local function spread(name, aside)
  return ui.row { ui.text { name, wrap = false, grow = 1 }, ui.text { aside, wrap = false }, gap = 1 }
end

---@param title string
---@param aside dtui.Child
---@param rows dtui.Child[]
---@param left_out integer
---@return dtui.Node
local function section(title, aside, rows, left_out)
  local more = left_out > 0 and kit.muted(ui.t("and %s more", left_out))
  return ui.column { spread({ title, tone = "title" }, kit.muted(aside)), ui.column(rows), more }
end

---@param ctx dtui.View
---@return dtui.Child
local function todos(ctx)
  local all, done = ctx.todos or {}, 0
  for _, todo in ipairs(all) do
    done = done + (todo.status == "completed" and 1 or 0)
  end
  local rows, spare = {}, #all - MOST_TODOS
  for _, todo in ipairs(all) do
    -- In a long list, those that are done give way first.
    if spare > 0 and todo.status == "completed" then
      spare = spare - 1
    elseif #rows < MOST_TODOS then
      rows[#rows + 1] = ui.text { todo_line(todo), wrap = false }
    end
  end
  return #all > 0 and section(ui.t "Todos", ui.t("%s of %s done", done, #all), rows, #all - #rows)
end

---A long path loses its first folders, since its end tells the most.
---@param path string
---@param ctx dtui.View
---@return dtui.Line
local function short_file(path, ctx)
  local file = format.file(path, ctx)
  local whole = file[1] --[[@as string]]
  local rest = whole
  while (utf8.len(rest) or 0) > PATH and rest:find "/." do
    rest = rest:match "/(.+)"
  end
  return rest == whole and file or { ui.glyph "ellipsis", "/", rest, link = file.link }
end

---@param ctx dtui.View
---@return dtui.Child
local function changes(ctx)
  local changed = ctx.data.changed.value
  if not changed or changed.count == 0 then
    return nil
  end
  local rows = kit.map(changed.files, function(file)
    return spread(short_file(file.path, ctx), format.changes { file })
  end)
  local hint = kit.hints(ctx, { { "changes.toggle", ui.t "review" } })
  return section(ui.t "Changed files", hint, rows, changed.count - #rows)
end

---@param ctx dtui.View
---@return dtui.Child
local function context(ctx)
  local usage = ctx.usage or {}
  if not (usage.used and usage.limit and usage.limit > 0) then
    return nil
  end
  local amount = ui.t("%s of %s", format.count(usage.used), format.count(usage.limit))
  return section(ui.t "Context", amount, { ui.gauge(usage.used / usage.limit, { width = WIDTH - 3 }) }, 0)
end

---@type dtui.Panel
return {
  place = "right",
  size = WIDTH,
  open = true,
  commands = { toggle = { title = "Toggle the side panel", slash = "sidebar" } },
  load = {
    changed = function(ctx)
      if not has_room(ctx) or not ctx.checkpoints or ctx.checkpoints.unavailable then
        return nil
      end
      local found = ctx.run("review.files", { scope = "session", details = true, quick = true })
      local files = kit.map(found and found.files, function(file, index)
        return index <= MOST_FILES
          and { path = file.path, added = file.added or 0, removed = file.removed or 0 }
      end)
      return { files = files, count = found and #found.files or 0 }
    end,
  },
  view = function(_, ctx)
    if not has_room(ctx) then
      return nil
    end
    return ui.column { " ", ui.column { todos(ctx), changes(ctx), context(ctx), gap = 1 } }
  end,
}
