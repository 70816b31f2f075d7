-- Graphite's render API. The query is a target, and each series gives its newest complete point.
local reply = require("reply")

-- A point can change until its step is over and Carbon has caught up.
local settled, countFrom = reply.settled(10)
-- Steps follow the clock and are often a minute long, so it takes two to be sure of holding a whole one.
local from = countFrom and countFrom - 60 or settled - 2 * math.max(obj.windowSeconds or 60, 60)

if not obj.reply then
  if countFrom and not obj.query:find("integral(", 1, true) then
    error("a comparison needs a running total; write the target as integral(transformNull(...))", 0)
  end
  return {
    method = "GET",
    path = "/render",
    -- Graphite caches by the minute, and would repeat a point from when it was still filling.
    query = { target = obj.query, format = "json", noCache = "true", from = string.format("%.0f", from), ["until"] = string.format("%.0f", obj.now) },
  }
end

if obj.reply.code ~= 200 then return reply.failure() end
local document = obj.reply.body:find("^%s*%[") and reply.decode(obj.reply.body)
if not document then return reply.malformed("a list of series") end

local series = {}
for _, each in ipairs(document) do
  if type(each) ~= "table" or not each.datapoints then return reply.malformed("a list of series") end
  local labels, points, newest = tostring(each.target), each.datapoints, nil
  if #points < 2 then return { problem = labels .. " has too few points to tell if one is complete; widen the window" } end
  -- A point is [value, start].
  local step = points[2][2] - points[1][2]
  for _, point in ipairs(points) do
    -- summarize() can start its first point before the data that was asked for.
    if type(point[1]) == "number" and point[2] >= from and point[2] + step <= settled then
      newest = { labels = labels, value = point[1], time = point[2] + step }
    end
  end
  if not newest then return { problem = labels .. " has only nulls or incomplete points" } end
  table.insert(series, newest)
end
return { series = series }
