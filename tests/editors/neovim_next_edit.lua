local driver = dofile('neovim_driver.lua')
local press = driver.press

local function shows(...)
  local wanted = table.concat({ ... }, '|')
  return function()
    local namespace = vim.api.nvim_create_namespace('midline.next_edit')
    local texts = {}
    for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })) do
      table.insert(texts, mark[4].virt_text and vim.trim(mark[4].virt_text[1][1]))
    end
    table.sort(texts)
    return table.concat(texts, '|') == wanted
  end
end

local function has_old_names(count)
  return function()
    return select(2, table.concat(vim.fn.getline(1, '$')):gsub('get_rate', '')) == count
  end
end

local function own_keys()
  require('midline').setup()
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  driver.wait_until_ready()
  press('wcwrate_for', 'an offer', shows('Tab: go here (6 left)', 'rate_for'))
  press('<Tab>', 'the jump', shows('Tab: accept (6 left)', 'rate_for'))
  press('<Tab>', 'the next', shows('Tab: go to line 66 (5 left)', 'rate_for'))
  press('<Esc><Tab>', 'the far jump', shows('Tab: accept (5 left)', 'rate_for'))
  press('<Tab>', 'the last in this file', has_old_names(0))
  assert(vim.fn.getline(66) == "print('é😀', rate_for('EU'))")
  press('u', 'one edit undone', has_old_names(1))
  local path = vim.fn.fnamemodify(vim.fs.dirname(vim.env.SOURCE), ':~:.') .. '/my shop/cart.py'
  driver.wait('the run going on', shows(('Tab: go to %s, line 1 (4 left)'):format(path)))
  press('<Tab>', 'the other file', shows('Tab: accept (4 left)', 'rate_for'))
  press('<Esc>', 'one skipped', shows('Tab: go here (3 left)', 'rate_for'))
  press('<Esc>', 'the end of the run', shows())
  assert(has_old_names(4)())
end

--- As the manual sets it up. Without the plugin, its request and its way of applying are repeated.
local function sidekick()
  require('midline').setup({ name = 'midline-copilot', next_edit = false })
  local has_plugin = vim.env.SIDEKICK ~= nil
  if has_plugin then
    vim.opt.runtimepath:append(vim.env.SIDEKICK)
    require('sidekick').setup()
  end
  vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))
  driver.wait_until_ready()
  press('wcwrate_for<Esc>', 'the rename', has_old_names(2))
  for left = 1, 0, -1 do
    if has_plugin then
      driver.wait('an offer', require('sidekick.nes').have)
      require('sidekick.nes').apply()
    else
      local client = driver.client()
      local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
      params.textDocument.version = vim.lsp.util.buf_versions[vim.api.nvim_get_current_buf()]
      local edit = client:request_sync('textDocument/copilotInlineEdit', params, 120000, 0).result.edits[1]
      assert(edit.textDocument.version == params.textDocument.version)
      vim.lsp.util.apply_text_edits({ { range = edit.range, newText = edit.text } }, vim.fn.bufnr(), client.offset_encoding)
      client:exec_cmd(edit.command)
    end
    driver.wait('the edit', has_old_names(left))
  end
  assert(vim.fn.getline('$') == "print('é😀', rate_for('EU'))" and vim.fn.line('$') == 66)
end

driver.run(function()
  (vim.env.CLIENT == 'sidekick' and sidekick or own_keys)()
  io.stdout:write('PASS\n')
  vim.cmd('qall!')
end)
