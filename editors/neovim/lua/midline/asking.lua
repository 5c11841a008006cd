-- Asking for a suggestion at once. Neovim itself waits for 200 ms without a key, which a steady
-- typist never gives it.
local M = {}

--- The place at which the user dismissed the last suggestion.
local dismissed

--- Neovim has no public way to ask. Without this one, its own delayed request still comes.
local function completor_of(buffer)
  local completor = vim.tbl_get(vim.lsp, '_capability', 'all', 'inline_completion', 'active', buffer)
  return completor and completor.request and completor.reset_timer and completor.handler and completor or nil
end

local function here()
  return { vim.api.nvim_get_current_buf(), vim.b.changedtick, vim.api.nvim_win_get_cursor(0) }
end

local function ask(buffer, kind)
  local completor = completor_of(buffer)
  local client = require('midline.client').get(buffer)
  local is_typing = buffer == vim.api.nvim_get_current_buf() and vim.fn.mode() == 'i'
  if not (is_typing and completor and client) or vim.deep_equal(dismissed, here()) then
    return
  end
  -- Neovim would show an answer that was already on its way when the user moved on.
  function completor:handler(failure, result, context)
    local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
    local cursor = vim.lsp.util.make_position_params(0, encoding).position
    if vim.deep_equal(context.params.position, cursor) and not vim.deep_equal(dismissed, here()) then
      getmetatable(self).handler(self, failure, result, context)
    end
  end
  completor:reset_timer()
  completor:request(vim.lsp.protocol.InlineCompletionTriggerKind[kind or 'Automatic'])
end

--- Neovim keeps an item until the next answer, and would accept it as if no key had come since.
local function follow_cursor(completor)
  local item = completor.current
  if not (item and item.range and type(item.insert_text) == 'string') then
    return
  end
  local row, start, _, finish = item.range:to_extmark()
  local cursor_row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = vim.api.nvim_get_current_line()
  local typed = line:sub(start + 1, column)
  local is_along = cursor_row - 1 == row and column >= start and vim.startswith(item.insert_text, typed)
  if not is_along or typed == item.insert_text then
    return completor:abort()
  end
  item.insert_text = item.insert_text:sub(#typed + 1)
  item.range = vim.range.lsp(completor.bufnr, {
    start = { line = row, character = column },
    ['end'] = { line = row, character = math.min(finish + #typed, #line) },
  }, 'utf-8')
end

function M.after_key(event)
  dismissed = vim.deep_equal(dismissed, here()) and dismissed or nil
  local completor = require('midline.client').get(event.buf) and completor_of(event.buf)
  if completor then
    follow_cursor(completor)
    -- After Neovim's own handler, which starts the delay.
    vim.schedule(function()
      ask(event.buf)
    end)
  end
end

--- No more comes until the text changes, the cursor moves or the user asks.
function M.dismiss()
  dismissed = here()
end

--- It passes the confidence gate, and brings alternatives.
function M.by_hand()
  dismissed = nil
  vim.schedule(function()
    ask(vim.api.nvim_get_current_buf(), 'Invoked')
  end)
  return require('midline.client').get(0) ~= nil
end

function M.suggestion_grew(_, grown)
  local buffer = vim.api.nvim_get_current_buf()
  if vim.uri_from_bufnr(buffer) == grown.uri and vim.lsp.util.buf_versions[buffer] == grown.version then
    ask(buffer)
  end
end

return M
