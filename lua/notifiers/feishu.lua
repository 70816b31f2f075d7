-- A Feishu or Lark custom bot. The signing key is the secret of the bot's signature check.
local notice = require("notice")

-- Both mean that Feishu is throttling.
local PASSING = { [11232] = true, [99991400] = true }

if obj.reply then
  return notice.verdict("Feishu", "code", "msg", PASSING)
end

-- Rich text, because its links and mentions are elements of their own, where a text message finds them in the text.
-- What looks like one is broken all the same.
local title, rest = notice.defuse(notice.text(), "[<@%]]"):match("^([^\n]*)\n?(.*)$")
local post = { title = title, content = { { { tag = "text", text = rest ~= "" and rest or title } } } }
if obj.notice.url then
  table.insert(post.content, { { tag = "a", text = notice.LINK_TITLE, href = obj.notice.url } })
end
local request = { body = { msg_type = "post", content = { post = { en_us = post } } } }

if obj.signed then
  local seconds = string.format("%d", obj.now)
  request.body.timestamp = seconds
  -- Feishu puts the time and the secret in the key, and signs an empty message.
  request.signature = { key = seconds .. "\n{key}", message = "", encoding = "base64", ["in"] = "body", name = "sign" }
end
return request
