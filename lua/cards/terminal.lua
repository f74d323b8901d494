-- A command. How it ends says the most, so a folded card has the last lines of stdout and of stderr.
local card = require "kit.card"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---The rows of output in a folded card.
local PASSED, RUNNING, FAILED = 2, 4, 5
---How far back to look for lines that are not blank.
local SEARCHED_LINES, SEARCHED_BYTES = 30, 16 * 1024
---One line of up to this many bytes may be a reason, to be read whole.
local REASON = 400
---The lines of a larger output are not counted.
local COUNTED = 1024 * 1024

---The last lines of `text` that are not blank, as a terminal would have left them.
---@param text dtui.Text
---@param count integer
---@return string[]
local function last_lines(text, count)
  local lines = {}
  for line in text:tail(SEARCHED_LINES, SEARCHED_BYTES):gmatch "[^\n]+" do
    local shown = line:reverse():match "[^\r]+" or ""
    shown = shown:reverse():gsub("\27%[[%d;?]*%a", "")
    lines[#lines + 1] = shown:find "%S" and shown or nil
  end
  return table.move(lines, math.max(#lines - count, 0) + 1, #lines, 1, {})
end

---The rows of a folded card, and how many lines there are in all if that is more.
---@param call dtui.Call
---@param failed boolean
---@return dtui.Node rows, string? size
local function outcome(call, failed)
  local room = failed and FAILED or call.status == "running" and RUNNING or PASSED
  -- Progress and warnings fill stderr, so it has one row for sure only where it may say why the command failed.
  local reserved = failed and #call.stderr > 0 and 1 or 0
  local lines = last_lines(call.result, room - reserved)
  if failed or #lines == 0 then
    local errors = last_lines(call.stderr, room - #lines)
    table.move(errors, 1, #errors, #lines + 1, lines)
  end
  local rows, bytes = ui.column(kit.map(lines, card.row)), #call.result + #call.stderr
  if call.status == "running" then
    return rows
  elseif bytes > COUNTED then
    return rows, format.bytes(bytes)
  end
  local total = call.result:line_count() + call.stderr:line_count()
  return rows, total > #lines and format.plural(total, "%s line", "%s lines") or nil
end

---@type dtui.Card
return {
  match = { kind = "execute" },
  view = function(call, ctx)
    local code = call.exit_code or 0
    local failed = code ~= 0
      or call.status == "failed"
      or call.ending == "timed_out"
      or call.ending == "killed"
    local exit = code ~= 0 and { ui.t("exit %s", code), tone = "error" }
    local spec = { failed = failed, verb = ui.t "Run", subject = call.title, aside = exit }
    if card.open(ctx) then
      spec[1] = call.description and { call.description, tone = "reasoning" }
      spec[2] = #call.result > 0 and ui.output(call.result, card.window(ctx, 0))
      spec[3] = #call.stderr > 0 and kit.muted "stderr:"
      spec[4] = #call.stderr > 0 and ui.output(call.stderr, card.window(ctx, 0))
    elseif
      call.status == "failed"
      and not (call.exit_code or call.ending)
      and #call.result <= REASON
      and call.result:line_count() == 1
    then
      -- It never ran, and this is why.
      spec[1] = card.output(call, ctx)
    else
      local rows, size = outcome(call, failed)
      spec[1], spec.aside = rows, (exit or size) and kit.join(exit, size)
    end
    return card.frame(call, ctx, spec)
  end,
}
