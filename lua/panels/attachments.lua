-- Images staged for the next message, and the files that the agent already holds for this session.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---The tallest picture, and its name.
local PREVIEW_ROWS = 13

---@param limits? table
---@return dtui.Child
local function describe(limits)
  return limits
    and (limits.count or limits.bytes_each)
    and kit.muted(
      kit.join(
        limits.count and ui.t("Up to %s images", limits.count),
        limits.bytes_each and ui.t("%s each", format.bytes(limits.bytes_each))
      )
    )
end

---@type dtui.Panel
return {
  title = "Attachments",
  keys = {
    ["alt-n"] = "attachments.add",
    ["ctrl-v"] = "attachment.paste",
    delete = "attachments.remove",
    ["ctrl-r"] = "attachments.refresh",
  },
  load = {
    uploads = kit.request "uploads.list",
    image = function(ctx)
      local index = (ctx.selection or {}).index
      return index and (ctx.attachments or {})[index] and ctx.run("attachment.get", { index = index })
    end,
  },
  commands = {
    toggle = { title = "Open attachments", slash = { "uploads", "attachments" } },
    add = {
      run = function(ctx)
        local prompt =
          { title = ui.t "Attach an image", placeholder = ui.t "Its path; or drop the file here" }
        kit.attempt(ctx, prompt, function(path)
          return ctx.run("attachment.add", { path = path })
        end)
      end,
    },
    remove = {
      when = "selection",
      run = function(ctx)
        if not ctx.selection.index then
          return nil, ui.t "The agent already holds that file."
        end
        return ctx.run("attachment.remove", { index = ctx.selection.index })
      end,
    },
  },
  view = function(_, ctx)
    local items = kit.map(ctx.attachments, function(image, index)
      return { name = image.name, bytes = image.bytes, index = index }
    end)
    local uploads = ctx.data.uploads
    for index, upload in ipairs(uploads.value or {}) do
      items[#items + 1] = index == 1 and kit.heading(ui.t "Held by the agent") or nil
      items[#items + 1] = upload
    end
    local adding = { { "attachments.add", ui.t "add by path" }, { "attachment.paste", ui.t "paste" } }
    return kit.browser(ctx, {
      name = "attachments",
      items = items,
      note = uploads.error and kit.obstacle(ctx, { name = "attachments", data = uploads })
        or describe(ctx.image_limits),
      empty = { ui.t "No images are staged. Drop one on the composer, or:", "\n", kit.hints(ctx, adding) },
      hints = { adding[1], adding[2], { "attachments.remove", ui.t "remove" } },
      row = function(item)
        return { item.name, aside = format.bytes(item.bytes) }
      end,
      detail_rows = ctx.data.image.value and PREVIEW_ROWS or 0,
      detail = function()
        return ctx.data.image.value and ui.image(ctx.data.image.value)
      end,
    })
  end,
}
