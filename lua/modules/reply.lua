-- What the scripts of metric sources share: the range to ask for, and the reading of the reply.
local reply = {}

local EXCERPT_BYTES = 300

-- json.decode drops nulls, which would hide a missing value or shift a list, so each null outside a string becomes false,
-- or the JSON value `null` if that is given.
function reply.keepNulls(text, null)
  if not text:find("null", 1, true) then return text end
  text = text:gsub("\\.", { ['\\"'] = "\\u0022" })
  return (text:gsub('([^"]*)("?[^"]*"?)', function(bare, quoted) return bare:gsub("null", null or "false") .. quoted end))
end

function reply.decode(text)
  local document = json.decode(reply.keepNulls(text))
  return type(document) == "table" and document or nil
end

-- The start of the body, on one line and in whole characters.
function reply.excerpt()
  local text = obj.reply.body:sub(1, EXCERPT_BYTES)
  if #obj.reply.body > EXCERPT_BYTES then text = text:gsub("[\192-\255][\128-\191]*$", "") end
  return (text:gsub("%s+", " "))
end

-- The result for a reply with an error's code. `words` are the vendor's, if it gave any.
function reply.failure(words)
  return { problem = "HTTP " .. obj.reply.code .. ": " .. (type(words) == "string" and words or reply.excerpt()) }
end

-- The result for a reply that is not what was asked for.
function reply.malformed(expected)
  return { problem = "the reply is not " .. expected .. ": " .. reply.excerpt() }
end

function reply.labelsOf(name, tags)
  local parts = {}
  for key, value in pairs(tags or {}) do table.insert(parts, key .. "=" .. tostring(value)) end
  table.sort(parts)
  return name .. "{" .. table.concat(parts, ",") .. "}"
end

-- The time up to which the source has all its data. In a comparison it also gives the time to count from, which is the same
-- at every sample, and early enough to come before the other.
function reply.settled(lagSeconds)
  local lag = tonumber((obj.options or {}).lagSeconds or lagSeconds)
  if not lag or lag < 0 then error("options.lagSeconds must be a number of seconds, 0 or more", 0) end
  return math.floor(obj.now - lag), obj.countFrom and (math.floor((obj.countFrom - lag) / 60) - 1) * 60
end

-- The result for groups of complete points, each group with its `labels` and each point with a `value` and a `time`.
-- A group gives its newest point, or in a comparison its total.
function reply.newestOrTotal(groups)
  local series = {}
  for _, points in ipairs(groups) do
    local newest, total = nil, 0
    for _, point in ipairs(points) do
      total = total + point.value
      if not newest or point.time > newest.time then newest = point end
    end
    local taken = obj.countFrom and { value = total } or newest
    if not taken then return { problem = points.labels .. " has only nulls or incomplete points" } end
    table.insert(series, { labels = points.labels, value = taken.value, time = taken.time })
  end
  return { series = series }
end

return reply
