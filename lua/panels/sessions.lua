-- Stored sessions: find one by its title or by anything said in it, look inside, and go on with it.
local format = require "kit.format"
local kit = require "kit"
local trim = require "kit.trim"
local ui = require "dtui.ui"

---Seconds that the selection must rest before its preview is read.
local DEBOUNCE = 0.08
local SHORTEST_SEARCH = 2
---How many sessions are searched before the first results show, and between later ones.
local FIRST_BATCH, LARGEST_BATCH = 24, 384
local PREVIEWED = 30
local COMPLETED = 200

---@param sessions? dtui.SessionSummary[]
---@param cwd string
---@return table[]
local function grouped(sessions, cwd)
  local here, elsewhere = {}, {}
  for _, session in ipairs(sessions or {}) do
    table.insert(session.cwd == cwd and here or elsewhere, session)
  end
  if #elsewhere > 0 then
    table.insert(here, kit.heading(ui.t "Other workspaces"))
  end
  return table.move(elsewhere, 1, #elsewhere, #here + 1, here)
end

---A title stands for a session only if no other session of this folder has it. The rest go by their ids.
---@param sessions dtui.SessionSummary[]
---@param cwd string
---@param now integer
---@return table[]
local function completions(sessions, cwd, now)
  local uses = {}
  for _, session in ipairs(sessions) do
    if session.title and session.cwd == cwd then
      uses[ui.fold(session.title)] = (uses[ui.fold(session.title)] or 0) + 1
    end
  end
  return kit.map(sessions, function(session, index)
    local age = session.updated and format.ago(session.updated, now)
    if index > COMPLETED then
      return nil
    elseif session.title and session.cwd == cwd and uses[ui.fold(session.title)] == 1 then
      return { value = session.title, description = age }
    end
    return { value = session.id, description = session.title or age }
  end)
end

---Searches the newest sessions first, and shows what it has found after each batch. The next key ends it.
---@type dtui.Loader
local function search(ctx)
  local text = trim(ctx.inputs.filter) or ""
  local found = { text = text, snippets = {} }
  if #text < SHORTEST_SEARCH or not kit.offers(ctx, "sessions.search") then
    return found
  end
  local ids = kit.map(grouped(ctx.data.sessions.value, ctx.cwd), function(session)
    return session.id
  end)
  local first, count = 1, FIRST_BATCH
  while first <= #ids do
    local batch = table.move(ids, first, math.min(#ids, first + count - 1), 1, {})
    local hits, problem = ctx.request("sessions.search", { text = text, ids = batch })
    if not hits then
      return nil, problem
    end
    for _, hit in ipairs(hits) do
      found.snippets[hit.id] = hit.snippet
    end
    if #hits > 0 then
      ctx.partial(found)
    end
    first, count = first + count, math.min(count * 4, LARGEST_BATCH)
  end
  return found
end

---What was found in each session for the filter as it is now.
---@param ctx dtui.View
---@return table<string, string>
local function snippets_of(ctx)
  local found = ctx.data.found.value
  return found and found.text == trim(ctx.inputs.filter) and found.snippets or {}
end

---@param session dtui.SessionSummary
---@param text string
---@return boolean
local function is_titled(session, text)
  return ui.fold(session.title or ""):find(ui.fold(text), 1, true) ~= nil
end

---False only where the list's fuzzy filter is sure to drop `text`. Thousands of rows would delay the first result.
---@param text string
---@param words string[][] The lowercase ASCII letters and digits of each word of the filter.
---@return boolean
local function may_pass(text, words)
  local lowered = text:lower()
  for _, letters in ipairs(words) do
    local at = 0 ---@type integer?
    for _, letter in ipairs(letters) do
      at = lowered:find(letter, at + 1, true)
      if not at then
        -- The filter also takes an accented letter for a plain one.
        return text:find "[\xC3-\xC9\xE1\xE2]" ~= nil
      end
    end
  end
  return true
end

---@param session dtui.SessionSummary
---@param query string
---@return boolean
local function has_id(session, query)
  return #query >= 6 and session.id:find(query, 1, true) ~= nil
end

---The sessions that need a row while the filter is `query`.
---@param sessions? dtui.SessionSummary[]
---@param query string
---@param snippets table<string, string>
---@param cwd string
---@return dtui.SessionSummary[]
local function candidates(sessions, query, snippets, cwd)
  local words = {}
  for word in query:lower():gmatch "%w+" do
    words[#words + 1] = {}
    for letter in word:gmatch "." do
      table.insert(words[#words], letter)
    end
  end
  return kit.filter(sessions, function(session)
    local text = (session.title or session.id) .. (session.cwd ~= cwd and session.cwd or "")
    return snippets[session.id] or has_id(session, query) or may_pass(text, words)
  end)
end

---@param record dtui.Record
---@return dtui.Child
local function said(record)
  local text = format.gist(record.text or "")
  if record.type == "message.user" then
    return ui.text { ui.glyph("user", "user.marker"), " ", text, wrap = false }
  elseif record.type == "tool.ended" then
    local status = (record.exit_code or 0) ~= 0 and "failed" or record.status
    return ui.text { kit.mark(status), " ", kit.muted { record.name, " ", record.title }, wrap = false }
  end
  return record.type == "message.assistant" and text ~= "" and ui.box { text, indent = 2 }
end

---@param record dtui.Record
---@return dtui.Line[]
local function event(record)
  local about = record.title or record.reason or record.source or format.gist(record.text or "")
  return { kit.muted(record.seq or ""), record.type, kit.muted(format.clip(about, 40)) }
end

---@param ctx dtui.View
---@param session dtui.SessionSummary
---@param snippet? string
---@return dtui.Child
local function preview(ctx, session, snippet)
  local data = ctx.data.preview
  local loaded = data.value and data.value.id == session.id and data.value
  local records, body = loaded and loaded.records, nil
  if data.error then
    body = { kit.mark "failed", " ", data.error }
  elseif records and ctx.state.inspecting_session then
    body = ui.table { header = { "#", ui.t "Event", "" }, rows = kit.map(records, event) }
  elseif records then
    local lines = kit.map(records, said)
    body = ui.column(table.move(lines, math.max(1, #lines - PREVIEWED + 1), #lines, 1, {}))
  end
  local folder = session.cwd and format.folder(session.cwd, ctx.home)
  return ui.box {
    title = session.title or ui.t "Untitled",
    ui.text { kit.join(session.id, folder), tone = "muted", wrap = false },
    snippet and { ui.glyph "search", " ", format.gist(snippet), tone = "info" },
    body,
  }
end

---@param ctx dtui.Context
local function inspect(ctx)
  ctx.state.inspecting_session = not ctx.state.inspecting_session
end

---@type dtui.Panel
return {
  title = "Sessions",
  place = "full",
  keys = {
    enter = "sessions.switch",
    ["alt-i"] = "sessions.inspect",
    space = "sessions.inspect_browsing",
    f2 = "sessions.rename",
    f8 = "sessions.delete",
    ["ctrl-r"] = "sessions.refresh",
    ["shift-r"] = "sessions.refresh_browsing",
  },

  load = {
    sessions = kit.request "sessions.list",
    found = search,
    preview = function(ctx)
      local session = ctx.selection
      if session and kit.offers(ctx, "sessions.preview") then
        ctx.sleep(DEBOUNCE)
        local reply, problem = ctx.request("sessions.preview", { id = session.id })
        return reply and { id = session.id, records = reply.records }, problem
      end
    end,
  },

  commands = {
    toggle = { title = "Open sessions", slash = "sessions" },
    resume = {
      title = "Resume a session",
      slash = { "resume", "threads", "switch" },
      complete = function(ctx)
        return completions(ctx.request "sessions.list" or {}, ctx.cwd, ctx.now)
      end,
      run = function(ctx)
        local wanted = kit.argument(ctx)
        if wanted then
          return ctx.run("session.resume", { id = wanted })
        end
        ctx.open "sessions"
      end,
    },
    switch = {
      when = "selection",
      run = function(ctx)
        local session, text = ctx.selection, trim(ctx.inputs.filter)
        -- Whoever picks a session by its title wants to go on at its end.
        local snippet = text and not is_titled(session, text) and snippets_of(ctx)[session.id] or nil
        ctx.close()
        return ctx.run(
          "session.resume",
          { id = session.id, search = snippet and { text = text, snippet = snippet } }
        )
      end,
    },
    rename = {
      when = "selection",
      run = function(ctx)
        local session = ctx.selection
        kit.attempt(ctx, { title = ui.t "Rename the session", value = session.title }, function(title)
          return ctx.request("sessions.rename", { id = session.id, title = title })
        end)
        ctx.refresh "sessions"
      end,
    },
    inspect = { run = inspect },
    inspect_browsing = { when = "browsing", run = inspect },
    delete = {
      when = "selection",
      run = function(ctx)
        local session = ctx.selection
        local question = { title = ui.t "Delete this session for good?", text = session.title or session.id }
        if kit.offers(ctx, "sessions.delete") and ctx.confirm(question) then
          local _, problem = ctx.request("sessions.delete", { id = session.id })
          ctx.refresh "sessions"
          return nil, problem
        end
      end,
    },
    refresh_browsing = { when = "browsing", run = "sessions.refresh" },
  },

  view = function(_, ctx)
    local data, snippets = ctx.data.sessions, snippets_of(ctx)
    local open, now, cwd, home = (ctx.session or {}).id, ctx.now, ctx.cwd, ctx.home
    local failure, query = ctx.data.found.error, ctx.inputs.filter or ""
    local items = grouped(candidates(data.value, query, snippets, cwd), cwd)
    if ctx.data.found.loading and #query >= SHORTEST_SEARCH then
      table.insert(items, { is_progress = true })
    end
    return kit.browser(ctx, {
      name = "sessions",
      needs = "sessions.list",
      data = data,
      items = items,
      placeholder = ui.t "Search titles and messages",
      note = failure and { kit.mark "warning", " ", ui.t("Only titles are searched: %s", failure) },
      empty = #(data.value or {}) > 0 and ui.t "Nothing matches."
        or ui.t "No sessions yet. Send a message to start one.",
      hints = {
        { "sessions.switch", ui.t "switch" },
        { "sessions.inspect_browsing", ctx.state.inspecting_session and ui.t "messages" or ui.t "events" },
        kit.offers(ctx, "sessions.rename") and { "sessions.rename", ui.t "rename" },
        kit.offers(ctx, "sessions.delete") and { "sessions.delete", ui.t "delete" },
        { "sessions.refresh", ui.t "refresh" },
      },
      row = function(session)
        if session.is_progress then
          return { ui.t "Searching…", disabled = true, search = "." .. query, key = "progress" }
        end
        local title = session.title or session.id
        local folder = session.cwd and session.cwd ~= cwd and format.folder(session.cwd, home) or ""
        local state = session.id == open and kit.current() or session.running and ui.t "running"
        local age = session.updated and format.ago(session.updated, now)
        local snippet = snippets[session.id]
        -- The words are in its text, or are its id, so it must pass the filter. All such rows rank the same.
        local passes = snippet or has_id(session, query)
        return {
          -- Without the screen there is no selection, so a row must say what to give /resume.
          ctx.front_end ~= "screen" and session.id .. "  ",
          title,
          folder ~= "" and kit.muted("  " .. folder),
          snippet and not is_titled(session, query) and kit.muted { "  ", format.gist(snippet) } or false,
          aside = state and kit.join(state, age) or age,
          search = passes and not is_titled(session, query) and "." .. query or title .. " " .. folder,
        }
      end,
      detail = function(session)
        return preview(ctx, session, snippets[session.id])
      end,
    })
  end,
}
