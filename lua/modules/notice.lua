-- The notice that `obj` describes, as text for a chat system.
local notice = {}

local MOST_NOTES = 10
local MAX_NOTE_LENGTH = 300
-- At up to 4 bytes for each once it is defused and in JSON, this fits the smallest limit on a body, Feishu's 20 KB.
local MAX_LENGTH = 4000
local ZERO_WIDTH_SPACE, ELLIPSIS = "\226\128\139", "\226\128\166"

-- The whole characters that fit. Length is in UTF-16 units, the stricter way to count: most emoji are two.
function notice.head(text, limit)
  if #text <= limit then return text end
  local position, length = 1, 0
  while position <= #text do
    local byte = text:byte(position)
    length = length + (byte >= 240 and 2 or 1)
    if length > limit then break end
    position = position + (byte >= 240 and 4 or byte >= 224 and 3 or byte >= 192 and 2 or 1)
  end
  return text:sub(1, position - 1)
end

-- As `head`, but the reader can see that something is missing.
function notice.shorten(text, limit)
  return notice.head(text, limit) == text and text or notice.head(text, limit - 1) .. ELLIPSIS
end

function notice.heading()
  local it = obj.notice
  return it.event .. ": " .. it.namespace .. "/" .. it.rollout .. ", release " .. it.releaseId
end

notice.LINK_TITLE = "Open in Sluice"

-- The release's page on a line of its own, or nothing without a shared dashboard. It is already escaped, as a URL.
function notice.linkLine()
  return obj.notice.url and "\n" .. obj.notice.url or ""
end

-- The newest lines of the record.
function notice.notes()
  local record, notes = obj.record or {}, {}
  for index = math.max(#record - MOST_NOTES + 1, 1), #record do
    table.insert(notes, record[index])
  end
  return notes
end

-- The heading, the message and the notes. Control characters become spaces, as each would take 6 bytes of JSON.
function notice.text()
  local lines = { notice.heading(), obj.notice.message }
  for _, note in ipairs(notice.notes()) do
    table.insert(lines, notice.shorten(note, MAX_NOTE_LENGTH))
  end
  return (notice.shorten(table.concat(lines, "\n"), MAX_LENGTH):gsub("[^\n -\255]", " "))
end

-- Puts a zero-width space after each match, which breaks markup that has no escape and looks the same.
function notice.defuse(text, pattern)
  return (text:gsub(pattern, "%0" .. ZERO_WIDTH_SPACE))
end

function notice.escapeHtml(text)
  return (text:gsub("[&<>]", { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }))
end

-- The result, for a service that puts its verdict inside a 200. `passing` has the codes that are worth another attempt.
function notice.verdict(service, codeField, reasonField, passing)
  local reply = json.decode(obj.reply.body)
  local code = type(reply) == "table" and tonumber(reply[codeField] or "")
  if not code and obj.reply.code >= 300 then return {} end
  -- A proxy may have answered in the service's place.
  if not code then return { retry = "the reply is not " .. service .. "'s" } end
  if code == 0 then return {} end
  local why = string.format("%s answered %d", service, code)
  if type(reply[reasonField]) == "string" then why = why .. ": " .. notice.shorten(reply[reasonField], MAX_NOTE_LENGTH) end
  return passing[code] and { retry = why } or { refused = why }
end

return notice
