-- Comments on code. They are kept on disk by folder until they go to the composer.
local files = require "panels.changes.files"
local format = require "kit.format"
local kit = require "kit"
local trim = require "kit.trim"
local ui = require "dtui.ui"

local comments = {}

---The most lines of code that a comment quotes.
local QUOTED = 30

---One on a whole file has only `id`, `path` and `text`.
---@class review.Comment
---@field id string
---@field path string It is absolute.
---@field text string
---@field side? "old"|"new"
---@field version? string The version of the file that `first` and `last` count in.
---@field first? integer
---@field last? integer
---@field quote? string
---@field gone? boolean Whether its code has changed since. Only a comment that was followed has it.

---@param ctx dtui.View
---@return review.Comment[]
function comments.all(ctx)
  return ctx.store["changes.comments " .. tostring(ctx.cwd)] or {}
end

---Stores `comment` in place of the one with this id. Without a `comment`, that one is deleted.
---@param ctx dtui.Context
---@param id string
---@param comment? review.Comment
local function put(ctx, id, comment)
  local all = kit.map(comments.all(ctx), function(stored)
    if stored.id ~= id then
      return stored
    end
    local replacement = comment
    comment = nil
    return replacement
  end)
  all[#all + 1] = comment
  ctx.store["changes.comments " .. ctx.cwd] = all[1] and all or nil
end

---Moves a comment to the place of its quote in the file on disk that is nearest to where it was.
---@param ctx dtui.Context
---@param comment review.Comment
local function search(ctx, comment)
  local text = "\n" .. (ctx.read(comment.path) or ""):gsub("\r\n", "\n") .. "\n"
  local best, line, from = nil, 1, 1
  while true do
    local at = text:find("\n" .. comment.quote .. "\n", from, true)
    if not at then
      break
    end
    line = line + select(2, text:sub(from + 1, at):gsub("\n", ""))
    if not best or math.abs(line - comment.first) < math.abs(best - comment.first) then
      best = line
    end
    from = text:find("\n", at + 1, true) --[[@as integer]]
    line = line + 1
  end
  if best then
    comment.first, comment.last = best, best + comment.last - comment.first
  end
  comment.gone = not best
end

---The comments, at the lines that their code has in `listed`. Those on other files have no version to follow to,
---so with `everywhere` their code is searched for.
---@param ctx dtui.Context
---@param listed dtui.ChangedFile[]
---@param everywhere? boolean
---@return review.Comment[]
local function follow(ctx, listed, everywhere)
  local by_path, moved, anchors = {}, {}, {}
  -- Copies, since the stored lines belong to the version that was commented on.
  local all = kit.map(comments.all(ctx), function(stored)
    local comment = {}
    for field, value in pairs(stored) do
      comment[field] = value
    end
    return comment
  end)
  for _, file in ipairs(listed) do
    by_path[files.absolute(file)] = file
    if file.from then
      local old_path = file.root .. "/" .. file.from
      by_path[old_path] = by_path[old_path] or file
    end
  end
  for _, comment in ipairs(all) do
    local file = by_path[comment.path]
    local to = file and file[comment.side == "old" and "before" or "after"]
    comment.path = file and files.absolute(file) or comment.path
    if comment.first and to and to ~= comment.version then
      table.insert(moved, comment)
      table.insert(
        anchors,
        { version = comment.version, first = comment.first, last = comment.last, to = to }
      )
    elseif comment.first and file then
      comment.gone = not to
    elseif comment.side == "new" and everywhere then
      search(ctx, comment)
    end
  end
  local places = #anchors > 0 and ctx.run("review.follow", { anchors = anchors }) or {}
  for index, comment in ipairs(moved) do
    local place = places[index]
    comment.gone = not place
    if place then
      comment.first, comment.last = place.first, place.last
    end
  end
  return all
end

---@type dtui.Loader
function comments.load(ctx)
  return #comments.all(ctx) > 0 and follow(ctx, files.listing(ctx).files) or {}
end

---`src/retry.rs:12-14`.
---@param ctx dtui.View
---@param comment review.Comment
---@return string
local function place(ctx, comment)
  local path = format.file(comment.path, ctx)[1] --[[@as string]]
  if not comment.first then
    return path
  end
  return ("%s:%d%s"):format(path, comment.first, comment.last > comment.first and "-" .. comment.last or "")
end

---Asks for the text of a comment, and stores it. An empty one is deleted.
---@param ctx dtui.Context
---@param comment review.Comment
---@param shown? review.Comment The same comment, at the lines that its code has now.
local function write(ctx, comment, shown)
  local text = ctx.prompt {
    title = ui.t("Comment on %s", place(ctx, shown or comment)),
    text = comment.quote and kit.muted(format.clip(format.gist(comment.quote), 110)),
    value = comment.text,
    placeholder = ui.t "What should change?",
  }
  if text then
    comment.text = trim(text) or ""
    put(ctx, comment.id, comment.text ~= "" and comment or nil)
  end
end

---@param list? review.Comment[]
---@param id? string
---@return review.Comment?
local function find(list, id)
  return kit.filter(list, function(comment)
    return comment.id == id
  end)[1]
end

---The comment under the cursor's line, or on a file that has no lines to show.
---@param ctx dtui.Context
---@param file dtui.ChangedFile
---@param cursor? dtui.Cursor
---@return review.Comment?
local function under_cursor(ctx, file, cursor)
  if cursor then
    return find(comments.all(ctx), cursor.notes[1])
  end
  return kit.filter(comments.all(ctx), function(comment)
    return comment.path == files.absolute(file)
  end)[1]
end

---Comments on the cursor's line or range, or edits the comment that is there.
---@param ctx dtui.Context
function comments.add(ctx)
  local file, cursor = files.current(ctx)
  if not file then
    return
  end
  local existing = not (cursor and cursor.selecting) and under_cursor(ctx, file, cursor)
  if existing then
    return write(ctx, existing, find(ctx.data.comments.value, existing.id))
  end
  ---@type review.Comment
  local comment =
    { id = ("%d.%d"):format(ctx.now, #comments.all(ctx)), path = files.absolute(file), text = "" }
  if cursor then
    local quote = {}
    for line in (cursor.text .. "\n"):gmatch "(.-)\n" do
      quote[#quote + 1] = line
      if #quote == QUOTED then
        break
      end
    end
    comment.side, comment.version = cursor.side, cursor.side == "old" and file.before or file.after
    comment.first, comment.last, comment.quote = cursor.first, cursor.last, table.concat(quote, "\n")
  end
  write(ctx, comment)
  ctx.run("panel.deselect", { name = "changes" })
end

---Deletes the comment under the cursor, after asking.
---@param ctx dtui.Context
---@return nil, string?
function comments.delete(ctx)
  local file, cursor = files.current(ctx)
  local comment = file and under_cursor(ctx, file, cursor)
  if not comment then
    return nil, ui.t "There is no comment on this line."
  elseif ctx.confirm { title = ui.t "Delete this comment?", text = comment.text } then
    put(ctx, comment.id, nil)
  end
end

---Lists every comment, those on files outside this scope too, and edits the one that is chosen.
---@param ctx dtui.Context
function comments.list(ctx)
  local items = kit.map(follow(ctx, files.listing(ctx).files, true), function(comment)
    return { label = place(ctx, comment), detail = format.gist(comment.text), comment = comment }
  end)
  local text = #items > 0 and kit.muted(ui.t "To delete a comment, empty it.")
  local choice = ctx.pick { title = ui.t "Comments", text = text or nil, items = items }
  local stored = choice and find(comments.all(ctx), choice.comment.id)
  if stored then
    write(ctx, stored, choice.comment)
  end
end

---@param ctx dtui.View
---@param comment review.Comment
---@return string
local function passage(ctx, comment)
  local heading = place(ctx, comment)
  if comment.side == "old" then
    heading = ui.t("%s (removed lines, numbered as before the change)", heading)
  elseif comment.gone then
    heading = ui.t("%s (this code has changed since)", heading)
  end
  if not comment.quote then
    return heading .. "\n" .. comment.text
  end
  local fence = "```"
  while comment.quote:find(fence, 1, true) do
    fence = fence .. "`"
  end
  local rest = comment.last - comment.first >= QUOTED and "\n…" or ""
  return table.concat({ heading, fence, comment.quote .. rest, fence, comment.text }, "\n")
end

---Moves every comment to the composer as one message, after any draft.
---@param ctx dtui.Context
---@return nil, string?
function comments.send(ctx)
  local all = follow(ctx, files.listing(ctx).files, true)
  if #all == 0 then
    return nil, ui.t "There are no comments to send."
  end
  table.sort(all, function(one, other)
    if one.path ~= other.path then
      return one.path < other.path
    end
    return (one.first or 0) < (other.first or 0)
  end)
  local parts = { ui.t "Please address these review comments." }
  for _, comment in ipairs(all) do
    table.insert(parts, passage(ctx, comment))
  end
  local draft = ctx.composer.text()
  local _, problem =
    ctx.run("composer.set", { text = (draft ~= "" and draft .. "\n\n" or "") .. table.concat(parts, "\n\n") })
  if problem then
    return nil, problem
  end
  ctx.store["changes.comments " .. ctx.cwd] = nil
  ctx.close()
end

return comments
