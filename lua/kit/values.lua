-- JSON in words, for a tool of which nothing else is known.
local format = require "kit.format"
local kit = require "kit"
local step = require "kit.step"
local ui = require "dtui.ui"

---A longer text is not decoded for one row.
local LONGEST = 64 * 1024
local MOST_VALUES = 8
local UUID = "%x%x%x%x%x%x%x%x%-%x%x%x%x%-%x%x%x%x%-%x%x%x%x%-%x+"

---@param value any
---@return string? words Nil for an id, and for what is empty or nested.
local function plain(value)
  if type(value) == "boolean" then
    return value and ui.t "yes" or ui.t "no"
  elseif type(value) == "number" then
    return tostring(value)
  elseif type(value) == "string" then
    return value ~= "" and not value:find(UUID) and format.gist(value) or nil
  elseif type(value) == "table" and #value > 0 then
    local is_short = #value <= MOST_VALUES and type(value[1]) ~= "table"
    return is_short and table.concat(kit.map(value, plain), ", ")
      or format.plural(#value, "%s item", "%s items")
  end
end

---@param object table
---@param skipped? string
---@param parts dtui.Line[]
local function collect(object, skipped, parts)
  local keys = {}
  for key in pairs(object) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  for _, key in ipairs(keys) do
    local value = object[key]
    if #parts == MOST_VALUES then
      return
    elseif type(value) == "table" and #value == 0 then
      collect(value, skipped, parts)
    elseif value ~= skipped then
      local words = plain(value)
      parts[#parts + 1] = words and { step.words(key), ": ", words }
    end
  end
end

---One line for `text`, if it is a JSON object or array. A value that equals `skipped` is left out.
---@param text dtui.Text
---@param skipped? string
---@return dtui.Line?
return function(text, skipped)
  if #text > LONGEST then
    return text:head(2, 100):find '^%s*[%[{]%s*[%[{"]' and { format.bytes(#text) } or nil
  end
  local value = text:json()
  if type(value) ~= "table" then
    return nil
  elseif #value > 0 then
    return { plain(value) }
  end
  local parts = {}
  collect(value, skipped, parts)
  return kit.join(table.unpack(parts))
end
