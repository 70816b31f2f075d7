-- A Discord webhook. It checks no signature: the URL is the password.
local notice = require("notice")

local MAX_CONTENT_LENGTH = 2000
local OPEN, CLOSE = "```\n", "\n```"

if obj.reply then
  return {}
end

-- Angle brackets keep Discord from fetching a preview.
local link = obj.notice.url and "\n<" .. obj.notice.url .. ">" or ""
-- Nothing in a code block is markup, a link or a mention, so long as no backticks end the block.
local text = notice.shorten(notice.defuse(notice.text(), "[`@]"), MAX_CONTENT_LENGTH - #OPEN - #CLOSE - #link)

return {
  -- A decoded list stays a list when it is empty.
  body = { content = OPEN .. text .. CLOSE .. link, allowed_mentions = { parse = json.decode("[]") } },
  -- Otherwise Discord reports success even for a message that it fails to save.
  query = { wait = "true" },
}
