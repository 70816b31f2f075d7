-- The _search of Elasticsearch or OpenSearch. The query is the JSON body, with its own time range, and `select` is a dotted path to the number:
-- hits.total.value, aggregations.latency.values.95.0, or aggregations.pods.buckets.*.doc_count.
local reply = require("reply")

if not obj.reply then
  local index = (obj.options or {}).index
  if not index or index == "" then error("elasticsearch needs options.index, the index or pattern to search", 0) end
  return {
    method = "POST",
    path = "/" .. index:gsub("[^%w%-_.*,:]", function(char) return string.format("%%%02X", char:byte()) end) .. "/_search",
    -- By default a pattern that matches no index counts 0, and counting stops at 10,000.
    query = { allow_no_indices = "false", allow_partial_search_results = "false", track_total_hits = "true" },
    headers = { ["content-type"] = "application/json" },
    body = obj.query,
  }
end

local document = reply.decode(obj.reply.body) or {}
local words = document.error
if type(words) == "table" then words = ((words.root_cause or {})[1] or words).reason or words.type end
if obj.reply.code ~= 200 then return reply.failure(words) end
local shards, clusters = document._shards, document._clusters or {}
if words or not shards or not document.hits then return reply.malformed("a search result") end
if document.timed_out then return { problem = "the search timed out" } end
if document.terminated_early then return { problem = "the search stopped early" } end
if shards.failed > 0 or shards.successful < shards.total then
  local reason = (((shards.failures or {})[1] or {}).reason or {}).reason
  return { problem = string.format("only %d of %d shards answered", shards.successful, shards.total) .. (reason and ": " .. reason or "") }
end
if (clusters.successful or 0) < (clusters.total or 0) then return { problem = "a remote cluster did not answer in full" } end
if shards.total == 0 then return { problem = "no open index matches options.index" } end

local path = obj.select or "hits.total.value"
local hits = document.hits
-- Before version 7 the total is a bare number.
if type(hits.total) == "number" then hits.total = { value = hits.total, relation = "eq" } end
if path:find("^hits%.total") then
  if hits.total and hits.total.relation ~= "eq" then return { problem = "the total is only a lower bound" } end
elseif hits.total and hits.total.value == 0 and hits.total.relation == "eq" then
  -- A sum over no documents is 0, which would pass for a measurement.
  return { series = {} }
end

local steps, series, problem = {}, {}, nil
for step in path:gmatch("[^.]+") do table.insert(steps, step) end

local function collect(value, depth, place)
  if depth > #steps and type(value) == "number" then
    table.insert(series, { labels = place:sub(2), value = value })
  elseif not value then
    problem = place:sub(2) .. " is null or missing"
  elseif depth > #steps or type(value) ~= "table" then
    problem = "the query must reduce to one number per series, and " .. path .. " does not lead to one"
  elseif (value.sum_other_doc_count or 0) > 0 or (value.doc_count_error_upper_bound or 0) ~= 0 then
    problem = place:sub(2) .. " leaves out some buckets; raise its size"
  elseif value.after_key then
    problem = place:sub(2) .. " is paged; use a terms aggregation"
  elseif value.doc_count == 0 and steps[#steps] ~= "doc_count" then
    -- The same goes for one bucket. Among several, leaving it out would let the others pass alone.
    if path:find("*", 1, true) then problem = place:sub(2) .. " has no documents" end
  elseif steps[depth] == "*" then
    for key, item in pairs(value) do
      local name = type(item) == "table" and (item.key_as_string or item.key) or (type(key) == "number" and key - 1 or key)
      collect(item, depth + 1, place .. "." .. (type(name) == "table" and json.encode(name) or tostring(name)))
    end
  else
    -- A name may hold dots itself, as a percentile's does, so the longest that exists wins.
    for last = #steps, depth, -1 do
      local name = table.concat(steps, ".", depth, last)
      if value[name] ~= nil then return collect(value[name], last + 1, place .. "." .. name) end
    end
    local index = steps[depth]:match("^%d+$")
    collect(index and value[tonumber(index) + 1], depth + 1, place .. "." .. steps[depth])
  end
end

collect(document, 1, "")
table.sort(series, function(a, b) return a.labels < b.labels end)
return problem and { problem = problem } or { series = series }
