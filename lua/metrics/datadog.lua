-- Datadog's metrics API. The query is a metric query, and each series gives its newest complete point.
-- Datadog last stated a quota of 1,600 queries an hour for a whole organization, so this leaves over half to other clients.
-- requestsPerMinute: 12
local reply = require("reply")

local settled, countFrom = reply.settled(60)
-- Rollups follow the clock, so it takes two windows to be sure of holding a whole one.
local from = countFrom or settled - 2 * (obj.windowSeconds or 60)

if not obj.reply then
  if countFrom and not obj.query:find(".as_count()", 1, true) then error("a comparison adds up counts; end the metric in .as_count()", 0) end
  return { method = "GET", path = "/api/v1/query", query = { query = obj.query, from = string.format("%.0f", from), to = string.format("%.0f", obj.now) } }
end

local document = reply.decode(obj.reply.body) or {}
local words = type(document.errors) == "table" and type(document.errors[1]) == "string" and table.concat(document.errors, "; ") or document.error
if words == "" then words = nil end
if obj.reply.code ~= 200 then return reply.failure(words) end
-- A query that Datadog cannot run may still get a 200.
if type(words) == "string" then return { problem = "Datadog says: " .. words } end
if words or document.status ~= "ok" or type(document.series) ~= "table" then return reply.malformed("a finished query") end
if document.message and document.message ~= "" and document.message:lower() ~= "success" then
  return { problem = "Datadog warns: " .. document.message }
end

local groups = {}
for _, each in pairs(document.series) do
  if type(each) ~= "table" or type(each.interval) ~= "number" or not each.pointlist then return reply.malformed("a finished query") end
  if (each.query_index or 0) > 0 then return { problem = "the query must reduce to one number per series; send one expression" } end
  local points = { labels = each.scope or "" }
  for _, point in ipairs(each.pointlist) do
    -- A point is [start in milliseconds, value]. The interval is in seconds, though the clients' comments say milliseconds.
    local start = point[1] / 1000
    local time = start + each.interval
    if type(point[2]) == "number" and start >= from and time <= settled then
      table.insert(points, { value = point[2], time = time })
    end
  end
  table.insert(groups, points)
end
return reply.newestOrTotal(groups)
