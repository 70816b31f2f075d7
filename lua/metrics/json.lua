-- Any server that answers a GET with JSON. The query is the path, and `select` picks the numbers: $.windows[0].burn, or $.pods[*].errors.
local reply = require("reply")

if not obj.reply then
  return { path = obj.query }
end

if obj.reply.code ~= 200 then
  return { problem = "HTTP " .. obj.reply.code }
end
-- A null must not read as false, which counts as 0.
local document = json.decode(reply.keepNulls(obj.reply.body, '"null"'))
if document == nil then
  return { problem = "the reply is not JSON" }
end

-- Each step is a field's name, a list's index from 0, or * for every item.
local function stepsOf(path)
  local steps, rest = {}, (path:gsub("^%$", ""))
  while rest ~= "" do
    local step, after = rest:match("^%.([^.%[]+)(.*)$")
    if not step then step, after = rest:match("^%['([^']*)'%](.*)$") end
    if not step then
      step, after = rest:match("^%[([%d*]+)%](.*)$")
      step = tonumber(step) and tonumber(step) + 1 or step
    end
    if not step then return nil end
    table.insert(steps, step)
    rest = after
  end
  return steps
end

local steps = stepsOf(obj.select or "$")
if not steps then
  return { problem = "select is not a path; write it like $.windows[0].burn" }
end

local series, problem = {}, nil

local function collect(value, depth, place)
  local step = steps[depth]
  if step == nil then
    local number = type(value) == "boolean" and (value and 1 or 0) or tonumber(value)
    if number then table.insert(series, { labels = place, value = number }) else problem = place .. " is not a number" end
  elseif type(value) ~= "table" then
    problem = place .. " has nothing in it"
  elseif step == "*" then
    for key, item in pairs(value) do
      collect(item, depth + 1, place .. (type(key) == "number" and "[" .. (key - 1) .. "]" or "." .. key))
    end
  else
    collect(value[step], depth + 1, place .. (type(step) == "number" and "[" .. (step - 1) .. "]" or "." .. step))
  end
end

collect(document, 1, "$")
return problem and { problem = problem } or { series = series }
