-- Builds `ctx`. Reading goes straight to Rust, which notes what was read. An effect yields to Rust,
-- which checks it against the caller's grants, so nothing here is trusted.
local host, yield, ui = ...

local function effect(request)
  if not host.may_act() then
    error("only commands and loaders can do this: a view just reads ctx", 0)
  end
  return yield(request)
end

local function run(command, args)
  return effect { effect = "run", command = command, args = args }
end

local function copy(source)
  local result = {}
  for key, value in pairs(source or {}) do
    result[key] = value
  end
  return result
end

local function titled(spec)
  return type(spec) == "table" and copy(spec) or { title = spec }
end

local function ask(panel, props)
  return (run("panel.open", { name = panel, props = props, wait = true }))
end

local function memory(kind)
  return setmetatable({}, {
    __index = function(_, key)
      return host.get(kind, key)
    end,
    __newindex = function(_, key, value)
      host.set(kind, key, value)
    end,
  })
end

local api = { run = run, state = memory "state", store = memory "store", data = memory "data", composer = {} }

function api.request(method, params)
  local args = copy(params)
  args.method = method
  local reply, problem = run("agent.request", args)
  if reply == nil and not problem then
    return true
  end
  return reply, problem
end

function api.send(text)
  return run("turn.send", { text = text })
end

function api.post(spec)
  return run("transcript.post", titled(spec))
end

function api.notify(text, level)
  run("notify", { text = tostring(text), level = level or "info" })
end

function api.composer.text()
  return run "composer.text"
end

function api.composer.insert(text)
  return run("composer.insert", { text = text })
end

function api.composer.set(text)
  return run("composer.set", { text = text })
end

function api.open(panel, props)
  return run("panel.open", { name = panel, props = props })
end

function api.close(result)
  return run("panel.close", { name = host.view_name(), result = result })
end

function api.refresh(name)
  return run("panel.refresh", { name = name or host.view_name() })
end

function api.partial(value)
  host.partial(value)
end

function api.pick(spec)
  local props = { items = spec.items or table.move(spec, 1, #spec, 1, {}) }
  for key, value in pairs(spec) do
    if type(key) == "string" then
      props[key] = value
    end
  end
  return ask("picker", props)
end

function api.prompt(spec)
  return ask("prompt", titled(spec))
end

function api.confirm(spec)
  local props = titled(spec)
  -- No comes first, so that an Enter typed ahead changes nothing.
  props.items = { { label = ui.t "No" }, { label = ui.t "Yes", yes = true } }
  local choice = ask("picker", props)
  return choice ~= nil and choice.yes == true
end

-- `table.pack` adds the field `n`.
local EXEC_OPTIONS = { stdin = true, cwd = true, timeout = true, env = true, n = true }

function api.exec(spec)
  for key in pairs(spec) do
    if type(key) == "string" and not EXEC_OPTIONS[key] then
      error(("ctx.exec has no option %q; it takes stdin, cwd, env and timeout"):format(key), 2)
    end
  end
  local argv = {}
  for index, word in ipairs(spec) do
    argv[index] = tostring(word)
  end
  local result, problem = effect {
    effect = "exec",
    argv = argv,
    stdin = spec.stdin,
    cwd = spec.cwd,
    timeout = spec.timeout,
    env = spec.env,
  }
  return result or { code = -1, stdout = "", stderr = problem }
end

function api.read(path)
  return effect { effect = "read", path = path }
end

function api.sleep(seconds)
  effect { effect = "sleep", seconds = seconds }
end

function api.every(seconds, command)
  return effect { effect = "every", seconds = seconds or nil, command = command }
end

return setmetatable({}, {
  __index = function(_, name)
    return api[name] or host.read(name)
  end,
  __newindex = function(_, name)
    error(("ctx.%s cannot be set; keep data in ctx.state"):format(name), 2)
  end,
})
