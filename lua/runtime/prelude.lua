-- Runs before every script. It turns fengari's Lua 5.3 libraries into those of Lua 5.1, and adds json and require.
local debug, encodeJson, decodeJson, moduleSource = ...
local load, format, gsub, floor, ceil, modf = load, string.format, string.gsub, math.floor, math.ceil, math.modf
local insert, remove, tostring53, type, select = table.insert, table.remove, tostring, type, select

_VERSION = "Lua 5.1"
json = { encode = encodeJson, decode = decodeJson }
unpack, string.gfind, math.mod = table.unpack, string.gmatch, math.fmod
dofile, loadfile, string.dump, string.pack, table.move = nil

function print() end
function collectgarbage() return 0 end
function _G.load(chunk, name) return load(chunk, name, "t") end
loadstring = _G.load

local loaded = {}
function require(name)
  if not loaded[name] then
    local source, problem = moduleSource(name)
    if not source then error(problem, 2) end
    loaded[name] = load(source, "=" .. name, "t")()
  end
  return loaded[name]
end

-- A function's environment is its upvalue _ENV. One that uses no global has none.
local function findEnvironment(target)
  if target == 0 then return end
  local fn = type(target) == "function" and target or debug.getinfo((target or 1) + 2, "f").func
  for index = 1, 255 do
    local name, value = debug.getupvalue(fn, index)
    if name == "_ENV" then return fn, index, value end
    if not name then break end
  end
  return fn
end
function getfenv(target)
  local _, _, environment = findEnvironment(target)
  return environment or _G
end
function setfenv(target, environment)
  local fn, index = findEnvironment(target)
  if index then debug.upvaluejoin(fn, index, function() return environment end, 1) end
  return fn
end

function tostring(value)
  return type(value) == "number" and value .. "" or tostring53(value)
end

function string.format(pattern, ...)
  local values, count, index = { ... }, select("#", ...), 0
  pattern = gsub(pattern, "%%([-+ #%d.]*)(.)", function(flags, verb)
    if verb == "%" then return end
    index = index + 1
    local value = values[index]
    if (verb == "d" or verb == "i") and tonumber(value or "") and not flags:find(".", 1, true) then
      values[index] = modf(value) + 0 -- %d stops at 32 bits.
      return "%" .. flags .. ".0f"
    elseif verb:find("[diouxX]") and math.abs(tonumber(value or "") or 0) >= 2 ^ 31 then
      error("%" .. flags .. verb .. " takes numbers below 2^31; use plain %d", 0)
    elseif verb == "s" or verb == "v" then
      values[index] = tostring(value)
      return "%" .. flags .. "s"
    end
  end)
  return format(pattern, table.unpack(values, 1, count))
end

-- In a replacement, a % before anything but a digit or a % is itself.
function string.gsub(text, pattern, replacement, limit)
  if type(replacement) == "string" then
    replacement = gsub(replacement, "%%(.?)", function(after) return not after:find("[%d%%]") and "%%" .. after end)
  end
  return gsub(text, pattern, replacement, limit)
end

-- Adding 0 makes a double of fengari's 32-bit integer.
function math.floor(x) return floor(x) + 0 end
function math.ceil(x) return ceil(x) + 0 end
function math.pow(x, y) return x ^ y end
function math.log10(x) return math.log(x, 10) end
function math.ldexp(x, exponent) return x * 2 ^ exponent end
math.atan2 = math.atan
-- A result must depend on nothing but the script and its input.
math.randomseed(1)

function table.getn(list) return #list end
function table.maxn(list)
  local highest = 0
  for key in pairs(list) do
    if type(key) == "number" and key > highest then highest = key end
  end
  return highest
end
function table.insert(list, ...)
  local position, value = ...
  if select("#", ...) == 2 and (position > #list or position < 1) then list[position] = value else insert(list, ...) end
end
function table.remove(list, position)
  if position == nil or (position >= 1 and position <= #list) then return remove(list, position) end
end
