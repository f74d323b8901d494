-- Going back to just before an earlier turn, with the conversation, the files or both, and forking at the end.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"
local undo = require "kit.undo"

local FILE_ROWS = 6

---@type table<string, [string, string]>
local SIGNS = {
  added = { "+", "diff.added.sign" },
  deleted = { "-", "diff.removed.sign" },
  modified = { "~", "muted" },
}

---@param ctx dtui.Context
---@param turn? { seq: integer, text?: dtui.Text }
local function fork(ctx, turn)
  local copy, problem = ctx.request("session.fork", { before = turn and turn.seq })
  if not copy then
    return nil, problem
  end
  ctx.run "rewind.close"
  ctx.run "recovery.close"
  local notice = ui.t "Forked. The original is in /sessions."
  local draft = turn and turn.text and tostring(turn.text)
  return ctx.run("session.resume", { id = copy.id, draft = draft, notice = notice })
end

---@param ctx dtui.Context
---@param turn? { seq: integer, text?: dtui.Text }
local function confirm_fork(ctx, turn)
  local title = turn and ui.t "Go back to this prompt?" or ui.t "Fork this conversation?"
  local text = ui.t "You go on in a copy, and this session stays as it is. No file changes."
  -- A script has nobody to ask, and a fork destroys nothing.
  if ctx.front_end == "print" or ctx.confirm { title = title, text = text } then
    return fork(ctx, turn)
  end
end

---@param ctx dtui.Context
local function choose(ctx)
  local turn = ctx.selection
  local changed = kit.filter(ctx.run "checkpoint.list" or {}, function(listed)
    return listed.seq >= turn.seq and listed.count > 0 and not listed.undone
  end)
  if #changed == 0 then
    return confirm_fork(ctx, turn)
  end
  local choices = { { label = ui.t "The files", detail = ui.t "the agent is told", files = true } }
  if kit.offers(ctx, "session.fork") then
    table.insert(
      choices,
      1,
      { label = ui.t "Both", detail = ui.t "/redo reverses it", files = true, talk = true }
    )
    table.insert(choices, 2, { label = ui.t "The conversation", detail = ui.t "in a fork", talk = true })
  end
  local choice = ctx.pick { title = ui.t "What goes back to before this turn?", items = choices }
  if choice and choice.files then
    ctx.run "rewind.close"
    return undo.back(ctx, { seq = turn.seq, files_only = not choice.talk })
  elseif choice then
    return fork(ctx, turn)
  end
end

---The prompts, and the turns that changed files unasked, newest first.
---@param prompts dtui.Record[]
---@param listed dtui.Turn[]
---@return table[]
local function turns(prompts, listed)
  local by_seq, items = {}, {}
  for _, turn in ipairs(listed) do
    by_seq[turn.seq] = turn
    items[#items + 1] = not turn.prompt and { seq = turn.seq, time = turn.time, turn = turn } or nil
  end
  local has_unasked = #items > 0
  for index = #prompts, 1, -1 do
    local prompt = prompts[index] --[[@as table]]
    prompt.turn = by_seq[prompt.seq]
    items[#items + 1] = prompt
  end
  if has_unasked then
    table.sort(items, function(one, other)
      return one.seq > other.seq
    end)
  end
  return items
end

---@param turn? dtui.Turn
---@param unavailable? string
---@return dtui.Child
local function files(turn, unavailable)
  local missing = unavailable or turn and turn.missing
  local column = ui.column { missing and kit.muted(missing .. ".") or false }
  if not turn then
    return column
  end
  for _, file in ipairs(turn.files) do
    local sign = SIGNS[file.status]
    local note = file.unnamed and kit.muted { "  ", ui.t "during a command" }
    column[#column + 1] = ui.text { { sign[1], tone = sign[2] }, " ", file.path, note, wrap = false }
  end
  if turn.count > #turn.files then
    column[#column + 1] = kit.muted(ui.t("and %s more", turn.count - #turn.files))
  elseif turn.count == 0 and not missing then
    column[#column + 1] = kit.muted(ui.t "No file changed.")
  end
  return column
end

---@type dtui.Panel
return {
  title = "Go back to a prompt",
  keys = { enter = "rewind.choose" },
  state = { prompts = {} },
  fold = {
    ["turn.started"] = function(state)
      state.in_turn, state.steering = true, false
    end,
    ["turn.ended"] = function(state)
      state.in_turn, state.steering = false, false
    end,
    ["message.user"] = function(state, message)
      if message.seq and not state.steering then
        table.insert(state.prompts, message)
        state.steering = state.in_turn
      end
    end,
  },
  load = {
    turns = function(ctx)
      local checkpoints = ctx.checkpoints
      return checkpoints and not checkpoints.unavailable and ctx.session and ctx.run "checkpoint.list" or {}
    end,
  },
  commands = {
    toggle = { title = "Go back to an earlier prompt", slash = "rewind" },
    fork = {
      title = "Fork this conversation",
      slash = "fork",
      run = function(ctx)
        return confirm_fork(ctx)
      end,
    },
    choose = { when = "selection", run = choose },
  },
  view = function(state, ctx)
    local now, unavailable = ctx.now, (ctx.checkpoints or {}).unavailable
    -- The same height for every turn, so that the list holds still.
    local listed, rows = ctx.data.turns.value or {}, 1
    if listed[1] and ctx.activity ~= "idle" then
      -- Its last snapshot is still to come.
      listed[1].missing = nil
    end
    for _, turn in ipairs(listed) do
      rows = math.max(rows, math.min(FILE_ROWS, turn.count + (turn.missing and 1 or 0)))
    end
    return kit.browser(ctx, {
      name = "rewind",
      needs = unavailable and "session.fork" or nil,
      items = turns(state.prompts, listed),
      empty = ui.t "There is no prompt to go back to yet.",
      hints = { { "rewind.choose", ui.t "go back" } },
      row = function(item)
        local turn = item.turn or { count = 0 }
        item.gist = item.gist
          or item.text and format.gist(item.text)
          or kit.muted(ui.t "A turn with no prompt")
        local count = turn.count > 0 and format.plural(turn.count, "%s file", "%s files")
        local aside = kit.join(turn.undone and ui.t "undone", count, format.ago(item.time, now))
        return { item.gist, aside = aside, key = item.seq }
      end,
      detail = function(item)
        local is_unrecorded = not item.turn and not ctx.data.turns.loading
        return files(item.turn, unavailable or is_unrecorded and ui.t "This turn has no checkpoint" or nil)
      end,
      detail_rows = rows,
    })
  end,
}
