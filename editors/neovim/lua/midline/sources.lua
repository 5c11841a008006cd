-- The lines that an answer drew on: listing them, and opening one.
local M = {}

-- By the line that lists each.
local known = {}

--- Markdown, which ends in an empty line unless there is nothing to list.
function M.listed(context)
  local lines, is_placed = {}, {}
  for _, source in ipairs(context.sources or {}) do
    table.insert(lines, ('- `%s:%d`'):format(source.path, source.line))
    known[lines[#lines]], is_placed[source.path] = source, true
  end
  for _, path in ipairs(context.files) do
    if not is_placed[path] then
      table.insert(lines, ('- `%s`'):format(path))
    end
  end
  return #lines > 0 and 'Sources:\n' .. table.concat(lines, '\n') .. '\n\n' or ''
end

local function file_of(source, buffer)
  if source.uri and vim.startswith(source.uri, 'file:') then
    return vim.uri_to_fname(source.uri)
  end
  local root = buffer and vim.api.nvim_buf_is_valid(buffer) and vim.fs.root(buffer, '.git')
  return vim.fs.joinpath(root or vim.fn.getcwd(), source.path)
end

--- In the window that the user came from. False if the cursor is on no source.
--- `buffer` is the one that the chat is about.
function M.open_under_cursor(buffer)
  local source = known[vim.api.nvim_get_current_line()]
  if not source then
    return false
  end
  local file = file_of(source, buffer)
  if vim.fn.filereadable(file) == 0 and vim.fn.bufexists(file) == 0 then
    vim.notify(('Cannot open %s. It has been moved, or is only on the server.'):format(source.path), vim.log.levels.WARN)
    return true
  end
  local chat = vim.api.nvim_get_current_win()
  vim.cmd.wincmd('p')
  if vim.api.nvim_get_current_win() == chat then
    vim.cmd('leftabove vsplit')
  end
  vim.cmd(('hide buffer %d'):format(vim.fn.bufadd(file)))
  vim.bo.buflisted = true
  vim.api.nvim_win_set_cursor(0, { math.min(source.line, vim.fn.line('$')), 0 })
  return true
end

return M
