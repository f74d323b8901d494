-- Naming this session, moving it, and writing it to a file.
local kit = require "kit"
local ui = require "dtui.ui"

---Acts on what follows the slash name. Without that, the full screen asks for it.
---@param ctx dtui.Context
---@param slash string
---@param prompt table What `ctx.prompt` takes.
---@param act fun(text: string): any, string?
---@return any, string?
local function with_argument(ctx, slash, prompt, act)
  local text = kit.argument(ctx)
  if not text then
    return kit.attempt(ctx, prompt, act)
  end
  local result, problem = act(text)
  if problem then
    return kit.refuse(ctx, slash, problem)
  end
  return result
end

---@param ctx dtui.Context
local function rename(ctx)
  if not kit.offers(ctx, "sessions.rename") then
    return nil, ui.t("%s does not offer this", ctx.agent.title)
  elseif not kit.argument(ctx) and ctx.front_end ~= "screen" then
    return nil, ui.t "Give the new title, as in /rename TITLE."
  end
  return with_argument(
    ctx,
    "rename",
    { title = ui.t "Rename the session", value = ctx.title },
    function(title)
      local renamed, problem = ctx.request("sessions.rename", { title = title })
      if renamed then
        ctx.notify(ui.t("Renamed to %s", title), "success")
      end
      return renamed, problem
    end
  )
end

---@param ctx dtui.Context
local function export(ctx)
  local function write(path)
    local saved, problem = ctx.run("transcript.export", { path = path })
    if saved then
      ctx.notify(ui.t("Exported to %s", saved.path), "success")
    end
    return saved, problem
  end
  -- An id is the agent's text, so only its plain characters go into a file's name.
  local name = (ctx.session and ctx.session.id or "session"):gsub("[^%w_-]", "-") .. ".md"
  if not kit.argument(ctx) and ctx.front_end ~= "screen" then
    return write(name)
  end
  local text = ui.t "A file that exists is never overwritten."
  return with_argument(ctx, "export", { title = ui.t "Export Markdown", text = text, value = name }, write)
end

---@param ctx dtui.Context
local function move(ctx)
  if not kit.offers(ctx, "session.move") then
    return nil, ui.t("%s does not offer this", ctx.agent.title)
  end
  local copy, problem = ctx.request("session.move", { cwd = kit.argument(ctx) })
  if not copy then
    return kit.refuse(ctx, "move", problem or "")
  end
  return ctx.run("session.resume", { id = copy.id, notice = ui.t "Moved. The original is in /sessions." })
end

---@type table<string, dtui.Command>
return {
  move = {
    title = "Go on with this session in another folder",
    slash = "move",
    fallback = true,
    hint = "[FOLDER]",
    when = "idle",
    run = move,
  },
  rename = { title = "Rename the session", slash = "rename", fallback = true, hint = "[TITLE]", run = rename },
  export = {
    title = "Export the conversation",
    slash = "export",
    fallback = true,
    hint = "[PATH]",
    run = export,
  },
}
