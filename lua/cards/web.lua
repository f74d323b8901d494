local card = require "kit.card"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

local PREVIEWED = 3

---@type dtui.Card
return {
  match = { kind = { "fetch", "search" } },
  view = function(call, ctx)
    local web, open = call.web, card.open(ctx)
    if not web then
      return nil
    end
    local fetched = web.status_code ~= nil
    local sources = kit.map(not fetched and web.sources or nil, function(source, index)
      local name = { source.title or source.url, link = source.url, tone = "link" }
      local address = source.title and kit.muted { "  ", open and source.url or source.url:match "//([^/]+)" }
      return (open or index <= PREVIEWED) and ui.text { name, address, wrap = open }
    end)
    local status = fetched
      and { "HTTP " .. web.status_code, tone = web.status_code >= 400 and "error" or nil }
    return card.frame(call, ctx, {
      verb = fetched and ui.t "Fetch" or ui.t "Web search",
      subject = { call.title, link = call.title:match "^https?://%S+$" },
      aside = status or format.plural(#web.sources, "%s source", "%s sources"),
      web.answer and ui.output(web.answer, card.window(ctx, 3, { tone = "muted" })),
      ui.column(sources),
      fetched and card.output(call, ctx),
    })
  end,
}
