-- Trims a new Lua state to what a config or a plugin may use, and closes the ways around the time limit.
---@type { overrun: (fun(): string?), log: fun(text: string), confined: boolean }
local host = ...
local G = _G --[[@as table]]
local pcall, xpcall, setmetatable, rawget, error, type = pcall, xpcall, setmetatable, rawget, error, type

-- Running out of time is an error like any other, so whatever catches errors must pass that one on.
local function rethrow(ok, ...)
  if not ok and host.overrun() then
    error(host.overrun(), 0)
  end
  return ok, ...
end

function G.pcall(...)
  return rethrow(pcall(...))
end

function G.xpcall(body, handler, ...)
  return rethrow(xpcall(body, function(problem)
    -- Lua would run the handler inside the hook that keeps time, where nothing can stop it.
    return host.overrun() or handler(problem)
  end, ...))
end

function G.setmetatable(object, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
    error("__gc is not allowed: a finalizer cannot be interrupted", 2)
  end
  return setmetatable(object, metatable)
end

function G.print(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  host.log(table.concat(words, " "))
end

G.warn = G.print

if host.confined then
  G.load, G.loadfile, G.dofile, G.collectgarbage, G.coroutine = nil, nil, nil, nil, nil
  return
end

-- Malformed bytecode can crash the process.
local load = load
function G.load(chunk, name, _, ...)
  return load(chunk, name, "t", ...)
end

function G.dofile()
  error("use require, so that dtui can watch the file", 2)
end
G.loadfile = G.dofile

-- The terminal is dtui's: neither Lua nor a program that it starts may read from it or write to it.
local io, execute, getenv = io, os.execute, os.getenv
G.os.exit, G.os.setlocale = nil, nil
G.io = { open = io.open, tmpfile = io.tmpfile, type = io.type }

function G.io.lines(path, ...)
  return io.lines(assert(path, "io.lines needs a path"), ...)
end

function G.io.close(file)
  return file:close()
end

---A shell line whose standard streams lead nowhere, but for the one that is `piped`.
---@param command string
---@param piped? "input"|"output"
---@return string
local function silenced(command, piped)
  local is_windows = getenv "OS" == "Windows_NT"
  local null = is_windows and "NUL" or "/dev/null"
  local streams = (piped == "input" and "" or " <" .. null) .. (piped == "output" and "" or " >" .. null)
  streams = streams .. " 2>" .. null
  return is_windows and "(" .. command .. ")" .. streams or "exec" .. streams .. "; " .. command
end

function G.io.popen(command, mode)
  return io.popen(silenced(command, mode == "w" and "input" or "output"), mode)
end

function G.os.execute(command)
  return execute(silenced(command or ""))
end
