-- The list of files, folders and symbols that `@` opens in the chat window.
local M = {}

--- The column of the `@` before the cursor, from 1, and what has been typed after it.
local function mention_at_cursor()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col('.') - 1)
  return before:match('%s()@([^%s@"]*)$')
end

local function offer(about)
  local start, typed = mention_at_cursor()
  local clients = require('midline.client')
  local is_attached = about and vim.api.nvim_buf_is_loaded(about) and clients.get(about)
  local client = is_attached or clients.get()
  if not (start and client) or vim.fn.complete_info({ 'selected' }).selected >= 0 then
    return
  end
  local params = { typed = typed, textDocument = is_attached and vim.lsp.util.make_text_document_params(about) or nil }
  client:request('midline/mentions', params, function(_, found)
    local now_start, now_typed = mention_at_cursor()
    if found and vim.fn.mode() == 'i' and now_start == start and now_typed == typed then
      vim.fn.complete(start, vim.tbl_map(function(choice)
        -- The server has filtered them, and not by their start.
        return { word = choice.mention .. ' ', menu = choice.kind == 'symbol' and choice.path or choice.kind, equal = 1 }
      end, found.items))
    end
  end, is_attached and about or nil)
end

--- `about` gives the buffer that the chat is about.
function M.attach(buffer, about)
  vim.bo[buffer].completeopt = 'menuone,noselect'
  -- Only a typed key asks. Showing the list counts as a change too.
  vim.api.nvim_create_autocmd('InsertCharPre', {
    buffer = buffer,
    callback = vim.schedule_wrap(function()
      offer(about())
    end),
  })
end

return M
