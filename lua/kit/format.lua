-- Numbers, times and paths, the way the stock views write them.
local ui = require "dtui.ui"

local format = {}

---`1234` as `1.2k`.
---@param number number
---@return string
function format.count(number)
  if number < 1000 then
    return ("%d"):format(number)
  end
  local scaled, unit = number / 1000, "k"
  if scaled >= 999.5 then
    scaled, unit = scaled / 1000, "M"
  end
  return (scaled < 10 and "%.1f" or "%.0f"):format(scaled):gsub("%.0$", "") .. unit
end

---@param bytes integer
---@return string
function format.bytes(bytes)
  if bytes < 1024 * 1024 then
    return bytes < 1024 and bytes .. " B" or ("%.0f KiB"):format(bytes / 1024)
  end
  return ("%.1f"):format(bytes / 1024 / 1024):gsub("%.0$", "") .. " MiB"
end

---Translates `one` or `many`, whichever fits `count`, and puts the count in it.
---@param count integer
---@param one string
---@param many string
---@return string
function format.plural(count, one, many)
  return ui.t(count == 1 and one or many, count)
end

---`75000` as `1m 15s`.
---@param milliseconds number
---@return string
function format.duration(milliseconds)
  local seconds = math.max(math.floor(milliseconds / 1000 + 0.5), 1)
  if seconds < 60 then
    return ui.t("%ss", seconds)
  elseif seconds < 3600 then
    return ui.t("%sm %ss", math.floor(seconds / 60), seconds % 60)
  end
  return ui.t("%sh %sm", math.floor(seconds / 3600), math.floor(seconds % 3600 / 60))
end

---@param time integer Milliseconds since the Unix epoch, as `now` is.
---@param now integer
---@return string
function format.ago(time, now)
  local minutes = math.floor((now - time) / 60000)
  if minutes < 1 then
    return ui.t "just now"
  elseif minutes < 60 then
    return ui.t("%s min ago", minutes)
  elseif minutes < 48 * 60 then
    return ui.t("%s h ago", math.floor(minutes / 60))
  end
  return ui.t("%s days ago", math.floor(minutes / 1440))
end

---@param path string
---@param folder? string
---@return string? rest What follows `folder`, from the slash on, if `path` is in it.
local function under(path, folder)
  if folder and #folder > 1 and (path == folder or path:sub(1, #folder + 1) == folder .. "/") then
    return path:sub(#folder + 1)
  end
end

---A path that starts at a Windows drive or share, with slashes. Any other stays as it is.
---@param path string
---@return string
local function slashed(path)
  return (path:find "^%a:[/\\]" or path:find "^\\\\") and (path:gsub("\\", "/")) or path
end

---A folder, with `~` for the home folder.
---@param path string
---@param home? string
---@return string
function format.folder(path, home)
  path = slashed(path)
  local rest = under(path, home and slashed(home))
  return rest and "~" .. rest or path
end

---A file's path, from the workspace if it is in there, as a link to the file.
---@param path string
---@param ctx dtui.View
---@return dtui.Line
function format.file(path, ctx)
  local absolute = slashed(path)
  if not (absolute:find "^/" or absolute:find "^%a:/") then
    absolute = slashed(("%s/%s"):format(ctx.cwd, path))
  end
  local inside = under(absolute, ctx.cwd and slashed(ctx.cwd))
  local escaped = absolute:gsub("[%%?#]", function(reserved)
    return ("%%%02X"):format(reserved:byte())
  end)
  local link = "file:///" .. escaped:match "^/?(.*)"
  return { inside and inside:sub(2) or format.folder(absolute, ctx.home), link = link }
end

---The start of a text that may be huge, on one line.
---@param text dtui.Text|string
---@return string
function format.gist(text)
  local start = text --[[@as string]]
  if type(text) ~= "string" then
    start = text:head(3, 4096)
  end
  local cut = #start > 400 and utf8.offset(start, 0, 400)
  return (start:sub(1, cut and cut - 1 or -1):gsub("%s+", " "):gsub("^ ", ""):gsub(" $", ""))
end

---At most `length` characters of `text`, with an ellipsis if it has more.
---@param text string
---@param length integer
---@return dtui.Line
function format.clip(text, length)
  if (utf8.len(text) or 0) <= length then
    return text
  end
  return { text:sub(1, utf8.offset(text, length) - 1), ui.glyph "ellipsis" }
end

---The lines that `diffs` add and remove: `+3 -1`.
---@param diffs (dtui.Diff|dtui.ChangedLines|dtui.TurnChanges)[]
---@return dtui.Line
function format.changes(diffs)
  local added, removed = 0, 0
  for _, diff in ipairs(diffs) do
    added, removed = added + diff.added, removed + diff.removed
  end
  return {
    added > 0 and { "+" .. added, tone = "diff.added.sign" },
    added > 0 and removed > 0 and " ",
    removed > 0 and { "-" .. removed, tone = "diff.removed.sign" },
  }
end

return format
