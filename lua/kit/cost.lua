-- What a session has cost. It is the agent's own figure, or else each model's tokens at its price, and never a guess.
local cost = {}

local KINDS = { "input", "cached", "cache_write", "output" }

---@class kit.ModelCost
---@field usage dtui.ModelUsage
---@field amount? number Nil if a price is missing.
---@field currency? string
---@field source? "config"|"catalog"
---@field missing string[] The kinds of its tokens that have no price.

---@param amount number
---@param currency string
---@return string
function cost.format(amount, currency)
  -- A few requests to a cheap model cost less than a cent.
  return (amount > 0 and amount < 0.1 and "%.4f %s" or "%.2f %s"):format(amount, currency)
end

---@param model { provider?: string, id?: string }
---@return string?
function cost.route(model)
  return model.id and model.provider and ("%s/%s"):format(model.provider, model.id) or model.id
end

---@param usage dtui.ModelUsage
---@param prices table<string, dtui.Price>
---@return kit.ModelCost
local function of_model(usage, prices)
  local configured = usage.id and (prices[cost.route(usage)] or prices[usage.id])
  local price = configured or usage.price or {}
  local amount, missing = 0, {}
  for _, kind in ipairs(KINDS) do
    if price[kind] then
      amount = amount + usage[kind] / 1e6 * price[kind]
    elseif usage[kind] > 0 then
      table.insert(missing, kind)
    end
  end
  if #missing > 0 then
    return { usage = usage, missing = missing }
  end
  local source = configured and "config" or "catalog"
  return {
    usage = usage,
    missing = missing,
    amount = amount,
    currency = price.currency or "USD",
    source = source,
  }
end

---The sum in each currency, or nil unless every model has a price.
---@param models kit.ModelCost[]
---@return string?
local function sum(models)
  local amounts, currencies = {}, {}
  for _, model in ipairs(models) do
    if not model.amount then
      return nil
    elseif not amounts[model.currency] then
      table.insert(currencies, model.currency)
    end
    amounts[model.currency] = (amounts[model.currency] or 0) + model.amount
  end
  local parts = {}
  for index, currency in ipairs(currencies) do
    parts[index] = cost.format(amounts[currency], currency)
  end
  return #parts > 0 and table.concat(parts, " + ") or nil
end

---@param ctx dtui.View
---@return string? total Nil if it is not known.
---@return kit.ModelCost[] models Empty if the total is the agent's.
function cost.of(ctx)
  local usage, models = ctx.usage or {}, {}
  for index, model in ipairs(usage.models or {}) do
    models[index] = of_model(model, ctx.config.prices or {})
  end
  local total, reported = sum(models), usage.cost
  -- OpenCode reports zero for a model whose price it does not know.
  if reported and (reported.amount > 0 or not total) then
    return cost.format(reported.amount, reported.currency), {}
  end
  return total, models
end

return cost
