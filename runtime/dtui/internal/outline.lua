-- Runs in build/lua.rs. It loads the default document and writes it out again as one chunk of plain data, in
-- which each function is a stub that requires its module when first called. So dtui starts knowing every
-- panel, key and command, and has loaded only the code that is on screen.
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

local function sorted_keys(value)
  local keys = {}
  for key in pairs(value) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

---Notes how to reach each function under `value`. The innermost module ends first, and so comes first.
local function survey(value, route, seen)
  if type(value) == "function" then
    homes[value] = homes[value] or route
  elseif type(value) == "table" and not seen[value] then
    seen[value] = true
    for _, key in ipairs(sorted_keys(value)) do
      survey(value[key], ("%s, %q"):format(route, key), seen)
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
    loaded[name], names[#names + 1] = value, ("%q"):format(name)
    if type(value) == "table" then
      files[value] = files[value] or file
    end
    survey(value, ("%q"):format(name), {})
  end
  return loaded[name]
end
rawset(_G, "require", require)

local function write(value)
  if type(value) == "function" then
    return ("stub(%s)"):format(homes[value])
  elseif required[value] then
    return ("(require %q)"):format(required[value])
  elseif type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local fields = {}
  for index, key in ipairs(sorted_keys(value)) do
    fields[index] = ("[%q] = %s"):format(key, write(value[key]))
  end
  local text = "{" .. table.concat(fields, ", ") .. "}"
  return files[value] and ("from(%q, %s)"):format(files[value], text) or text
end

local document = write(require "init")
return ([[
local require, files = ..., {}
local function from(file, value)
  files[value] = file
  return value
end
local function stub(module, ...)
  local route, found = { ... }, nil
  return function(...)
    if not found then
      local value = require(module)
      for _, key in ipairs(route) do
        value = value[key]
      end
      found = value
    end
    return found(...)
  end
end
return %s, files, { %s }
]]):format(document, table.concat(names, ", "))
