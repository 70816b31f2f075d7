-- InfluxDB. The query is Flux if options.org is given, and otherwise InfluxQL on options.database. It sets its own time range.
local reply = require("reply")

local options = obj.options or {}
-- Collectors write in batches, so a bucket goes on filling just after it ends.
local settled = reply.settled(10)
local isFlux = (options.org or "") ~= ""

if not obj.reply then
  if isFlux then
    if obj.query:find('timeSrc%s*:%s*"_start"') then error("a bucket's end tells whether it is complete; leave out timeSrc", 0) end
    return {
      method = "POST",
      path = "/api/v2/query",
      query = { org = options.org },
      headers = { ["content-type"] = "application/json", accept = "application/csv" },
      body = '{"query":' .. json.encode(obj.query) .. ',"dialect":{"annotations":["group","datatype","default"]}}',
    }
  end
  if (options.database or "") == "" then error("influxdb needs options.database for InfluxQL, or options.org for Flux", 0) end
  return { method = "GET", path = "/query", query = { db = options.database, rp = options.retentionPolicy, q = obj.query, epoch = "ms" } }
end

local document = obj.reply.body:find("^%s*{") and reply.decode(obj.reply.body) or {}
local words = document.error or document.message
if obj.reply.code ~= 200 then return reply.failure(words) end
if words then return { problem = "InfluxDB says: " .. words } end

local NOT_ONE = "the query must reduce to one number per series"

-- The query's range usually cuts into the oldest bucket, so that one is never taken.
local function seriesOf(groups, isBucketed)
  local series = {}
  for _, points in ipairs(groups) do
    local times, oldest, newest = {}, math.huge, nil
    for _, point in ipairs(points) do
      if #points > 1 and (not point.time or times[point.time]) then return { problem = NOT_ONE .. "; aggregate the rows" } end
      if point.time then times[point.time], oldest = true, math.min(oldest, point.time) end
    end
    for _, point in ipairs(points) do
      local isComplete = not isBucketed or not point.time or (not point.isCut and point.time <= settled and point.time > oldest)
      if point.value and isComplete and (not newest or point.time > newest.time) then newest = point end
    end
    if not newest then return { problem = points.labels .. " has only nulls or incomplete points" } end
    table.insert(series, { labels = points.labels, value = newest.value, time = newest.time })
  end
  return { series = series }
end

local function readInfluxQL()
  if not document.results or not document.results[1] then return reply.malformed("a statement's result") end
  for _, result in ipairs(document.results) do
    if result.error then return { problem = "InfluxDB says: " .. result.error } end
    if result.messages and result.messages[1] then return { problem = "InfluxDB warns: " .. result.messages[1].text } end
    if result.partial then return { problem = "the reply is partial" } end
  end
  if #document.results > 1 then return { problem = NOT_ONE .. "; send one statement" } end

  local text = obj.query:lower()
  local fields = text:match("select(.-)%sfrom[%s(\"]") or ""
  local isAggregate = fields:gsub("last%s*%(", ""):find("[%w_]%s*%(") ~= nil
  local hasStart = text:find('%f[%w_]time"?%s*>') or text:find('<=?%s*"?time%f[^%w_]')
  -- An outer aggregate folds a subquery's buckets away.
  local outer = isAggregate and text:gsub("from%s*%b()", "from ") or text
  local duration, width = outer:match("group%s+by.-%f[%w_]time%s*%(%s*(%w+)"), 0
  local SECONDS = { ms = 0.001, s = 1, m = 60, h = 3600, d = 86400, w = 604800 }
  for count, unit in (duration or ""):gmatch("(%d+)(%a+)") do width = width + tonumber(count) * (SECONDS[unit] or 0) end

  local groups = {}
  for _, each in ipairs(document.results[1].series or {}) do
    if each.partial then return { problem = "the reply is partial" } end
    local column = not obj.select and #each.columns == 2 and 2
    for index, name in ipairs(each.columns) do
      if name == obj.select then column = index end
    end
    if not column or each.columns[1] ~= "time" then return { problem = NOT_ONE .. "; ask for one column, or name one in select" } end
    local points = { labels = reply.labelsOf(each.name or "", each.tags) }
    for _, row in ipairs(each.values or {}) do
      if row[column] and type(row[column]) ~= "number" then return { problem = NOT_ONE .. ", not text" } end
      -- A lone aggregate is stamped with the start of the range, which says nothing of how new its data is.
      local isDated = duration or not isAggregate or #each.values > 1
      if row[1] == 0 or not (isDated or hasStart) then
        return { problem = "the query covers all time; add a range such as WHERE time > now() - 1m" }
      end
      table.insert(points, { value = row[column], time = isDated and row[1] / 1000 + width or nil })
    end
    -- A range with an end of its own cuts into the newest bucket too.
    if duration and #points > 0 and text:find('%f[%w_]time"?%s*<') then
      points[points[1].time > points[#points].time and 1 or #points].isCut = true
    end
    table.insert(groups, points)
  end
  return seriesOf(groups, duration ~= nil)
end

-- Flux writes times in UTC. Counting years from March puts the leap day last.
local function secondsOf(text)
  local year, month, day, hour, minute, second = (text or ""):match("^(%d+)-(%d+)-(%d+)T(%d+):(%d+):([%d.]+)Z$")
  if not year then return nil end
  year, month = tonumber(year), tonumber(month) - 3
  if month < 0 then year, month = year - 1, month + 12 end
  local leapDays = math.floor(year / 4) - math.floor(year / 100) + math.floor(year / 400)
  local days = year * 365 + leapDays + math.floor((153 * month + 2) / 5) + tonumber(day) - 719469
  return days * 86400.0 + tonumber(hour) * 3600 + tonumber(minute) * 60 + tonumber(second)
end

-- Gives nil if the text stops in the middle of a row.
local function rowsOf(text)
  local rows, row, at = {}, {}, 1
  while at <= #text do
    local cell
    while text:sub(at, at) == '"' do
      local part, after = text:match('^"([^"]*)"()', at)
      if not part then return nil end
      cell, at = cell and cell .. '"' .. part or part, after
    end
    local bare, mark, after = text:match("^([^,\r\n]*)\r?([,\n])()", at)
    if not bare then return nil end
    table.insert(row, cell or bare)
    if mark == "\n" then
      if #row > 1 or row[1] ~= "" then table.insert(rows, row) end
      row = {}
    end
    at = after
  end
  return #row == 0 and rows or nil
end

local function readFlux()
  local rows = rowsOf(obj.reply.body)
  local malformed = reply.malformed("whole annotated CSV")
  -- Even a result without tables ends in a line break.
  if not rows or obj.reply.body == "" then return malformed end
  local groups, byTable, notes, header, firstResult = {}, {}, {}, nil, nil
  for _, row in ipairs(rows) do
    if row[1]:find("^#") then
      notes[row[1]], header = row, nil
    elseif not header then
      if row[2] ~= "error" and not (notes["#group"] and row[3] == "table") then return malformed end
      header = row
    elseif header[2] == "error" then
      -- A query that fails once the reply has begun still has a 200.
      return { problem = "InfluxDB says: " .. tostring(row[2]) }
    elseif #row ~= #header then
      return malformed
    else
      local cells, tags = {}, {}
      for index, name in ipairs(header) do
        cells[name] = row[index] ~= "" and row[index] or (notes["#default"] or {})[index] or ""
        if notes["#group"][index] == "true" and name ~= "_start" and name ~= "_stop" then tags[name] = cells[name] end
      end
      firstResult = firstResult or cells.result
      if cells.result ~= firstResult then return { problem = NOT_ONE .. "; yield one result" } end
      local cell = cells[obj.select or "_value"]
      local value = cell and cell:find("^[-+]?[%d.]") and tonumber(cell)
      if not value and cell ~= "" then return { problem = NOT_ONE .. ", in the column " .. (obj.select or "_value") } end
      if not byTable[cells.table] then
        byTable[cells.table] = { labels = reply.labelsOf("", tags) }
        table.insert(groups, byTable[cells.table])
      end
      -- aggregateWindow() stamps a bucket with its end, and ends the last one where the range does.
      table.insert(byTable[cells.table], { value = value, time = secondsOf(cells._time), isCut = cells._time == cells._stop })
    end
  end
  local stopsBeforeHeader = #rows > 0 and not header
  if stopsBeforeHeader or (header and header[2] == "error") then return malformed end
  return seriesOf(groups, obj.query:find("aggregateWindow%s*%(") ~= nil)
end

if isFlux then return readFlux() end
return readInfluxQL()
