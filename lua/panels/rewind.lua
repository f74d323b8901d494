-- Going on in a copy of the conversation: from its end, or from just before an earlier prompt.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@param ctx dtui.Context
---@param prompt? dtui.Record
local function fork(ctx, prompt)
  local title = prompt and ui.t "Go back to this prompt?" or ui.t "Fork this conversation?"
  local text = ui.t "You go on in a copy, and this session stays as it is. Files are not rewound."
  -- A script has nobody to ask, and a fork destroys nothing.
  if ctx.front_end ~= "print" and not ctx.confirm { title = title, text = text } then
    return nil
  end
  local copy, problem = ctx.request("session.fork", { before = prompt and prompt.seq })
  if not copy then
    return nil, problem
  end
  ctx.run "rewind.close"
  ctx.run "recovery.close"
  local notice = ui.t "Forked. The original is in /sessions."
  return ctx.run(
    "session.resume",
    { id = copy.id, draft = prompt and tostring(prompt.text), notice = notice }
  )
end

---@type dtui.Panel
return {
  title = "Go back to a prompt",
  keys = { enter = "rewind.choose" },
  state = { prompts = {} },
  fold = {
    ["message.user"] = function(state, message)
      table.insert(state.prompts, message.seq and message or nil)
    end,
  },
  commands = {
    toggle = { title = "Go back to an earlier prompt", slash = "rewind" },
    fork = {
      title = "Fork this conversation",
      slash = "fork",
      run = function(ctx)
        return fork(ctx)
      end,
    },
    choose = {
      when = "selection",
      run = function(ctx)
        return fork(ctx, ctx.selection)
      end,
    },
  },
  view = function(state, ctx)
    local prompts, now = state.prompts, ctx.now
    return kit.browser(ctx, {
      name = "rewind",
      needs = "session.fork",
      items = kit.map(prompts, function(_, index)
        return prompts[#prompts + 1 - index]
      end),
      note = kit.muted(ui.t "Files are not rewound: a fork copies only the conversation."),
      empty = ui.t "There is no prompt to go back to yet.",
      hints = { { "rewind.choose", ui.t "edit in a fork" } },
      row = function(prompt)
        prompt.gist = prompt.gist or format.gist(prompt.text)
        return { prompt.gist, aside = format.ago(prompt.time, now), key = prompt.seq }
      end,
    })
  end,
}
