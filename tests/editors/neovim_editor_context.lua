local driver = dofile('neovim_driver.lua')

--- A language server that knows the type of one name.
local function type_server()
  local function request(method, params, answer)
    local result
    if method == 'initialize' then
      result = { capabilities = { definitionProvider = true, typeDefinitionProvider = true } }
    elseif method == 'textDocument/typeDefinition' and params.position.line == 1 then
      -- Columns count UTF-16 units, and the line has an emoji.
      local is_at_name = params.position.character >= 6 and params.position.character <= 11
      local range = { start = { line = 1, character = 6 } }
      result = is_at_name and { { uri = vim.uri_from_fname(vim.env.LIBRARY), range = range } } or nil
    end
    vim.schedule(function()
      answer(nil, result)
    end)
    return true, 1
  end
  return { request = request, notify = function() end, is_closing = function() end, terminate = function() end }
end

driver.run(function()
  require('midline').setup({ cmd = { vim.env.PYTHON, '-m', 'completion', 'lsp' } })
  vim.cmd.edit(vim.fn.fnameescape(vim.env.OTHER))
  driver.wait_until_ready()
  vim.cmd('normal! yy')
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  vim.lsp.start({ name = 'types', cmd = type_server })
  local problem = { lnum = 0, col = 0, message = 'the quay is closed' }
  vim.diagnostic.set(vim.api.nvim_create_namespace('test'), 0, { problem })
  vim.api.nvim_input('GA')
  driver.wait('the prompt to have it all', function()
    vim.api.nvim_input('<M-\\>')
    local resume_at = vim.uv.now() + 1000
    driver.wait('a pause', function()
      return vim.uv.now() > resume_at
    end)
    return vim.uv.fs_stat(vim.env.SEEN)
  end)
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
