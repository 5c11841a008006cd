local driver = dofile('neovim_driver.lua')

-- While it is set, the language server keeps its answers here.
local unanswered

--- A language server for which all names are defined in one file, and all types in another.
local function naming_server()
  local files = { ['textDocument/definition'] = vim.env.CLOSED, ['textDocument/typeDefinition'] = vim.env.LIBRARY }
  local function request(method, _, answer)
    local result = { capabilities = { definitionProvider = true, typeDefinitionProvider = true } }
    if files[method] then
      result = { { uri = vim.uri_from_fname(files[method]), range = { start = { line = 0, character = 0 } } } }
    end
    local function reply()
      answer(nil, result)
    end
    if unanswered then
      table.insert(unanswered, reply)
    else
      vim.schedule(reply)
    end
    return true, 1
  end
  return { request = request, notify = function() end, is_closing = function() end, terminate = function() end }
end

driver.run(function()
  require('midline').setup({ cmd = { vim.env.PYTHON, '-m', 'completion', 'lsp' } })
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  driver.wait_until_ready()
  vim.lsp.start({ name = 'names', cmd = naming_server })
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
  local resume_at = vim.uv.now() + 500
  driver.wait('a pause', function()
    return vim.uv.now() > resume_at
  end)
  assert(vim.v.errmsg == '', vim.v.errmsg)
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
