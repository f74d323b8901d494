-- The shape of a stock tool card: a status and a title, then as much as its fold allows.
local kit = require "kit"
local ui = require "dtui.ui"

local card = {}

local PAGE_LINES = 40
---A failure's text of up to this many bytes is a sentence to read whole, not a log.
local SHORT_ERROR = 400
---Markdown is drawn whole, so a text of more bytes than this is shown in pages instead.
local LONG_MARKDOWN = 64 * 1024

---@type table<string, string>
local ENDINGS = {
  interrupted = "interrupted",
  timed_out = "timed out",
  killed = "killed",
  denied = "blocked by the sandbox",
  rejected = "rejected",
  background = "in the background",
}

---Whether the reader has asked for all of it.
---@param ctx dtui.View
---@return boolean
function card.open(ctx)
  return ctx.expanded or ctx.page > 0
end

---The glyph that says whether the card is open.
---@param ctx dtui.View
---@return dtui.Line
function card.fold_mark(ctx)
  return ui.glyph(card.open(ctx) and "unfolded" or "folded", "muted")
end

---Whether to show a call that only looked at something: folded, that is a title, except in a group that is open.
---@param ctx dtui.View
---@return boolean
function card.previews(ctx)
  return card.open(ctx) or rawget(ctx, "in_group") == true
end

---The options of a long text: a page of it in an open card, else `preview` lines.
---@generic T: table
---@param ctx dtui.View
---@param preview integer
---@param options? T
---@return T
function card.window(ctx, preview, options)
  local window = options or {}
  window.lines, window.page = card.open(ctx) and PAGE_LINES or preview, ctx.page
  return window
end

---One muted row, which is cut where it does not fit.
---@param line dtui.Child
---@return dtui.Node
function card.row(line)
  return ui.text { line, tone = "muted", wrap = false }
end

---What a model wrote, as Markdown.
---@param text dtui.Text
---@param ctx dtui.View
---@return dtui.Child
function card.markdown(text, ctx)
  if #text > LONG_MARKDOWN then
    return ui.output(text, card.window(ctx, 3))
  end
  return #text > 0 and ui.markdown(text)
end

---What the tool gave, if anything. A failure's text stands out.
---@param call dtui.Call
---@param ctx dtui.View
---@return dtui.Child
function card.output(call, ctx)
  local text, tone = call.result, call.status == "failed" and "error" or "muted"
  if tone == "error" and #text > 0 and #text <= SHORT_ERROR then
    return { tostring(text):match "^(.-)%s*$", tone = tone }
  end
  return #text > 0 and ui.output(text, card.window(ctx, 2, { tone = tone }))
end

---@class kit.Card
---@field failed? boolean Marks a call that ended as if it had failed.
---@field mark? dtui.Line Takes the place of the call's status.
---@field verb? string
---@field subject? dtui.Line
---@field aside? dtui.Child A few words about the result.
---@field [integer] dtui.Child The body.

---@param call dtui.Call
---@param spec kit.Card
---@return dtui.Line
local function mark(call, spec)
  if call.pending and call.pending.whole then
    return kit.mark "pending"
  elseif call.ending == "interrupted" then
    return ui.glyph("stopped", "warning")
  end
  return spec.mark or kit.mark(spec.failed and "failed" or call.status)
end

---@param call dtui.Call
---@param ctx dtui.View
---@param spec kit.Card
---@return dtui.Node
function card.frame(call, ctx, spec)
  local open = card.open(ctx)
  local subject = spec.subject ~= "" and spec.subject
  local title = ui.text { spec.verb and kit.muted { spec.verb, subject and " " }, subject, wrap = open }
  local ending = call.ending and ui.t(ENDINGS[call.ending])
  local notes = kit.join(call.ending == "denied" and { ending, tone = "warning" } or ending, spec.aside)
  local aside = #notes > 0 and card.row { " ", notes }
  return ui.column {
    ui.row { mark(call, spec), title, aside, gap = 1 },
    (open or not ctx.compact) and ui.box { indent = 2, spec[1], spec[2], spec[3], spec[4] },
  }
end

return card
