local driver = dofile('neovim_driver.lua')

--- Knows the type of one name.
local function answer(method, params, reply)
  local at = method == 'textDocument/typeDefinition' and params.position
  -- Columns count UTF-16 units, and the line has an emoji.
  local is_at_name = at and at.line == 1 and at.character >= 6 and at.character <= 11
  reply(is_at_name and driver.locations(vim.env.LIBRARY, 1, 6) or nil)
end

driver.run(function()
  require('midline').setup({ cmd = { vim.env.PYTHON, '-m', 'completion', 'lsp' } })
  vim.cmd.edit(vim.fn.fnameescape(vim.env.OTHER))
  driver.wait_until_ready()
  vim.cmd('normal! yy')
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  driver.start_language_server(answer)
  local problem = { lnum = 0, col = 0, message = 'the quay is closed' }
  vim.diagnostic.set(vim.api.nvim_create_namespace('test'), 0, { problem })
  vim.api.nvim_input('GA')
  driver.wait('the prompt to have it all', function()
    vim.api.nvim_input('<M-\\>')
    driver.pause(1000)
    return vim.uv.fs_stat(vim.env.SEEN)
  end)
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
