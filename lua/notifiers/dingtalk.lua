-- A DingTalk custom bot. The signing key is the bot's secret, which starts with SEC.
local notice = require("notice")

-- -1 is a busy server. The others are the new and old codes for sending too fast.
local PASSING = { [-1] = true, [410100] = true, [130101] = true }

if obj.reply then
  return notice.verdict("DingTalk", "errcode", "errmsg", PASSING)
end

local request = {
  body = {
    msgtype = "text",
    -- A text message has no markup but @ and [emoticons].
    text = { content = notice.defuse(notice.text(), "[@%[]") .. notice.linkLine() },
    at = { isAtAll = false },
    -- Lets DingTalk drop a repeat.
    msgUuid = obj.notice.id,
  },
}

if obj.signed then
  local milliseconds = string.format("%d000", obj.now)
  request.query = { timestamp = milliseconds }
  request.signature = { message = milliseconds .. "\n{key}", encoding = "base64", ["in"] = "query", name = "sign" }
end
return request
