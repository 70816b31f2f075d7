-- A Slack incoming webhook, or any that imitates one.
local notice = require("notice")

local MAX_MESSAGE_LENGTH = 2000

if obj.reply then
  return {}
end

local lines = { notice.heading(), notice.head(obj.notice.message, MAX_MESSAGE_LENGTH), unpack(notice.notes()) }
-- Slack's imitators take a bare @channel as a mention.
local text = notice.defuse(notice.escapeHtml(table.concat(lines, "\n")), "@") .. notice.linkLine()

return {
  body = { text = text, mrkdwn = false, unfurl_links = false, unfurl_media = false },
  -- Slack checks no signature, but a relay in front of it can.
  signature = { message = "{body}", encoding = "hex", prefix = "sha256=", ["in"] = "header", name = "x-sluice-signature" },
}
