-- A Google Chat incoming webhook. It checks no signature: the URL is the password.
local notice = require("notice")

if obj.reply then
  return {}
end

-- A card, because its HTML can be escaped and the markup of a text message cannot.
-- An entity takes up to 5 bytes, which keeps the longest text under the limit of 32,000.
local html = notice.escapeHtml(notice.text()):gsub("^[^\n]*", "<b>%0</b>", 1):gsub("\n", "<br>")
local widgets = { { textParagraph = { text = html } } }
if obj.notice.url then
  local button = { text = notice.LINK_TITLE, onClick = { openLink = { url = obj.notice.url } } }
  table.insert(widgets, { buttonList = { buttons = { button } } })
end

return {
  body = {
    -- Shown where a card cannot be, as in a phone's notification.
    fallbackText = notice.defuse(notice.text():match("^[^\n]*"), "[<@]"),
    cardsV2 = { { cardId = "notice", card = { sections = { { widgets = widgets } } } } },
  },
}
