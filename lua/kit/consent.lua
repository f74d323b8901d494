-- The question before a permission that may leave the agent with no sandbox or approvals.
local kit = require "kit"
local ui = require "dtui.ui"

---Whether `choice` may be selected: it needs no consent, or the user has typed its phrase.
---@param ctx dtui.Context
---@param choice dtui.Permission|dtui.OptionChoice
---@return boolean
return function(ctx, choice)
  local phrase = choice.consent
  if not phrase then
    return true
  end
  local question = {
    title = ui.t "Let the agent act without asking?",
    text = ui.t('This may leave the agent with no sandbox or approvals. Type "%s" to go on.', phrase),
  }
  if choice.sandbox then
    question.title = ui.t "Turn the sandbox off?"
    question.text =
      ui.t('The agent could change any file of yours, with no sandbox. Type "%s" to go on.', phrase)
  end
  local mistake = ui.t "That is not the whole phrase. Nothing has changed."
  if ctx.front_end ~= "screen" then
    -- Asking again would take each later line of a script for another try.
    local typed = ctx.prompt(question)
    if typed and typed ~= phrase then
      ctx.notify(mistake, "error")
    end
    return typed == phrase
  end
  local agreed = kit.attempt(ctx, question, function(typed)
    return true, typed ~= phrase and mistake or nil
  end)
  return agreed ~= nil
end
