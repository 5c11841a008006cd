-- Taking a part of the ghost text, or dismissing it.
local M = {}

--- Accepts the start of the suggestion that `part_of` picks. False if none is showing.
local function accept_part(part_of)
  return vim.lsp.inline_completion.get({
    on_accept = function(item)
      local row, column = unpack(vim.api.nvim_win_get_cursor(0))
      -- The item may be from before the last keys, which agreed with it.
      local start = item.range and select(2, item.range:to_extmark()) or column
      local rest = item.insert_text:sub(math.max(column - start, 0) + 1)
      local part = part_of(rest)
      if part == rest then
        return item
      end
      -- The rest of the line stays until the whole suggestion is taken.
      local lines = vim.split(part, '\n')
      vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column, lines)
      vim.api.nvim_win_set_cursor(0, { row + #lines - 1, #lines[#lines] + (#lines == 1 and column or 0) })
    end,
  })
end

function M.accept_word()
  return accept_part(function(text)
    return text:match('^%s*[%w_\128-\255]+') or text:match('^%s*[^%s%w_\128-\255]+') or text
  end)
end

function M.accept_line()
  return accept_part(function(text)
    return text:match('^%s*[^\n]+') or text
  end)
end

function M.dismiss()
  require('midline.asking').dismiss()
  return vim.lsp.inline_completion.get({ on_accept = function() end }) or require('midline.next_edit').dismiss()
end

return M
