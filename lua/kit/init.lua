-- What the stock panels share: a filtered list with details beside it, key hints, and the words for
-- empty, loading, failed and unavailable.
local trim = require "kit.trim"
local ui = require "dtui.ui"

local kit = {}

---From this many columns on, details go beside their list.
local WIDE = 110

---@type table<string, [string, string]>
local MARKS = {
  done = { "done", "success" },
  failed = { "failed", "error" },
  warning = { "warning", "warning" },
  pending = { "pending", "muted" },
  current = { "current", "accent" },
}

---A status as a glyph, which reads without its colour.
---@param status "running"|"done"|"failed"|"warning"|"pending"|"current"
---@return dtui.Line
function kit.mark(status)
  return status == "running" and ui.spinner "accent" or ui.glyph(MARKS[status][1], MARKS[status][2])
end

---@param line dtui.Child
---@return dtui.Line
function kit.muted(line)
  return { line, tone = "muted" }
end

---The lines that are not nil or false, with a separator between them.
---@param ... dtui.Child
---@return dtui.Line
function kit.join(...)
  local line = {}
  for index = 1, select("#", ...) do
    local part = select(index, ...)
    if part then
      line[#line + 1] = #line > 0 and { " ", ui.glyph("separator", "muted"), " ", part } or part
    end
  end
  return line
end

---@generic T, U
---@param items? T[]
---@param convert fun(item: T, index: integer): U? What it gives nothing for is left out.
---@return U[]
function kit.map(items, convert)
  local result = {}
  for index, item in ipairs(items or {}) do
    result[#result + 1] = convert(item, index) or nil
  end
  return result
end

---@generic T
---@param items? T[]
---@param test fun(item: T): any
---@return T[]
function kit.filter(items, test)
  return kit.map(items, function(item)
    return test(item) and item
  end)
end

---What follows a slash command, or nil if nothing does.
---@param ctx dtui.Context
---@return string?
function kit.argument(ctx)
  return trim(ctx.args.text)
end

---What a slash command returns when it fails: the reason, with its line back in the composer to try again.
---@param ctx dtui.Context
---@param slash string
---@param reason string
---@return nil, string
function kit.refuse(ctx, slash, reason)
  if ctx.composer.text() == "" then
    ctx.composer.set(("/%s %s"):format(slash, ctx.args.text))
  end
  return nil, reason
end

---Whether the agent answers `method`. Until it has said what it answers, it may.
---@param ctx dtui.View
---@param method dtui.Method
---@return boolean
function kit.offers(ctx, method)
  for _, offered in ipairs(ctx.capabilities or { method }) do
    if offered == method then
      return true
    end
  end
  return false
end

---A loader that asks the agent, if it answers `method`.
---@param method dtui.Method
---@return dtui.Loader
function kit.request(method)
  return function(ctx)
    if kit.offers(ctx, method) and (ctx.agent_status or {}).state ~= "needs_install" then
      return ctx.request(method)
    end
  end
end

---The keys of some commands, from the live keymap. Each hint is a command and what to call it.
---@param ctx dtui.View
---@param hints ([string, string]|false)[]
---@return dtui.Line
function kit.hints(ctx, hints)
  local line, keys = {}, ctx.keys or {}
  for _, hint in ipairs(hints) do
    local key = hint and keys[hint[1]]
    if hint and key then
      -- No-break spaces keep a key and its name on one row.
      local name = (" " .. hint[2]):gsub(" ", "\u{a0}")
      line[#line + 1] = { #line > 0 and "  ", { { key, tone = "key" }, kit.muted(name), click = hint[1] } }
    end
  end
  return line
end

---@class kit.Source
---@field name string The panel's name.
---@field needs? dtui.Method The request without which this agent has nothing for the panel.
---@field data? dtui.Loaded

---Why a panel has nothing to show, if the reason is not simply that there is nothing.
---@param ctx dtui.View
---@param source kit.Source
---@return dtui.Line?
function kit.obstacle(ctx, source)
  local state, data = (ctx.agent_status or {}).state, source.data or {}
  if source.needs and (state == "failed" or state == "needs_install" or state == "installing") then
    return { kit.mark "warning", " ", ui.t "The agent is not running. /setup says why." }
  elseif source.needs and not kit.offers(ctx, source.needs) then
    return ui.t("%s does not offer this. /agent starts another agent.", ctx.agent.title)
  elseif data.loading and (data.value == nil or data.error) then
    return { kit.mark "running", " ", ui.t "Loading…" }
  elseif data.error then
    local retry = kit.hints(ctx, { { source.name .. ".refresh", ui.t "try again" } })
    return { kit.mark "failed", " ", { data.error, tone = "error" }, "\n", retry }
  end
end

---A row that names the rows under it.
---@param text dtui.Line
---@return table
function kit.heading(text)
  return { heading = text }
end

---@class kit.Browser: kit.Source
---@field items? any[] They may include `kit.heading`s.
---@field row fun(item: any, index: integer): dtui.Line
---@field empty dtui.Line What to say, and to do, when there are no items.
---@field selected? string
---@field placeholder? string|false With false, there is no filter.
---@field note? dtui.Child Shown above the list.
---@field footnote? dtui.Child Shown under it.
---@field detail? fun(item: any): dtui.Child About the selected item.
---@field detail_rows? integer Keeps the details to this many rows, under the list.
---@field hints? ([string, string]|false)[]

---A list that filters as you type.
---@param ctx dtui.View
---@param spec kit.Browser
---@return dtui.Node
function kit.browser(ctx, spec)
  local obstacle = kit.obstacle(ctx, spec)
  local items = not obstacle and spec.items or {}
  local body = ui.list {
    id = "items",
    items = items,
    filter = "filter",
    selected = spec.selected,
    empty = obstacle or spec.empty,
    grow = 2,
    row = function(item, index)
      if type(item) == "table" and item.heading then
        return { item.heading, disabled = true, search = "", key = "heading " .. index }
      end
      return spec.row(item, index)
    end,
  }
  local hints = #items > 0 and spec.hints or {}
  if spec.detail and #items > 0 then
    local about = ctx.selection ~= nil and spec.detail(ctx.selection)
    local detail = ui.box { about, indent = 2, grow = 3, size = spec.detail_rows }
    if (ctx.width or 0) >= WIDE and not spec.detail_rows then
      body = ui.row { body, detail, grow = 1 }
    else
      -- A short list keeps to its own height, and leaves the rest to the details.
      body.grow = (spec.detail_rows or #items > 6) and body.grow or nil
      body = ui.column { body, detail, gap = 1, grow = 1 }
    end
  end
  hints[#hints + 1] = { "panel.close", ui.t "close" }
  return ui.column {
    spec.placeholder ~= false and ctx.front_end == "screen" and ui.input {
      id = "filter",
      prompt = { ui.glyph "search", " " },
      placeholder = spec.placeholder or ui.t "Type to filter",
    },
    not obstacle and spec.note and ui.box { spec.note, indent = 2 },
    body,
    not obstacle and spec.footnote and ui.box { spec.footnote, indent = 2 },
    ui.box { kit.hints(ctx, hints), indent = 2 },
    gap = 1,
  }
end

---Prompts for a text and acts on it. After a failure it asks again, with the reason and the same text.
---@param ctx dtui.Context
---@param prompt table What `ctx.prompt` takes.
---@param act fun(text: string): any, string?
---@return any result What `act` gave, or nil if the user gave up.
function kit.attempt(ctx, prompt, act)
  while true do
    local text = trim(ctx.prompt(prompt))
    if not text then
      return nil
    end
    local result, problem = act(text)
    if not problem then
      return result or true
    end
    prompt.value, prompt.error = not prompt.masked and text or nil, problem
  end
end

---Marks the item that is in use now, in an aside.
---@return dtui.Line
function kit.current()
  return { ui.t "current", tone = "accent" }
end

return kit
