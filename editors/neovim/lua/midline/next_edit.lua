-- The next edit: asked for once typing pauses, and drawn in place.
local M = {}

local PAUSE_MS = 350
local namespace = vim.api.nvim_create_namespace('midline.next_edit')
local timer = assert(vim.uv.new_timer())
-- The edit, with its client and the buffer that it is drawn in.
local showing
-- Where a jump or an accepted edit left the cursor. Tab there is not for indenting.
local landing
local is_jumping = false
-- Whether the last key for an edit dismissed it, so that another ends the run.
local has_skipped = false

local function is_in(edit, buffer)
  return vim.uri_to_fname(edit.textDocument.uri) == vim.api.nvim_buf_get_name(buffer)
end

local function fits(edit, buffer)
  local first = edit.range.start.line
  return vim.deep_equal(vim.api.nvim_buf_get_lines(buffer, first, first + #edit.oldLines, false), edit.oldLines)
end

--- Rows from 0 and columns in bytes.
local function span_of(edit, client)
  local first, last = edit.range.start, edit.range['end']
  return first.line,
    vim.str_byteindex(edit.oldLines[1], client.offset_encoding, first.character, false),
    last.line,
    vim.str_byteindex(edit.oldLines[#edit.oldLines], client.offset_encoding, last.character, false)
end

local function is_at(edit)
  local row = vim.fn.line('.') - 1
  return is_in(edit, 0) and edit.range.start.line <= row and row <= edit.range['end'].line
end

local function erase()
  if showing and vim.api.nvim_buf_is_valid(showing.buffer) then
    vim.api.nvim_buf_clear_namespace(showing.buffer, namespace, 0, -1)
  end
end

local function forget()
  timer:stop()
  erase()
  showing = nil
end

local function draw_change(edit, client)
  local first_row, first_column, last_row, last_column = span_of(edit, client)
  local lines = vim.split(edit.newText, '\r?\n')
  local below = {}
  -- Whole lines that go before this one.
  local is_above = #lines > 1 and first_column == 0 and last_column == 0 and lines[#lines] == ''
  for index = is_above and 1 or 2, #lines - (is_above and 1 or 0) do
    table.insert(below, { { lines[index], 'MidlineAdded' } })
  end
  local removed = { end_row = last_row, end_col = last_column, hl_group = 'MidlineRemoved' }
  vim.api.nvim_buf_set_extmark(0, namespace, first_row, first_column, removed)
  vim.api.nvim_buf_set_extmark(0, namespace, last_row, last_column, {
    virt_text = { { is_above and '' or lines[1], 'MidlineAdded' } },
    virt_text_pos = 'inline',
    virt_lines = below,
    virt_lines_above = is_above,
  })
end

local function draw()
  erase()
  if not showing then
    return
  end
  local edit = showing.edit
  if showing.buffer ~= vim.api.nvim_get_current_buf() then
    showing.buffer, showing.tick = vim.api.nvim_get_current_buf(), vim.b.changedtick
  end
  local line = edit.range.start.line + 1
  local row, hint = edit.range['end'].line, is_at(edit) and 'accept' or 'go here'
  if not is_in(edit, 0) then
    local path = vim.fn.fnamemodify(vim.uri_to_fname(edit.textDocument.uri), ':~:.')
    row, hint = vim.fn.line('.') - 1, ('go to %s, line %d'):format(path, line)
  elseif not fits(edit, 0) then
    return forget()
  else
    draw_change(edit, showing.client)
    if line < vim.fn.line('w0') or line > vim.fn.line('w$') then
      row, hint = vim.fn.line('.') - 1, ('go to line %d'):format(line)
    end
  end
  -- While the completion menu is open, the key is the menu's.
  local key = vim.fn.pumvisible() == 0 and require('midline').options.keys.take_edit or 'Next edit'
  local count = edit.remaining and (' (%d%s left)'):format(edit.remaining, edit.mayBeMore and '+' or '')
  local text = ('  %s: %s%s'):format(key:gsub('[<>]', ''), hint, count or '')
  vim.api.nvim_buf_set_extmark(0, namespace, row, 0, { virt_text = { { text, 'MidlineHint' } } })
end

local function ask()
  local buffer = vim.api.nvim_get_current_buf()
  local client = require('midline.client').get(buffer)
  if not client or not require('midline').is_enabled then
    return
  end
  local tick = vim.b.changedtick
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  client:request('midline/nextEdit', params, function(_, result)
    local edit = result and result.edit ~= vim.NIL and result.edit
    if edit and buffer == vim.api.nvim_get_current_buf() and tick == vim.b.changedtick then
      erase()
      showing = { edit = edit, client = client, buffer = buffer, tick = tick }
      draw()
    end
  end, buffer)
end

local function tell(command, afterwards)
  local params = { command = command, arguments = { showing.edit.id } }
  showing.client:request('workspace/executeCommand', params, afterwards or function() end)
end

local function land(row, column)
  vim.api.nvim_win_set_cursor(0, { row + 1, column })
  landing = vim.fn.getpos('.')
end

local function jump(edit, client)
  vim.cmd("normal! m'")
  if not is_in(edit, 0) then
    local buffer = vim.uri_to_bufnr(edit.textDocument.uri)
    vim.bo[buffer].buflisted = true
    is_jumping = true
    local has_moved, failure = pcall(vim.api.nvim_set_current_buf, buffer)
    is_jumping = false
    if not has_moved then
      return vim.notify(failure, vim.log.levels.WARN)
    end
  end
  if not fits(edit, 0) then
    return forget()
  end
  land(span_of(edit, client))
  draw()
end

local function accept(edit, client)
  local first_row, first_column, last_row, last_column = span_of(edit, client)
  local lines = vim.split(edit.newText, '\r?\n')
  -- Setting this ends an undo step, also in insert mode.
  vim.go.undolevels = vim.go.undolevels
  vim.api.nvim_buf_set_text(0, first_row, first_column, last_row, last_column, lines)
  vim.go.undolevels = vim.go.undolevels
  land(first_row + #lines - 1, #lines[#lines] + (#lines == 1 and first_column or 0))
  has_skipped = false
  tell('midline.editAccepted')
  forget()
  ask()
end

--- Goes to the edit, or makes it if the cursor is there. False if the key is not for it.
function M.take()
  local is_indenting = vim.fn.mode() == 'i'
    and not vim.fn.getline('.'):sub(1, vim.fn.col('.') - 1):find('%S')
    and not vim.deep_equal(landing, vim.fn.getpos('.'))
  if not showing or is_indenting or vim.fn.pumvisible() == 1 or vim.snippet.active() then
    return false
  end
  -- A mapping that returns keys may not change the buffer.
  vim.schedule(function()
    if showing and is_at(showing.edit) and fits(showing.edit, 0) then
      accept(showing.edit, showing.client)
    elseif showing then
      jump(showing.edit, showing.client)
    end
  end)
  return true
end

function M.dismiss()
  if not showing then
    return false
  end
  local goes_on = not has_skipped and ((showing.edit.remaining or 0) > 1 or showing.edit.mayBeMore)
  has_skipped = true
  tell('midline.editDismissed', goes_on and vim.schedule_wrap(ask) or nil)
  vim.schedule(forget)
  return true
end

function M.setup(group)
  vim.api.nvim_set_hl(0, 'MidlineAdded', { link = 'DiffAdd', default = true })
  vim.api.nvim_set_hl(0, 'MidlineRemoved', { strikethrough = true, fg = 'Red', ctermfg = 'Red', default = true })
  vim.api.nvim_set_hl(0, 'MidlineHint', { link = 'Comment', default = true })
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  on({ 'TextChanged', 'TextChangedI' }, function()
    -- These also come for a buffer that has just been loaded, and on leaving insert mode.
    if not (showing and showing.tick == vim.b.changedtick) then
      forget()
      has_skipped = false
      timer:start(PAUSE_MS, 0, vim.schedule_wrap(ask))
    end
  end)
  on({ 'CursorMoved', 'CursorMovedI', 'WinScrolled' }, draw)
  on({ 'CompleteChanged', 'CompleteDone' }, vim.schedule_wrap(draw))
  on('BufLeave', function()
    if not is_jumping then
      forget()
    end
  end)
end

return M
