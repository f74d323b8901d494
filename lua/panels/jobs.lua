-- The agent's background jobs, and the selected one's output as it comes.
local kit = require "kit"
local ui = require "dtui.ui"

---Bytes of output that are kept, counted from its end.
local KEPT = 256 * 1024
---Seconds between reads, so that a flood of output is drawn in batches.
local PACE = 0.05

---@param ctx dtui.Context
local function follow(ctx)
  local id = (ctx.selection or {}).id
  if not (id and kit.offers(ctx, "jobs.output")) then
    return nil
  end
  local output, cursor = { id = id, text = "" }, nil
  while true do
    local reply, problem = ctx.request("jobs.output", { id = id, cursor = cursor })
    if not reply then
      return nil, problem
    end
    output.text, cursor = output.text .. reply.text, reply.cursor
    if #output.text > KEPT then
      output.text = output.text:sub(utf8.offset(output.text, 0, -KEPT)):gsub("^[^\n]*\n", "")
    end
    if reply.done then
      return output
    end
    ctx.partial(output)
    ctx.sleep(PACE)
  end
end

---@type dtui.Panel
return {
  title = "Jobs",
  place = "full",
  keys = { delete = "jobs.cancel", ["alt-c"] = "jobs.cancel", ["ctrl-r"] = "jobs.refresh" },
  load = { output = follow },
  commands = {
    toggle = { title = "Open jobs", slash = "jobs" },
    cancel = {
      when = "selection",
      run = function(ctx)
        local job = ctx.selection
        if not job.running then
          return nil, ui.t "That job has already ended."
        elseif ctx.confirm { title = ui.t "Cancel this job?", text = job.label } then
          return ctx.request("jobs.cancel", { id = job.id })
        end
      end,
    },
  },
  view = function(_, ctx)
    local jobs, session = ctx.jobs or {}, (ctx.session or {}).id
    local owners = session and { [session] = ui.t "this session" } or {}
    for _, subagent in ipairs(ctx.subagents or {}) do
      owners[subagent.id] = subagent.label
    end
    local function owner(job)
      return job.owner and ui.t("owned by %s", owners[job.owner] or job.owner)
    end
    return kit.browser(ctx, {
      name = "jobs",
      needs = #jobs == 0 and "jobs.cancel" or nil,
      items = kit.map(jobs, function(_, index)
        return jobs[#jobs + 1 - index]
      end),
      selected = ctx.props.selected,
      empty = ui.t "No jobs. Commands that the agent runs in the background appear here.",
      hints = { (ctx.selection or {}).running == true and { "jobs.cancel", ui.t "cancel the job" } },
      row = function(job)
        local mark = job.running and "running" or job.status == "completed" and "done" or "failed"
        return {
          kit.mark(mark),
          " ",
          job.label,
          aside = kit.join(job.owner ~= session and owner(job), ui.t(job.status)),
        }
      end,
      detail = function(job)
        local data = ctx.data.output
        local text = data.value and data.value.id == job.id and data.value.text or ""
        local silent = text == "" and kit.muted(job.running and ui.t "No output yet." or ui.t "No output.")
        return ui.box {
          title = kit.join(
            ui.t "Output",
            job.owner and kit.muted(owner(job)),
            job.detail and kit.muted(job.detail)
          ),
          data.error and kit.obstacle(ctx, { name = "jobs", data = data })
            or silent
            or ui.output(text, { from_end = true }),
        }
      end,
    })
  end,
}
