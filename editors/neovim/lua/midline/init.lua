-- Midline on Neovim's own inline completion.
local M = {}

-- `midline install neovim` writes this module.
local has_program, program = pcall(require, 'midline.program')

M.options = {
  cmd = { has_program and program or 'midline', 'lsp' },
  -- Of the LSP client. sidekick.nvim uses only one whose name has "copilot" in it.
  name = 'midline',
  -- No buffer of these types is sent to the server.
  disabled_filetypes = {},
  next_edit = true,
  -- Whether to send definitions from other language servers, diagnostics and yanked text.
  editor_context = true,
  -- False leaves one unmapped.
  keys = {
    -- In insert mode.
    accept = '<Tab>',
    accept_word = '<M-Right>',
    accept_line = '<M-Down>',
    dismiss = '<C-]>',
    ask = '<M-\\>',
    next = '<M-]>',
    previous = '<M-[>',
    -- In normal mode.
    take_edit = '<Tab>',
    dismiss_edit = '<Esc>',
    -- In both.
    toggle = '<M-|>',
  },
}
M.is_enabled = true
M.is_set_up = false

--- Why the plugin cannot run, if it cannot.
function M.obstacle()
  if not vim.lsp.inline_completion then
    return 'Midline needs Neovim 0.12 or later.'
  elseif vim.fn.executable(M.options.cmd[1]) == 0 then
    return ('Cannot find %s. Run "midline install neovim", or set cmd.'):format(M.options.cmd[1])
  end
end

--- For a status line. Empty where Midline is not in use.
function M.status()
  return require('midline.status').text()
end

--- Suggestions and next edits, in every buffer.
function M.toggle()
  M.is_enabled = not M.is_enabled
  local client = require('midline.client').get()
  for _, each in ipairs(client and vim.lsp.get_clients({ name = client.name }) or {}) do
    for buffer in pairs(each.attached_buffers) do
      vim.lsp.inline_completion.enable(M.is_enabled, { bufnr = buffer })
    end
  end
  vim.notify('Midline is ' .. (M.is_enabled and 'on.' or 'off.'))
  vim.cmd('redrawstatus!')
end

local function add_commands()
  local function add(name, about, run)
    vim.api.nvim_create_user_command('Midline' .. name, run, about)
  end
  add('Edit', { range = true, nargs = '+', desc = 'Rewrite these lines as instructed' }, function(command)
    require('midline.assist').edit_lines(command.line1, command.line2, command.args)
  end)
  add('Chat', { range = true, nargs = '?', bang = true, desc = 'Ask about these lines' }, function(command)
    require('midline.chat').command(command)
  end)
  add('Cancel', { desc = 'Stop the edit or the answer that is being written' }, require('midline.request').cancel)
  add('Toggle', { desc = 'Switch suggestions off or on' }, M.toggle)
  add('Why', { desc = 'Say why nothing was suggested' }, require('midline.status').say_why_empty)
end

--- Plugin managers index help only at a repository's top, and this plugin is further down.
local function index_help()
  local help = vim.api.nvim_get_runtime_file('doc/midline.txt', false)[1]
  if help and not vim.uv.fs_stat(vim.fs.dirname(help) .. '/tags') then
    pcall(vim.cmd.helptags, vim.fn.fnameescape(vim.fs.dirname(help)))
  end
end

function M.setup(options)
  M.is_set_up = true
  index_help()
  M.options = vim.tbl_deep_extend('force', M.options, options or {})
  vim.validate('cmd', M.options.cmd, 'table')
  local obstacle = M.obstacle()
  if obstacle then
    return vim.notify(obstacle, vim.log.levels.WARN)
  end
  local client = require('midline.client')
  local group = vim.api.nvim_create_augroup('midline', {})
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  require('midline.keys').map(M.options.keys, M.options.next_edit)
  -- InsertEnter brings back a client whose process has died.
  on({ 'FileType', 'InsertEnter' }, function(event)
    client.attach(event.buf)
  end)
  on({ 'LspAttach', 'CursorMoved', 'BufEnter' }, client.tell_cursor)
  on({ 'CursorMovedI', 'TextChangedP' }, require('midline.asking').after_key)
  if M.options.next_edit then
    require('midline.next_edit').setup(group)
  end
  if M.options.editor_context then
    require('midline.editor_context').setup(group)
  end
  add_commands()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      client.attach(buffer)
    end
  end
end

return M
