-- Loads the default document and writes it out as a Rust expression for src/script/vm/outline.rs, in which each
-- function is the module and the keys that lead to it. So dtui starts knowing every panel, key and command, and
-- has loaded only the code that is on screen.
---@type fun(name: string): (string, function)
local find = ...

local names, loaded, files, homes = {}, {}, {}, {}

-- A module that reads the environment is not written out: the outline requires it. Its table must go
-- into the document whole.
local running, environmental, required = nil, {}, {}
rawset(_G, "os", {
  getenv = function()
    environmental[assert(running)] = true
  end,
})

---A Rust string literal.
---@param text string
---@return string
local function quote(text)
  local escaped = text:gsub('[%c"\\]', function(character)
    return ("\\x%02x"):format(character:byte())
  end)
  return '"' .. escaped .. '"'
end

---The named keys of a table.
---@param value table
---@return string[]
local function sorted_keys(value)
  local keys = {}
  for key in pairs(value) do
    if type(key) == "string" then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys)
  return keys
end

---Notes how to reach each function under `value`. The innermost module ends first, and so comes first.
local function survey(value, route, seen)
  if type(value) == "function" then
    homes[value] = homes[value] or route
  elseif type(value) == "table" and not seen[value] then
    seen[value] = true
    for _, key in ipairs(sorted_keys(value)) do
      survey(value[key], route .. "\n" .. key, seen)
    end
  end
end

local function require(name)
  if loaded[name] == nil then
    local file, chunk = find(name)
    local outer = running
    running = name
    local value = chunk()
    running, required[value] = outer, environmental[name] and name
    loaded[name], names[#names + 1] = value, quote(name)
    if type(value) == "table" then
      files[value] = files[value] or file
    end
    survey(value, name, {})
  end
  return loaded[name]
end
rawset(_G, "require", require)

---@param value any
---@return string
local function write(value)
  if type(value) == "function" then
    return ("Node::Function(%s)"):format(quote(assert(homes[value], "a function needs a named key")))
  elseif required[value] then
    return ("Node::Module(%s)"):format(quote(required[value]))
  elseif type(value) == "string" then
    return ("Node::Text(%s)"):format(quote(value))
  elseif type(value) == "boolean" then
    return ("Node::Bool(%s)"):format(value)
  elseif type(value) == "number" then
    local whole = math.tointeger(value)
    return whole and ("Node::Integer(%d)"):format(whole) or ("Node::Number(%.17e)"):format(value)
  end
  local items, fields = {}, {}
  for index, item in ipairs(value) do
    items[index] = write(item)
  end
  for index, key in ipairs(sorted_keys(value)) do
    fields[index] = ("(%s, %s)"):format(quote(key), write(value[key]))
  end
  local text = ("Node::Table(&[%s], &[%s])"):format(table.concat(items, ", "), table.concat(fields, ", "))
  return files[value] and ("Node::File(%s, &%s)"):format(quote(files[value]), text) or text
end

local document = write(require "init")
return ("Outline { document: %s, modules: &[%s] }"):format(document, table.concat(names, ", "))
