-- New Relic's NerdGraph. The query is NRQL, and `select` names the column if there are several.
-- An account may run 3,000 queries a minute, which Sluice shares with every other client.
-- requestsPerMinute: 300
local reply = require("reply")

local MOST_FACETS = 5000

local options = obj.options or {}
-- Agents send their data in batches, so the latest minute is not all there.
local settled, countFrom = reply.settled(60)

-- A keyword counts only outside quotes, comments and subqueries.
local function clausesOf(text)
  local CLOSERS = { ["'"] = "'", ['"'] = '"', ["`"] = "`", ["--"] = "\n", ["//"] = "\n", ["/*"] = "*/" }
  local kept, at = {}, 1
  while at <= #text do
    local opener = CLOSERS[text:sub(at, at + 1)] and text:sub(at, at + 1) or text:sub(at, at)
    local last = at
    if CLOSERS[opener] then last = select(2, text:find(CLOSERS[opener], at + #opener, true)) or #text end
    table.insert(kept, CLOSERS[opener] and " " or opener)
    at = last + 1
  end
  return table.concat(kept):gsub("%b()", " "):upper()
end

local clauses = clausesOf((obj.query:gsub("\\.", "")))
local function has(keyword) return clauses:find("%f[%w_.]" .. keyword .. "%f[^%w_.]") ~= nil end

if not obj.reply then
  if not (options.accountId or ""):match("^%d+$") then error("newrelic needs options.accountId, the account's number", 0) end
  if countFrom and has("TIMESERIES") then error("a comparison needs one total; leave out TIMESERIES", 0) end
  local nrql = obj.query
  if not has("SINCE") and not has("UNTIL") then
    nrql = nrql .. string.format("\nSINCE %.0f000 UNTIL %.0f000", countFrom or settled - (obj.windowSeconds or 60), settled)
  end
  -- Otherwise only the top ten facets come back.
  if has("FACET") and not has("LIMIT") then nrql = nrql .. "\nLIMIT MAX" end
  local graphql = "query($nrql: Nrql!) { actor { account(id: " .. options.accountId
    .. ") { nrql(query: $nrql) { results metadata { facets messages } } } } }"
  return {
    method = "POST",
    path = "/graphql",
    headers = { ["content-type"] = "application/json" },
    body = '{"query":' .. json.encode(graphql) .. ',"variables":{"nrql":' .. json.encode(nrql) .. "}}",
  }
end

local document = reply.decode(obj.reply.body) or {}
local words = document.errors and document.errors[1] and (document.errors[1].message or "an error without a message")
if obj.reply.code ~= 200 then return reply.failure(words) end
-- GraphQL reports errors with a 200, sometimes beside part of the data.
if words then return { problem = "New Relic says: " .. words } end
local answer = (((document.data or {}).actor or {}).account or {}).nrql
if not answer or type(answer.results) ~= "table" then return reply.malformed("an NRQL result") end
local metadata = answer.metadata or {}
if metadata.messages and metadata.messages[1] then return { problem = "New Relic warns: " .. table.concat(metadata.messages, "; ") } end

local notValues = { facet = true, beginTimeSeconds = true, endTimeSeconds = true, inspectedCount = true, timestamp = true }
for _, name in ipairs(metadata.facets or {}) do notValues[name] = true end

-- percentile() puts its number in a table of its own.
local function leavesOf(value, leaves)
  if type(value) ~= "table" then table.insert(leaves, value) return end
  for _, item in pairs(value) do leavesOf(item, leaves) end
end

local order, seen, newest = {}, {}, {}
for _, row in pairs(answer.results) do
  if type(row) ~= "table" then return reply.malformed("an NRQL result") end
  local facets, values, isPercentile = {}, {}, false
  if row.facet ~= nil then leavesOf(row.facet, facets) end
  for index, facet in ipairs(facets) do facets[index] = facet == false and "null" or tostring(facet) end
  local labels = table.concat(facets, ",")
  for name, value in pairs(row) do
    if name == obj.select or (not obj.select and not notValues[name]) then
      leavesOf(value, values)
      isPercentile = type(value) == "table"
    end
  end
  local value = values[1]
  -- A percentile of 0 cannot be told from one of no events.
  if isPercentile and value == 0 then value = false end
  if #values ~= 1 or (value and type(value) ~= "number") or (seen[labels] and not row.endTimeSeconds) then
    return { problem = "the query must reduce to one number per series; use one aggregate, or name a column in select" }
  end
  if not seen[labels] then table.insert(order, labels) end
  seen[labels] = true
  local time = row.endTimeSeconds or (row.timestamp and row.timestamp / 1000) or nil
  if value and (row.endTimeSeconds or 0) <= settled and (not newest[labels] or time > newest[labels].time) then
    newest[labels] = { labels = labels, value = value, time = time }
  end
end

-- The reply does not say when facets were left out.
if has("FACET") and #order >= math.min(tonumber(clauses:match("%sLIMIT%s+(%d+)")) or MOST_FACETS, MOST_FACETS) then
  return { problem = "the facets fill the query's LIMIT, so some may be missing" }
end

local series = {}
for _, labels in ipairs(order) do
  if not newest[labels] then return { problem = (labels == "" and "the result" or labels) .. " has only nulls or incomplete points" } end
  table.insert(series, newest[labels])
end
return { series = series }
