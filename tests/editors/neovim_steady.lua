-- The steps of test_steady_ghost_text.py. The model writes on each time that `go_on` is called.
local driver = dofile('neovim_driver.lua')
local n_steps = 0

local function go_on()
  n_steps = n_steps + 1
  vim.fn.writefile({}, vim.env.STEPS .. '/' .. n_steps)
end

local function shows(text)
  return function()
    return driver.whole_ghost_text() == text
  end
end

local function text_ends_with(ending)
  return function()
    return vim.endswith(table.concat(vim.fn.getline(1, '$'), '\n'), ending)
  end
end

driver.run(function()
  require('midline').setup({ cmd = { vim.env.PYTHON, '-m', 'completion', 'lsp' } })
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  driver.wait_until_ready()
  local handlers, n_growths = driver.client().handlers, 0
  local grew = handlers['midline/suggestionGrew']
  handlers['midline/suggestionGrew'] = function(...)
    grew(...)
    n_growths = n_growths + 1
  end

  -- A block grows line by line, and Tab takes all of it.
  driver.press('Godef total(parcels):<CR>', 'the first line', shows('result = 0'))
  go_on()
  driver.wait('the second line', function()
    return driver.whole_ghost_text():find('\n    for parcel in', 1, true)
  end)
  go_on()
  driver.wait('the block', shows(vim.env.BLOCK))
  driver.press('<Tab>', 'the accepted block', text_ends_with('):\n    ' .. vim.env.BLOCK))

  -- Once dismissed, it stays away.
  driver.press('<Esc>o<C-u>first = ', 'the first word', shows('alpha'))
  driver.press('<C-]>', 'no ghost text', shows(''))
  local n_before = n_growths
  go_on()
  driver.wait('the growth', function()
    return n_growths > n_before
  end)
  driver.client():request_sync('midline/status')
  vim.wait(300)
  assert(driver.ghost_text() == '', 'it came back')

  -- With no answer to the last keys, Tab still takes only what agrees with them.
  driver.press('<CR>second = ', 'the whole line', shows('alpha + beta'))
  driver.client().request = function() end
  driver.press('al', 'the rest', shows('pha + beta'))
  driver.press('<Up>', 'no ghost text on another line', shows(''))
  driver.client().request = nil
  driver.press('<Down><End><C-u>third = ', 'the whole line', shows('alpha + beta'))
  driver.client().request = function() end
  driver.press('al', 'the rest', shows('pha + beta'))
  driver.press('<Tab>', 'the accepted line', text_ends_with('third = alpha + beta'))
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
