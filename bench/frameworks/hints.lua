-- Writes what the plugin would send at each task's cursor, from a real language server.
local job = vim.json.decode(table.concat(vim.fn.readfile(vim.env.JOB), '\n'))
local editor_context = require('midline.editor_context')
local PATIENCE_MS = 60000

local function is_idle(client)
  return vim.tbl_isempty(client.progress.pending)
end

local function hints_for(task)
  local buffer = vim.api.nvim_create_buf(true, false)
  vim.api.nvim_buf_set_name(buffer, task.path)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(task.text, '\n'))
  vim.bo[buffer].filetype = vim.filetype.match({ filename = task.path }) or ''
  local config = { name = 'server', cmd = job.command, root_dir = job.root, settings = job.settings }
  local client = vim.lsp.get_client_by_id(vim.lsp.start(config, { bufnr = buffer }))
  if not client.initialized then
    vim.wait(job.start_ms)
  end
  vim.wait(PATIENCE_MS, function()
    return client.initialized and is_idle(client)
  end)
  local definitions
  coroutine.wrap(function()
    definitions = editor_context.definitions_near(buffer, task.row, task.column)
  end)()
  vim.wait(PATIENCE_MS, function()
    return definitions ~= nil
  end, 5)
  vim.api.nvim_buf_delete(buffer, { force = true })
  return definitions or {}
end

vim.fn.writefile({ vim.json.encode(vim.tbl_map(hints_for, job.tasks)) }, job.answer)
vim.cmd('qall!')
