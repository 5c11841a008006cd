-- Edits, which are reviewed before they are applied, and the commands of code actions.
local M = {}

local request = require('midline.request')

local function review(buffer, edit, client)
  local old = vim.api.nvim_buf_get_lines(buffer, edit.range.start.line, edit.range['end'].line + 1, false)
  local new = edit.newText:gsub('\r\n?', '\n')
  local diff = vim.text.diff(table.concat(old, '\n') .. '\n', new .. '\n', { ctxlen = 3 })
  if diff == '' then
    return vim.notify('The model changed nothing.')
  end
  local notes = table.concat(edit.context.notes, '\n')
  if vim.fn.confirm(vim.trim(diff .. '\n' .. notes) .. '\nApply this edit?', '&Yes\n&No', 2) ~= 1 then
    return
  end
  if vim.lsp.util.buf_versions[buffer] ~= edit.textDocument.version then
    return vim.notify('The buffer changed after the edit was asked for. Ask again.', vim.log.levels.WARN)
  end
  vim.lsp.util.apply_text_edits({ { range = edit.range, newText = new } }, buffer, client.offset_encoding)
end

local function edit(buffer, params)
  local n_lines = 1
  request.start(buffer, 'midline/edit', params, function(partial)
    if partial.text then
      n_lines = n_lines + select(2, partial.text:gsub('\n', ''))
      request.show_progress(('editing, line %d'):format(n_lines))
    end
  end, function(failure, result, client)
    if failure then
      return vim.notify(failure, vim.log.levels.WARN)
    end
    review(buffer, result, client)
  end)
end

function M.edit_lines(first, last, instruction)
  edit(vim.api.nvim_get_current_buf(), {
    textDocument = vim.lsp.util.make_text_document_params(0),
    range = { start = { line = first - 1, character = 0 }, ['end'] = { line = last, character = 0 } },
    instruction = instruction,
  })
end

function M.rewrite(command, context)
  edit(context.bufnr, command.arguments[1])
end

function M.explain(command)
  local asked = command.arguments[1]
  require('midline.chat').start(asked.instruction, asked.range)
end

return M
