local driver = dofile('neovim_driver.lua')

-- While it is set, the language server keeps its answers here.
local unanswered

--- All names are defined in one file, and all types in another.
local function answer(method, _, reply)
  local files = { ['textDocument/definition'] = vim.env.CLOSED, ['textDocument/typeDefinition'] = vim.env.LIBRARY }
  local function send()
    reply(files[method] and driver.locations(files[method], 0, 0))
  end
  if unanswered then
    table.insert(unanswered, send)
  else
    send()
  end
end

driver.run(function()
  require('midline').setup({ cmd = { vim.env.PYTHON, '-m', 'completion', 'lsp' } })
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  driver.wait_until_ready()
  driver.start_language_server(answer)
  driver.press('GA', 'the definitions to arrive', function()
    return vim.uv.fs_stat(vim.env.SEEN)
  end)

  -- The user closes the file while its language server is being asked.
  unanswered = {}
  driver.press(' + another_name + ', 'a question', function()
    return unanswered[1]
  end)
  vim.cmd('bwipeout!')
  local reply = unanswered[1]
  unanswered = nil
  reply()
  driver.pause(500)
  assert(vim.v.errmsg == '', vim.v.errmsg)
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
