-- The shape of a stock tool card: a status and a title, then as much as its fold allows.
local kit = require "kit"
local ui = require "dtui.ui"

local card = {}

local PAGE_LINES = 40
---A failure's text of up to this many bytes is a sentence to read whole, not a log.
local SHORT_ERROR = 400

---Whether the reader has asked for all of it.
---@param ctx dtui.View
---@return boolean
function card.open(ctx)
  return ctx.expanded or ctx.page > 0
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

---What the tool printed, if anything. A failure's text stands out.
---@param call dtui.Call
---@param ctx dtui.View
---@return dtui.Child
function card.output(call, ctx)
  local tone = call.status == "failed" and "error" or "muted"
  if tone == "error" and #call.output > 0 and #call.output <= SHORT_ERROR then
    return { tostring(call.output):match "^(.-)%s*$", tone = tone }
  end
  return #call.output > 0 and ui.output(call.output, card.window(ctx, 3, { tone = tone }))
end

---@class kit.Card
---@field failed? boolean Marks a call that ended as if it had failed.
---@field verb? string
---@field subject? dtui.Line
---@field aside? dtui.Child A few words about the result.
---@field [integer] dtui.Child The body.

---@param call dtui.Call
---@param ctx dtui.View
---@param spec kit.Card
---@return dtui.Node
function card.frame(call, ctx, spec)
  local open = card.open(ctx)
  local title = ui.text { spec.verb and { spec.verb, " ", tone = "strong" }, spec.subject, wrap = open }
  local aside = spec.aside and ui.text { " ", spec.aside, tone = "muted", wrap = false }
  return ui.column {
    ui.row { kit.mark(spec.failed and "failed" or call.status), title, aside, gap = 1 },
    (open or not ctx.compact) and ui.box { indent = 2, spec[1], spec[2], spec[3], spec[4] },
  }
end

return card
