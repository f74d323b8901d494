-- How the Review panel looks.
local comments = require "panels.changes.comments"
local files = require "panels.changes.files"
local format = require "kit.format"
local kit = require "kit"
local scopes = require "panels.changes.scopes"
local ui = require "dtui.ui"

local view = {}

---From this many columns on, the files are listed beside the diff.
local WIDE = 120
local LIST_WIDTH = 46
---The list scrolls with its selection, so only the rows this near to it are worth writing out.
local NEAR = 80

---@type table<string, [string, string]>
local STATUSES = {
  added = { "new", "success" },
  deleted = { "deleted", "error" },
  renamed = { "renamed", "info" },
  mode = { "mode only", "info" },
}
local KINDS = { binary = "binary", link = "link", hidden = "hidden", skipped = "skipped" }

---What the parts of one drawing share.
---@class review.Marks
---@field seen table<string, string>
---@field chosen table<string, boolean>
---@field comments table<string, review.Comment[]> By absolute path.

---@param ctx dtui.View
---@return boolean
function view.is_wide(ctx)
  return (ctx.width or 0) >= WIDE and not ctx.config.screen_reader
end

---Whether the list of files stands in the place of the diff.
---@param ctx dtui.View
---@return boolean
function view.is_listing(ctx)
  return not view.is_wide(ctx) and ctx.state["changes.listing"] == true
end

---The parts that are not nil or false, with a space between them.
---@param ... dtui.Child
---@return dtui.Line
local function spaced(...)
  local line = {}
  for index = 1, select("#", ...) do
    local part = select(index, ...)
    if part then
      line[#line + 1] = #line > 0 and { " ", part } or part
    end
  end
  return line
end

---What kind of change a file has, and its size. A `brief` one has the size only if it has nothing else.
---@param file dtui.ChangedFile
---@param brief? boolean
---@return dtui.Line
local function summary(file, brief)
  local status = STATUSES[file.status]
  local counts = { added = file.added or 0, removed = file.removed or 0 }
  return spaced(
    status and { ui.t(status[1]), tone = status[2] },
    KINDS[file.kind] and kit.muted(ui.t(KINDS[file.kind])),
    not (brief and status) and counts.added + counts.removed > 0 and format.changes { counts }
  )
end

---@param file dtui.ChangedFile
---@param marks review.Marks
---@param name_first boolean Whether the room is too small for most whole paths.
---@return dtui.Line
local function row(file, marks, name_first)
  local folder, name = file.path:match "^(.*/)(.-)$"
  local is_seen, count = files.is_seen(marks.seen, file), #(marks.comments[files.absolute(file)] or {})
  name = { name or file.path, tone = is_seen and "muted" or nil }
  return {
    marks.chosen[files.absolute(file)] and ui.glyph("checked", "accent")
      or is_seen and kit.mark "done"
      or " ",
    " ",
    folder and (name_first and { name, " ", kit.muted(folder) } or { kit.muted(folder), name }) or name,
    aside = spaced(count > 0 and { ui.glyph "info", " ", count, tone = "accent" }, summary(file, name_first)),
  }
end

---The list is in every tree, with no room if need be, because its selection is the file that is shown.
---@param ctx dtui.View
---@param listing review.Listing
---@param middle integer The index of the file that is shown.
---@param marks review.Marks
---@return dtui.Node
local function list(ctx, listing, middle, marks)
  local wide = view.is_wide(ctx)
  local is_shown = wide or ctx.state["changes.listing"]
  return ui.list {
    id = "files",
    items = listing.items,
    size = wide and LIST_WIDTH or not is_shown and 0 or nil,
    grow = 1,
    row = function(item, index)
      return is_shown and math.abs(index - middle) <= NEAR and row(item.file, marks, wide) or item.key
    end,
  }
end

---@param comment review.Comment
---@return dtui.Line
local function note_text(comment)
  if comment.gone then
    local quote = format.clip(format.gist(comment.quote), 60)
    return { comment.text, "\n", { ui.t "Its code has changed: ", tone = "warning" }, kit.muted(quote) }
  end
  local is_range = comment.first and comment.last > comment.first
  return { is_range and kit.muted(("%d-%d  "):format(comment.first, comment.last)), comment.text }
end

---Why a file has no lines to show, if it has none.
---@param shown review.Shown
---@return dtui.Line?
local function instead_of_lines(shown)
  local file, diff = shown.file, shown.diff or {}
  if file.kind == "hidden" then
    return ui.t "Git ignores this file, or it may hold secrets, so its contents are not shown."
  elseif file.kind == "skipped" then
    return ui.t("This file is not in the checkpoints: %s", file.reason or "")
  elseif shown.problem then
    return { kit.mark "failed", " ", { shown.problem, tone = "error" } }
  elseif diff.binary and file.before and file.after then
    return ui.t(
      "A binary file, which went from %s to %s.",
      format.bytes(diff.old_size),
      format.bytes(diff.new_size)
    )
  elseif diff.binary then
    return ui.t("A binary file of %s.", format.bytes(file.after and diff.new_size or diff.old_size))
  end
end

---@param ctx dtui.View
---@param shown review.Shown
---@param marks review.Marks
---@return dtui.Node
local function body(ctx, shown, marks)
  local file, words = shown.file, instead_of_lines(shown)
  local own = marks.comments[files.absolute(file)]
  local column = ui.column {
    file.from and ui.box { kit.muted(ui.t("Renamed from %s", file.from)), indent = 2 } or false,
    file.old_mode and file.new_mode and ui.box {
      kit.muted(ui.t("The mode changed from %s to %s", file.old_mode, file.new_mode)),
      indent = 2,
    } or false,
    grow = 1,
  }
  if words then
    local box = ui.box { "", kit.muted(words), indent = 2, grow = 1 }
    for _, comment in ipairs(own or {}) do
      table.insert(box, { ui.glyph("quote", "accent"), " ", note_text(comment) })
    end
    column[3] = box
    return column
  end
  column[3] = ui.diff(shown.diff, {
    id = "diff",
    key = files.key(file),
    line = ctx.state["changes.at_end"] == file.path and math.maxinteger or nil,
    notes = kit.map(own, function(comment)
      return { key = comment.id, side = comment.side, line = comment.last or 1, text = note_text(comment) }
    end),
    grow = 1,
  })
  return column
end

---The file's place in the list, then its path and its summary.
---@param ctx dtui.View
---@param file dtui.ChangedFile
---@param marks review.Marks
---@param aside dtui.Child
---@return dtui.Node
local function heading(ctx, file, marks, aside)
  local listing = files.listing(ctx)
  local link = format.file(files.absolute(file), ctx).link
  local left = {
    {
      ("%d/%d"):format(listing.places[file.path] or 1, #listing.files),
      tone = "muted",
      click = "changes.list_files",
    },
    " ",
    { file.path, tone = "strong", link = link },
    "  ",
    spaced(
      summary(file),
      marks.chosen[files.absolute(file)] and { ui.t "to commit", tone = "accent" },
      files.is_seen(marks.seen, file) and { kit.mark "done", " ", kit.muted(ui.t "seen") }
    ),
  }
  return ui.row { ui.text { left, grow = 1 }, aside, gap = 2 }
end

---Every scope, or where there is little room the current one, to click on.
---@param current string
---@param all boolean
---@return dtui.Line
local function tabs(current, all)
  if not all then
    return { ui.t(assert(scopes.find(current)).title), tone = "accent", click = "changes.next_scope" }
  end
  return kit.map(scopes.ALL, function(scope, index)
    local tone = scope.name == current and "match" or "muted"
    return { index > 1 and "   ", { ui.t(scope.title), tone = tone, click = "changes.show_" .. scope.name } }
  end)
end

---@param listing review.Listing
---@param marks review.Marks
---@return dtui.Line
local function totals(listing, marks)
  local sum, seen = { added = listing.added, removed = listing.removed }, 0
  for _, file in ipairs(next(marks.seen) and listing.files or {}) do
    seen = seen + (files.is_seen(marks.seen, file) and 1 or 0)
  end
  return kit.join(
    kit.muted(format.plural(#listing.files, "%s file", "%s files")),
    sum.added + sum.removed > 0 and format.changes { sum },
    seen > 0 and kit.muted(ui.t("%s seen", seen))
  )
end

---As many hints as fit on one row, the most useful first.
---@param ctx dtui.View
---@param has_files boolean
---@return dtui.Line
local function hints(ctx, has_files)
  local count, wide = #comments.all(ctx), view.is_wide(ctx)
  local chosen = ctx.state["changes.chosen"] and { "changes.commit", ui.t "commit" }
  local send = count > 0
    and { "changes.send_comments", format.plural(count, "send %s comment", "send %s comments") }
  local wanted = { send, { "changes.next_scope", ui.t "scope" } }
  if has_files and view.is_listing(ctx) then
    wanted = {
      { "changes.enter", ui.t "diff" },
      chosen or false,
      { "changes.mark_seen", ui.t "seen" },
      { "changes.choose_for_commit", ui.t "choose" },
      { "changes.reject_file", ui.t "reject" },
      send,
    }
  elseif has_files then
    wanted = {
      { "changes.next_hunk", ui.t "next" },
      send,
      chosen or false,
      { "changes.comment", ui.t "comment" },
      not wide and { "changes.list_files", ui.t "files" },
      { "changes.mark_seen", ui.t "seen" },
      { "changes.reject_hunk", ui.t "reject" },
      { "changes.edit", ui.t "edit" },
      { "changes.select_lines", ui.t "select" },
      { "changes.choose_for_commit", ui.t "choose" },
      not chosen and { "changes.commit", ui.t "commit" },
      { "changes.next_scope", ui.t "scope" },
    }
  end
  local last = { { "changes.more", ui.t "more" }, { "panel.close", ui.t "close" } }
  local function cells(hint)
    -- A character of three bytes, as Chinese has, takes two cells.
    return #(ctx.keys[hint[1]] or "") + math.floor((#hint[2] + utf8.len(hint[2])) / 2) + 3
  end
  local fitting, room = {}, (ctx.width or 80) - cells(last[1]) - cells(last[2])
  for _, hint in ipairs(wanted) do
    room = room - (hint and cells(hint) or 0)
    fitting[#fitting + 1] = room >= 0 and hint or nil
  end
  return kit.hints(ctx, table.move(last, 1, 2, #fitting + 1, fitting))
end

---@param state table
---@param ctx dtui.View
---@return dtui.Node
function view.draw(state, ctx)
  local data, scope, wide = files.listing(ctx), scopes.current(ctx), view.is_wide(ctx)
  local all, shown = data.files, ctx.data.diff.value
  state.listing = data
  -- Without checkpoints the panel opens on HEAD, which may be no help either.
  local fallback = #all == 0 and scope == "head" and (ctx.checkpoints or {}).unavailable
  local warning = not data.error and data.value and data.value.note or fallback
  local note = warning and { kit.mark "warning", " ", kit.muted(warning) }
  if #all == 0 then
    local words = kit.obstacle(ctx, { name = "changes", data = data })
      or kit.muted(ui.t(assert(scopes.find(scope)).empty))
    return ui.column { tabs(scope, true), note, ui.box { "", words, indent = 2, grow = 1 }, hints(ctx, false) }
  end

  ---@type review.Marks
  local marks = { seen = files.seen(ctx), chosen = ctx.state["changes.chosen"] or {}, comments = {} }
  for _, comment in ipairs(ctx.data.comments.value or {}) do
    marks.comments[comment.path] = marks.comments[comment.path] or {}
    table.insert(marks.comments[comment.path], comment)
  end
  data.items = data.items
    or kit.map(all, function(file, index)
      return { key = file.path, file = file, index = index, all = all, edits = state.edits }
    end)
  local listed = list(ctx, data, shown and data.places[shown.file.path] or 1, marks)
  local lines = shown and body(ctx, shown, marks) or ui.column { grow = 1 }
  local title = heading(ctx, shown and shown.file or all[1], marks, not wide and tabs(scope, false))
  if not wide and not ctx.state["changes.listing"] then
    return ui.column { title, note, listed, lines, hints(ctx, true) }
  end
  local top = ui.row { ui.text { tabs(scope, true), grow = 1 }, totals(data, marks), gap = 2 }
  if not wide then
    lines.size = 0
    return ui.column { top, note, listed, lines, hints(ctx, true) }
  end
  local both =
    ui.row { listed, ui.column { ui.box { title, indent = 2 }, lines, grow = 1 }, gap = 1, grow = 1 }
  return ui.column { top, note, both, hints(ctx, true), gap = 1 }
end

return view
