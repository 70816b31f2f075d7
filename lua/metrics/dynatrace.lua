-- Dynatrace's Metrics API v2. The query is a metric selector, and each series gives its newest complete minute.
local reply = require("reply")

local settled, countFrom = reply.settled(120)
-- Dynatrace keeps whole minutes.
settled = math.floor(settled / 60) * 60

if not obj.reply then
  local from = countFrom or settled - math.ceil((obj.windowSeconds or 60) / 60) * 60
  return {
    method = "GET",
    path = "/api/v2/metrics/query",
    query = { metricSelector = obj.query, resolution = "1m", from = string.format("%.0f000", from), to = string.format("%.0f000", settled) },
    headers = { accept = "application/json" },
  }
end

local document = reply.decode(obj.reply.body) or {}
local words = type(document.error) == "table" and document.error.message
if obj.reply.code ~= 200 then return reply.failure(words) end
if type(document.result) ~= "table" then return reply.malformed("a metric's result") end
if document.nextPageKey then return { problem = "the reply has more pages; narrow the selector" } end
if document.warnings and document.warnings[1] then return { problem = "Dynatrace warns: " .. table.concat(document.warnings, "; ") } end
if #document.result > 1 then return { problem = "the query must reduce to one number per series; select one metric" } end

local metric = document.result[1] or {}
if metric.warnings and metric.warnings[1] then return { problem = "Dynatrace warns: " .. table.concat(metric.warnings, "; ") } end
if type(metric.data) ~= "table" then return reply.malformed("a metric's result") end
-- Each ratio is what the query needed over what one query may read.
if (tonumber(metric.dataPointCountRatio) or 0) > 1 or (tonumber(metric.dimensionCountRatio) or 0) > 1 then
  return { problem = "the query is over Dynatrace's limits, so the reply is cut short" }
end

local groups = {}
for _, each in pairs(metric.data) do
  if type(each) ~= "table" or not each.timestamps or not each.values then return reply.malformed("a metric's result") end
  local points = { labels = reply.labelsOf("", each.dimensionMap) }
  if #each.timestamps ~= #each.values then return { problem = points.labels .. " has timestamps and values that do not pair up" } end
  for index, stamp in ipairs(each.timestamps) do
    -- A timestamp is the end of its slot, in milliseconds.
    local time, value = stamp / 1000, each.values[index]
    if type(value) == "number" and time <= settled then table.insert(points, { value = value, time = time }) end
  end
  table.insert(groups, points)
end
return reply.newestOrTotal(groups)
