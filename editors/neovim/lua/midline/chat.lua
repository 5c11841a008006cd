-- The chat window: a Markdown buffer with the conversation, and a prompt on its last line.
local M = {}

local request = require('midline.request')
local sources = require('midline.sources')
local PROMPT = '> '
local buffer
local messages = {}
-- The buffer that questions are about, and the lines that were selected for the next one.
local source, selected

local function is_open()
  return buffer and vim.api.nvim_buf_is_loaded(buffer)
end

--- Above the prompt.
local function write(text)
  if not is_open() then
    return
  end
  local row = vim.api.nvim_buf_line_count(buffer) - 2
  local last = vim.api.nvim_buf_get_lines(buffer, row, row + 1, false)[1]
  vim.api.nvim_buf_set_text(buffer, row, #last, row, #last, vim.split((text:gsub('\r', '')), '\n'))
end

local function target()
  local params = { range = selected }
  selected = nil
  if source and vim.api.nvim_buf_is_loaded(source) and require('midline.client').get(source) then
    params.textDocument = vim.lsp.util.make_text_document_params(source)
    return params, source
  end
  return {}, nil
end

local function ask(question)
  request.cancel()
  local params, about = target()
  local turn, answer, context = { role = 'user', content = question }, '', { files = {}, notes = {} }
  table.insert(messages, turn)
  params.messages = messages
  write(('## %s\n\n'):format(question))
  request.start(about, 'midline/chat', params, function(partial)
    context = partial.context or context
    turn.selection = context.selection
    answer = answer .. (partial.text or '')
    write(partial.text or '')
    request.show_progress(answer == '' and 'reading' or 'answering')
  end, function(failure, result)
    if answer ~= '' then
      table.insert(messages, { role = 'assistant', content = answer })
    elseif failure ~= 'Stopped.' then
      -- One that was refused would be refused again, and take the next one with it.
      table.remove(messages)
    end
    local notes = vim.list_slice(context.notes)
    table.insert(notes, failure or result.finishReason == 'length' and 'The answer was cut short.' or nil)
    local _, n_fences = ('\n' .. answer):gsub('\n```', '')
    write((n_fences % 2 == 1 and '\n```' or '') .. (answer ~= '' and '\n\n' or ''))
    write(sources.listed(context))
    for _, note in ipairs(notes) do
      write(('_%s_\n\n'):format(note))
    end
  end)
end

function M.submit()
  local question = vim.trim((vim.fn.getline('$'):gsub('^>', '')))
  vim.api.nvim_buf_set_lines(buffer, -2, -1, false, { PROMPT })
  vim.api.nvim_win_set_cursor(0, { vim.fn.line('$'), #PROMPT })
  if question ~= '' then
    ask(question)
  end
end

--- A source under the cursor is opened, and otherwise the question is sent.
local function enter()
  if not sources.open_under_cursor(source) then
    M.submit()
  end
end

local function clear()
  request.cancel()
  messages = {}
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, { '', PROMPT })
end

local function open()
  if not is_open() then
    buffer = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_name(buffer, 'midline://chat/' .. buffer)
    vim.bo[buffer].filetype = 'markdown'
    clear()
    require('midline.mentions').attach(buffer, function()
      return source
    end)
    vim.keymap.set('i', '<CR>', function()
      local is_choosing = vim.fn.complete_info({ 'selected' }).selected >= 0
      return is_choosing and '<C-y>' or "<Cmd>lua require('midline.chat').submit()<CR>"
    end, { buffer = buffer, expr = true, desc = 'Midline: send' })
    vim.keymap.set('n', '<CR>', enter, { buffer = buffer, desc = 'Midline: open a source, or send' })
    vim.keymap.set('n', '<2-LeftMouse>', function()
      sources.open_under_cursor(source)
    end, { buffer = buffer })
    vim.keymap.set({ 'n', 'i' }, '<C-c>', request.cancel, { buffer = buffer, desc = 'Midline: stop' })
    vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer })
  end
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, true, { split = 'right', win = -1, style = 'minimal' })
    vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  end
  vim.api.nvim_set_current_win(window)
  vim.api.nvim_win_set_cursor(window, { vim.fn.line('$'), #PROMPT })
end

--- About a range of the present buffer, if there is one. With no question, it waits for one.
function M.start(question, range, afresh)
  if vim.api.nvim_get_current_buf() ~= buffer then
    source, selected = vim.api.nvim_get_current_buf(), range
  end
  open()
  if afresh then
    clear()
  end
  if question ~= '' then
    ask(question)
  else
    vim.cmd('startinsert!')
  end
end

function M.command(command)
  local lines = { start = { line = command.line1 - 1, character = 0 }, ['end'] = { line = command.line2, character = 0 } }
  M.start(command.args, command.range > 0 and lines or nil, command.bang)
end

return M
