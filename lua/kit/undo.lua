-- Going back to an earlier turn, and forward again: what `/undo`, `/redo` and `/rewind` share.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

local undo = {}

---How many paths the full screen names at once. A script gets them all.
local NAMED = 6

---@param ctx dtui.Context
---@param names string[]
---@param separator string
---@return string
local function listed(ctx, names, separator)
  if ctx.front_end ~= "screen" or #names <= NAMED + 1 then
    return table.concat(names, separator)
  end
  return table.concat(names, separator, 1, NAMED) .. separator .. ui.t("and %s more", #names - NAMED)
end

---@param left dtui.Left[]
---@return string[]
local function reasons(left)
  return kit.map(left, function(entry)
    return ("%s (%s)"):format(entry.path, entry.reason)
  end)
end

---Asks only if something cannot be restored. A script has nobody to ask, and is told afterwards.
---@param ctx dtui.Context
---@param title string
---@param plan dtui.Restored
---@return boolean
local function confirmed(ctx, title, plan)
  local problems = reasons(kit.filter(plan.left, function(entry)
    return entry.problem
  end))
  local lines = {}
  lines[#lines + 1] = plan.missing and (ctx.checkpoints.unavailable or plan.missing) .. "."
  if #problems > 0 then
    lines[#lines + 1] = ui.t "These stay as they are:" .. "\n" .. listed(ctx, problems, "\n")
  end
  return #lines == 0
    or ctx.front_end == "print"
    or ctx.confirm { title = title, text = table.concat(lines, "\n") }
end

---Warns of what was left, and gives the good news.
---@param ctx dtui.Context
---@param done dtui.Restored
---@param opening string
---@return string
local function report(ctx, done, opening)
  local named, unnamed = {}, {}
  for _, file in ipairs(done.files) do
    table.insert(file.unnamed and unnamed or named, file.path)
  end
  local count = format.plural(#done.files, "%s file restored", "%s files restored")
  local lines = { ("%s %s"):format(opening, #done.files > 0 and count or ui.t "No file changed.") }
  if #unnamed > 0 then
    lines[2] = #named > 0 and ui.t("Edited by the agent: %s", listed(ctx, named, ", ")) or nil
    lines[#lines + 1] = ui.t("Changed while a command ran: %s", listed(ctx, unnamed, ", "))
  elseif #named > 0 then
    lines[1] = ("%s: %s"):format(lines[1], listed(ctx, named, ", "))
  end
  local warnings = {}
  warnings[#warnings + 1] = done.missing and (ctx.checkpoints.unavailable or done.missing) .. "."
  if #done.left > 0 then
    warnings[#warnings + 1] = ui.t("Left alone: %s", listed(ctx, reasons(done.left), ", "))
  end
  if ctx.front_end ~= "screen" then
    table.move(warnings, 1, #warnings, #lines + 1, lines)
  elseif #warnings > 0 then
    ctx.notify(table.concat(warnings, "\n"), "warning")
  end
  return table.concat(lines, "\n")
end

---Clears the composer if it holds only the prompt that the last undo put there.
---@param ctx dtui.Context
local function clear_undone_prompt(ctx)
  local draft = ctx.composer.text()
  if draft ~= "" and draft == (ctx.run("checkpoint.redo", { dry_run = true }) or {}).prompt then
    ctx.composer.set ""
  end
end

---Takes back the last turn, or all the turns from `seq` on.
---@param ctx dtui.Context
---@param options { seq?: integer, files_only?: boolean }
---@return any done, string? reason
function undo.back(ctx, options)
  local plan, reason = ctx.run("checkpoint.undo", { seq = options.seq, dry_run = true })
  if not plan then
    return nil, reason
  elseif not confirmed(ctx, ui.t "Undo all the same?", plan) then
    return nil
  end
  clear_undone_prompt(ctx)
  -- An agent that cannot forget the turns is told of them with the next message.
  local can_fork = not options.files_only and kit.offers(ctx, "session.fork")
  local fork = can_fork and ctx.request("session.fork", { before = plan.seq }) or nil
  local done, problem = ctx.run("checkpoint.undo", { seq = plan.seq, fork = fork and fork.id })
  if not done then
    return nil, problem
  elseif fork then
    local notice = report(ctx, done, ui.t "Undone.")
    return ctx.run("session.resume", { id = fork.id, draft = done.prompt, notice = notice })
  end
  ctx.notify(report(ctx, done, ui.t "Undone; the conversation stays, and the agent will be told."), "success")
  if done.prompt and not options.files_only and ctx.front_end == "screen" then
    ctx.composer.insert(done.prompt)
  end
  return true
end

---Reverses the last undo.
---@param ctx dtui.Context
---@return any done, string? reason
function undo.forward(ctx)
  local plan, reason = ctx.run("checkpoint.redo", { dry_run = true })
  if not plan then
    return nil, reason
  elseif not confirmed(ctx, ui.t "Redo all the same?", plan) then
    return nil
  end
  clear_undone_prompt(ctx)
  local done, problem = ctx.run "checkpoint.redo"
  if not done then
    return nil, problem
  end
  local notice = report(ctx, done, ui.t "Redone.")
  if done.session then
    return ctx.run("session.resume", { id = done.session, notice = notice })
  end
  ctx.notify(notice, "success")
  return true
end

return undo
