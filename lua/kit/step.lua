-- Words for a call that is no more than a name and a title: on an unknown tool's card, and in a line of progress.
local ui = require "dtui.ui"

local step = {}

---@type table<string, string>
local DOING = {
  read = "Reading %s",
  edit = "Editing %s",
  delete = "Deleting %s",
  move = "Moving %s",
  search = "Searching for %s",
  execute = "Running %s",
  fetch = "Fetching %s",
}

---`createIssue` and `create_issue` as `create issue`.
---@param name string
---@return string
function step.words(name)
  return (name:gsub("(%l)(%u)", "%1 %2"):gsub("[_%-]+", " "):lower())
end

---What a tool is called, for a reader, and its MCP server.
---@param call dtui.Step|dtui.Call
---@return string? name, string? server
function step.name(call)
  if call.action or not call.name then
    return call.action
  end
  local server, tool = call.name:match "^mcp__(.-)__(.+)$"
  return (step.words(tool or call.name):gsub("^%l", string.upper)), server
end

---What is being done: `Running make`.
---@param call dtui.Step
---@return string
function step.doing(call)
  local title = call.title ~= call.name and call.title or ""
  if title ~= "" and DOING[call.kind] then
    -- Some agents write titles that are sentences already.
    local is_sentence = call.kind ~= "execute" and title:find "^%u%l+ "
    return is_sentence and title or ui.t(DOING[call.kind], title)
  elseif call.kind == "think" then
    return ui.t "Planning"
  end
  return title ~= "" and title or call.action or ui.t "Using a tool"
end

return step
