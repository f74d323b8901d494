-- The provider, model and reasoning effort of this session.
local kit = require "kit"
local ui = require "dtui.ui"

---@param model { provider?: string, id: string }
---@return string
local function route(model)
  return model.provider and ("%s/%s"):format(model.provider, model.id) or model.id
end

---@param ctx dtui.Context
---@param model dtui.ModelEntry
---@param becomes_default? boolean
local function select_model(ctx, model, becomes_default)
  local effort
  -- A script that names a model expects no question after it.
  if #model.efforts > 0 and ctx.front_end == "screen" then
    local selected = (ctx.model or {}).effort
    effort = ctx.pick { title = ui.t "Reasoning effort", items = model.efforts, selected = selected }
    if not effort then
      return nil
    end
  end
  local _, problem =
    ctx.request("models.select", { provider = model.provider, id = model.id, effort = effort })
  if problem then
    return nil, problem
  end
  ctx.run "models.close"
  local text = becomes_default and "Using %s, now also the default." or "Using %s in this session."
  ctx.notify(ui.t(text, route(model)), "success")
end

---@type dtui.Panel
return {
  title = "Models",
  keys = { enter = "models.choose", ["ctrl-r"] = "models.refresh" },
  load = { catalog = kit.request "models.list" },
  commands = {
    pick = {
      title = "Open models",
      slash = { "model", "models" },
      complete = function(ctx)
        return kit.map((ctx.request "models.list" or {}).models, function(model)
          return { value = route(model), description = model.name }
        end)
      end,
      run = function(ctx)
        local wanted = kit.argument(ctx)
        if not wanted then
          return ctx.open "models"
        end
        local catalog, problem = ctx.request "models.list"
        for _, model in ipairs(catalog and catalog.models or {}) do
          if wanted == route(model) or wanted == model.id then
            return select_model(ctx, model, catalog and catalog.becomes_default)
          end
        end
        return kit.refuse(ctx, "model", problem or ui.t("There is no model %s. /model lists them.", wanted))
      end,
    },
    choose = {
      when = "selection",
      run = function(ctx)
        return select_model(ctx, ctx.selection, ctx.data.catalog.value.becomes_default)
      end,
    },
  },
  view = function(_, ctx)
    local catalog, current = ctx.data.catalog.value or {}, ctx.model and route(ctx.model)
    local scope = catalog.becomes_default and "A choice also becomes the default for new sessions."
    return kit.browser(ctx, {
      name = "models",
      needs = "models.list",
      data = ctx.data.catalog,
      items = catalog.models,
      selected = current,
      note = kit.muted(ui.t(scope or "A choice applies to this session only.")),
      empty = ui.t "The agent lists no models. Add a provider to its settings.",
      hints = { { "models.choose", ui.t "use" } },
      row = function(model)
        local key = route(model)
        return { model.name, "\t", kit.muted(key), aside = key == current and kit.current(), key = key }
      end,
    })
  end,
}
