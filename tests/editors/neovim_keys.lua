-- As `midline install neovim` left it, with a model that always writes the same.
local driver = dofile('neovim_driver.lua')
local wait, press = driver.wait, driver.press

local function state(line, ghost)
  return function()
    return vim.api.nvim_get_current_line() == line and driver.ghost_text() == ghost
  end
end

local function status(text)
  return function()
    return require('midline').status() == 'Midline: ' .. text
  end
end

local function buffer_has(text)
  return function()
    return table.concat(vim.fn.getline(1, '$'), '\n'):find(text, 1, true)
  end
end

local function said(text)
  return function()
    return vim.fn.execute('messages'):find(text, 1, true)
  end
end

local function suggestions()
  press('Goz = ', 'ghost text', state('z = ', 'alpha + beta'))
  press('<M-Right>', 'a word', state('z = alpha', ' + beta'))
  press('<C-]>', 'the dismissal', state('z = alpha', ''))
  press('<M-\\>', 'one asked for by hand', function()
    return driver.ghost_text() ~= ''
  end)
  press('<Esc>o', 'a block', state('', 'alpha + beta'))
  press('<M-Down>', 'a line', function()
    return vim.fn.getline('$') == 'alpha + beta'
  end)
  press('<M-Bar>', 'the toggle', status('off'))
  press('<Esc>:MidlineWhy<CR>', 'the reason', said('It is off'))
  press(':MidlineToggle<CR>', 'the toggle', status('upstream'))
end

local function chat()
  press(':1,2MidlineChat Why?<CR>', 'the answer', buffer_has('## Why?\n\nIt adds\nup'))
  wait('progress', function()
    return require('midline.request').progress == 'answering'
  end)
  press(':MidlineCancel<CR>', 'the stop', buffer_has('`\n\n_Stopped._'))
  press('AAnd then?<CR>', 'the follow-up', buffer_has('## And then?\n\nIt adds'))
  press('@fibo', 'the choices', function()
    return #vim.fn.complete_info({ 'items' }).items == 2
  end)
  press('<C-n><CR>', 'the choice', state('> @fibonacci ', ''))
  press('<Esc>gg/fibonacci.py:1<CR><CR>', 'the source', function()
    return vim.fn.expand('%:t') == 'fibonacci.py' and vim.fn.line('.') == 1
  end)
  press('<C-w>pq', 'the file', function()
    return vim.fn.winnr('$') == 1
  end)
  press(':1MidlineEdit Rename it.<CR>', 'progress', status('editing, line 2'))
  press(':MidlineCancel<CR>', 'the end', status('upstream'))
end

driver.run(function()
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  wait('the status', status('upstream'))
  suggestions()
  chat()
  vim.cmd.help('MidlineChat')
  assert(vim.fn.expand('%:t') == 'midline.txt')
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
