-- The agent's tools by server, for the tools panel and the MCP inventory.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@param inventory dtui.ToolCatalog
---@param built_in boolean
---@return table[]
local function grouped(inventory, built_in)
  local groups, by_server = {}, {}
  local function group(name)
    if not by_server[name] then
      by_server[name] = { name = name, enabled = true }
      table.insert(groups, by_server[name])
    end
    return by_server[name]
  end
  for _, server in ipairs(inventory.servers) do
    group(server.name).enabled = server.enabled
  end
  for _, tool in ipairs(inventory.tools) do
    if tool.server or built_in then
      table.insert(group(tool.server or ui.t "Built in"), tool)
    end
  end
  local items = {}
  for _, tools in ipairs(groups) do
    if #tools > 0 then
      table.insert(items, kit.heading(kit.join(tools.name, format.plural(#tools, "%s tool", "%s tools"))))
      table.move(tools, 1, #tools, #items + 1, items)
    else
      table.insert(items, 1, { key = "server " .. tools.name, silent = tools.name, enabled = tools.enabled })
    end
  end
  return items
end

---@param item table
---@return dtui.Line
local function row(item)
  if item.silent then
    local why = item.enabled and { ui.t "no tools", tone = "warning" } or kit.muted(ui.t "disabled")
    return { kit.mark(item.enabled and "warning" or "pending"), " ", item.silent, "\t", why }
  end
  local name = item.name:gsub("^mcp__.-__", "")
  local search = ("%s %s"):format(name, item.server or "")
  return { "  ", name, "\t", kit.muted(format.gist(item.description or "")), search = search }
end

---@param item table
---@return dtui.Child
local function detail(item)
  if item.silent then
    return item.enabled and ui.t "This server is configured, but gives no tools. /log may say why."
  end
  return item.description
end

---@param spec { name: string, title: string, command: dtui.Command, empty: string, built_in: boolean }
---@return dtui.Panel
return function(spec)
  return {
    title = spec.title,
    keys = { ["ctrl-r"] = spec.name .. ".refresh" },
    load = { inventory = kit.request "tools.list" },
    commands = { toggle = spec.command },
    view = function(_, ctx)
      local data = ctx.data.inventory
      return kit.browser(ctx, {
        name = spec.name,
        needs = "tools.list",
        data = data,
        items = data.value and grouped(data.value, spec.built_in),
        empty = ui.t(spec.empty),
        hints = { { spec.name .. ".refresh", ui.t "refresh" } },
        row = row,
        detail_rows = 3,
        detail = detail,
      })
    end,
  }
end
