-- A Microsoft Teams Workflows webhook. It checks no signature: the URL is the password.
local notice = require("notice")

-- A workflow answers before it posts, so its reply tells nothing more. The older connectors put a failure inside a 200.
if obj.reply then
  local code = tonumber(obj.reply.body:match("Teams endpoint returned HTTP error (%d+)") or "")
  if not code then return {} end
  local why = string.format("Teams answered %d", code)
  return (code == 429 or code >= 500) and { retry = why } or { refused = why }
end

-- A TextRun, unlike a TextBlock, is not read as Markdown. That leaves <at> and {{DATE()}}.
local function paragraph(text, weight)
  return { type = "RichTextBlock", inlines = { { type = "TextRun", text = notice.defuse(text, "[<{]"), weight = weight } } }
end

-- Clients differ over a line break inside a run, so each line has a block. The last takes the rest, to stay under 28 KB.
local MOST_BLOCKS = 40
local lines = {}
for line in notice.text():gmatch("[^\n]+") do
  if #lines < MOST_BLOCKS then table.insert(lines, line) else lines[#lines] = lines[#lines] .. " " .. line end
end

local blocks = {}
for index, line in ipairs(lines) do
  blocks[index] = paragraph(line, index == 1 and "Bolder" or nil)
end

local card = { ["$schema"] = "http://adaptivecards.io/schemas/adaptive-card.json", type = "AdaptiveCard", version = "1.2", body = blocks }
if obj.notice.url then
  card.actions = { { type = "Action.OpenUrl", title = notice.LINK_TITLE, url = obj.notice.url } }
end
return {
  body = { type = "message", attachments = { { contentType = "application/vnd.microsoft.card.adaptive", content = card } } },
}
