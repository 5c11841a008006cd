-- Telling the server what Neovim's other language servers know about the place of the cursor.
local M = {}

local SETTLE_MS = 400
local LINES_ABOVE, LINE_CHARS, MAX_NAMES = 30, 400, 16
local EXCERPT_LINES, EXCERPT_CHARS, MAX_FILE_BYTES = 120, 6000, 2 * 1024 * 1024
-- A type may be a union, or be declared in several places.
local MAX_TYPE_PARTS, MAX_DEFINITIONS = 6, 48
local DIAGNOSTIC_LINES = 10
-- Answers are kept while the cursor stays this near to where it was, for this long.
local KEPT_LINES, KEPT_MS = 20, 30000
local METHODS = { ['textDocument/definition'] = false, ['textDocument/typeDefinition'] = true }

local timer
local kept
local copied
local last_sent
-- Rises at each key, so that a round of questions that is under way can stop.
local round = 0

--- The names before the cursor, nearest first, each at its nearest use.
local function names_near(buffer, row, column)
  local first = math.max(0, row - LINES_ABOVE)
  local lines = vim.api.nvim_buf_get_lines(buffer, first, row + 1, false)
  -- The word that touches the cursor is unfinished.
  lines[#lines] = lines[#lines]:sub(1, math.min(column, LINE_CHARS)):gsub('[%w_]+$', '')
  local names, seen = {}, {}
  for index = #lines, 1, -1 do
    local on_line = {}
    for start, name in lines[index]:sub(1, LINE_CHARS):gmatch('()([%a_][%w_]+)') do
      -- `pet.owner` and `shop.owner` are different things.
      local key = (lines[index]:sub(1, start - 1):match('[%w_]+[.:>-]+$') or '') .. name
      table.insert(on_line, 1, { name = name, key = key, row = first + index - 1, line = lines[index], byte = start })
    end
    for _, each in ipairs(on_line) do
      if not seen[each.name] and #names < MAX_NAMES then
        seen[each.name] = true
        table.insert(names, each)
      end
    end
  end
  return names
end

local function excerpt(uri, line)
  local path = vim.uri_to_fname(uri)
  local lines = {}
  if vim.fn.bufloaded(path) == 1 then
    lines = vim.api.nvim_buf_get_lines(vim.fn.bufadd(path), line, line + EXCERPT_LINES, false)
  elseif vim.fn.filereadable(path) == 1 and vim.fn.getfsize(path) <= MAX_FILE_BYTES then
    lines = vim.list_slice(vim.fn.readfile(path, '', line + EXCERPT_LINES), line + 1)
  end
  local text = table.concat(lines, '\n')
  -- A cut inside a line could split a character, and JSON must be valid UTF-8.
  text = #text > EXCERPT_CHARS and text:sub(1, EXCERPT_CHARS):match('^(.*)\n') or text
  return #text <= EXCERPT_CHARS and vim.fn.iconv(text, 'utf-8', 'utf-8') or ''
end

--- Inside a coroutine. The places that the first language server with an answer gives.
local function ask(buffer, uri, method, use)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer, method = method })) do
    local character = vim.str_utfindex(use.line, client.offset_encoding, use.byte, false)
    local params = {
      textDocument = { uri = uri },
      position = { line = use.row, character = character },
    }
    local thread = coroutine.running()
    local function resume(_, result)
      vim.schedule(function()
        assert(coroutine.resume(thread, result))
      end)
    end
    local is_asked = vim.api.nvim_buf_is_loaded(buffer) and client:request(method, params, resume, buffer)
    local result = is_asked and coroutine.yield()
    if type(result) == 'table' and next(result) then
      return vim.islist(result) and result or { result }
    end
  end
  return {}
end

--- Only its place is sent. The server quotes it from its index, if the rules let it be there.
local function is_of_project(uri, root)
  local is_library = uri:find('/node_modules/') or uri:find('/site%-packages/') or uri:find('/vendor/')
  return not is_library and vim.fs.relpath(root, vim.uri_to_fname(uri)) ~= nil
end

local function places_of(buffer, use)
  local own_uri, name = vim.uri_from_bufnr(buffer), vim.api.nvim_buf_get_name(buffer)
  local root = vim.fs.root(name, '.git') or vim.fs.dirname(name)
  local places = {}
  for method, is_type in pairs(METHODS) do
    for _, place in ipairs(vim.list_slice(ask(buffer, own_uri, method, use), 1, is_type and MAX_TYPE_PARTS or 1)) do
      local uri = place.targetUri or place.uri
      local line = (place.targetSelectionRange or place.range).start.line
      if vim.startswith(uri, 'file:') then
        local text = not is_of_project(uri, root) and excerpt(uri, line) or ''
        table.insert(places, { name = use.name, uri = uri, line = line, text = text, isType = is_type })
      end
    end
  end
  return places
end

--- Inside a coroutine. Nothing if the user has gone on meanwhile; what was learnt is kept.
function M.definitions_near(buffer, row, column)
  local is_near = kept and kept.buffer == buffer and math.abs(kept.row - row) <= KEPT_LINES
  if not is_near or vim.uv.now() - kept.since > KEPT_MS then
    kept = { buffer = buffer, row = row, since = vim.uv.now(), places = {} }
  end
  local known, own_round, definitions = kept.places, round, {}
  for _, use in ipairs(names_near(buffer, row, column)) do
    local places = known[use.key] or places_of(buffer, use)
    if round ~= own_round or not vim.api.nvim_buf_is_loaded(buffer) then
      return nil
    end
    known[use.key] = places
    vim.list_extend(definitions, places)
  end
  return vim.list_slice(definitions, 1, MAX_DEFINITIONS)
end

local function diagnostics_near(buffer, row)
  local found = {}
  for _, each in ipairs(vim.diagnostic.get(buffer, { severity = { min = vim.diagnostic.severity.WARN } })) do
    if math.abs(each.lnum - row) <= DIAGNOSTIC_LINES then
      table.insert(found, { line = each.lnum, message = each.message })
    end
  end
  return found
end

local function tell()
  local buffer = vim.api.nvim_get_current_buf()
  local client = require('midline.client').get(buffer)
  if not client or not require('midline').is_enabled then
    return
  end
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local row = params.position.line
  params.definitions = M.definitions_near(buffer, row, vim.api.nvim_win_get_cursor(0)[2])
  if params.definitions then
    params.diagnostics = diagnostics_near(buffer, row)
    local news = { client.id, buffer, row, params.definitions, params.diagnostics }
    if copied or not vim.deep_equal(news, last_sent) then
      params.copied, copied, last_sent = copied, nil, news
      client:notify('midline/editorContext', params)
    end
  end
end

local function tell_when_settled()
  round = round + 1
  timer:start(SETTLE_MS, 0, vim.schedule_wrap(function()
    coroutine.wrap(tell)()
  end))
end

--- Only from a buffer that Midline is attached to, and never from the system's clipboard.
local function note_yank(event)
  local text = table.concat(vim.v.event.regcontents, '\n')
  if require('midline.client').get(event.buf) and #text <= EXCERPT_CHARS and text:find('%w.*%s.*%w') then
    copied = { uri = vim.uri_from_bufnr(event.buf), text = text }
    tell_when_settled()
  end
end

function M.setup(group)
  timer = timer or vim.uv.new_timer()
  local events = { 'CursorMoved', 'CursorMovedI', 'BufEnter', 'DiagnosticChanged' }
  vim.api.nvim_create_autocmd(events, { group = group, callback = tell_when_settled })
  vim.api.nvim_create_autocmd('TextYankPost', { group = group, callback = note_yank })
  vim.api.nvim_create_autocmd('LspAttach', {
    group = group,
    callback = function()
      kept = nil
      tell_when_settled()
    end,
  })
end

return M
