-- The changed files: loading them and their diffs, and which of them the user has seen.
local scopes = require "panels.changes.scopes"

local files = {}

---Past this many, the marks of files that are no longer listed are dropped.
local MOST_SEEN = 5000

---What the loader `diff` gives: a file, and its diff or why it has none.
---@class review.Shown
---@field file dtui.ChangedFile
---@field diff? table
---@field problem? string

---@param file dtui.ChangedFile
---@return string
function files.absolute(file)
  return file.root .. "/" .. file.path
end

---Differs for any two diffs.
---@param file dtui.ChangedFile
---@return string
function files.key(file)
  return ("%s %s %s"):format(file.before, file.after, file.path)
end

---Whether a file's contents may be read.
---@param file dtui.ChangedFile
---@return boolean
function files.is_readable(file)
  return file.kind ~= "hidden" and file.kind ~= "skipped"
end

---The result of the loader `files`, with what is worked out from it.
---@class review.Listing: dtui.Loaded
---@field files dtui.ChangedFile[]
---@field places table<string, integer> Each file's index, by its path.
---@field added integer
---@field removed integer
---@field items? table[] The view's list.

---Each read of `ctx.data.files` copies every file into Lua, which is too slow to do for every key. So a listing is
---kept under a stamp that changes when it does, for as long as a view holds on to it.
---@type table<string, review.Listing>
local listings = setmetatable({}, { __mode = "v" })
local stamps = 0

---@param ctx dtui.View
---@return review.Listing
local function read_listing(ctx)
  local data = ctx.data.files
  local all = not data.error and data.value and data.value.files or {}
  local places, added, removed = {}, 0, 0
  for index, file in ipairs(all) do
    places[file.path] = index
    added, removed = added + (file.added or 0), removed + (file.removed or 0)
  end
  return {
    value = data.value,
    loading = data.loading,
    error = data.error,
    files = all,
    places = places,
    added = added,
    removed = removed,
  }
end

---@type dtui.Loader
function files.load_stamp(ctx)
  stamps = stamps + 1
  -- The count starts again with a reload, while the last stamp still stands.
  local stamp = ("%d %d"):format(ctx.now, stamps)
  listings[stamp] = read_listing(ctx)
  return stamp
end

---@param ctx dtui.View
---@return review.Listing
function files.listing(ctx)
  local stamp = ctx.data.stamp.value
  local listing = listings[stamp] or read_listing(ctx)
  if stamp then
    listings[stamp] = listing
  end
  return listing
end

---The names that are known already come first, since the details walk the workspace and read every changed file.
---@type dtui.Loader
function files.load(ctx)
  local scope, _ = scopes.current(ctx), ctx.checkpoints
  local previous = ctx.data.files.value
  if not previous or previous.scope ~= scope then
    local names, problem = ctx.run("review.files", { scope = scope, quick = true })
    if not names then
      return nil, problem
    end
    if #names.files > 0 then
      names.scope = scope
      ctx.partial(names)
      -- Requests are answered in order, and the first diff should not wait for the counts.
      ctx.sleep(0.1)
    end
  end
  local details, problem = ctx.run("review.files", { scope = scope, details = true })
  if details then
    details.scope = scope
  end
  return details, problem
end

---The selected file's diff.
---@type dtui.Loader
function files.load_diff(ctx)
  local listing, selection = files.listing(ctx), ctx.selection
  local file = listing.files[selection and listing.places[selection.key] or 1]
  if not file or not files.is_readable(file) then
    return file and { file = file }
  end
  local diff, problem = ctx.run("review.diff", { file = file })
  return { file = file, diff = diff, problem = problem }
end

---The selected file and the cursor in it. It is nil while the screen still shows another diff, so that a key
---typed ahead cannot act on lines that the user has not seen.
---@param ctx dtui.Context
---@return dtui.ChangedFile?, dtui.Cursor?
function files.current(ctx)
  local shown, cursor = ctx.data.diff.value, ctx.cursor
  local key = ctx.selection and files.key(ctx.selection.file)
  if shown and files.key(shown.file) == key and (not cursor or cursor.key == key) then
    return shown.file, cursor
  end
end

---The version in which each file was seen, by its absolute path.
---@param ctx dtui.View
---@return table<string, string>
function files.seen(ctx)
  return ctx.store["changes.seen " .. tostring(ctx.cwd)] or {}
end

---@param seen table<string, string>
---@param file dtui.ChangedFile
---@return boolean
function files.is_seen(seen, file)
  return seen[files.absolute(file)] == (file.after or file.status)
end

---Marks a file as seen, or takes the mark off. Gives whether it is marked now.
---@param ctx dtui.Context
---@param file dtui.ChangedFile
---@return boolean
function files.toggle_seen(ctx, file)
  local seen, count = files.seen(ctx), 0
  local is_seen = not files.is_seen(seen, file)
  for _ in pairs(seen) do
    count = count + 1
  end
  if count > MOST_SEEN then
    local kept = {}
    for _, listed in ipairs(files.listing(ctx).files) do
      kept[files.absolute(listed)] = seen[files.absolute(listed)]
    end
    seen = kept
  end
  seen[files.absolute(file)] = is_seen and (file.after or file.status) or nil
  ctx.store["changes.seen " .. ctx.cwd] = next(seen) and seen or nil
  return is_seen
end

return files
