-- A message that waits to be sent, as one line.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@param message { text: string, held: boolean, steering: boolean, filtering: boolean, images: integer }
---@return dtui.Line line
---@return string state
return function(message)
  local images = message.images > 0 and kit.muted(format.plural(message.images, "%s image", "%s images"))
  local line = { kit.mark "pending", " ", kit.join(message.text ~= "" and format.gist(message.text), images) }
  if message.filtering then
    return line, ui.t "filtering"
  end
  return line, message.steering and ui.t "steering" or message.held and ui.t "held" or ui.t "queued"
end
