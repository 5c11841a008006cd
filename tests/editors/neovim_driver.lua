-- Drives Neovim as a user would. A coroutine, since typed keys are read only while Lua is idle.
local M = {}

function M.wait(what, condition)
  local deadline = vim.uv.now() + 120000
  while not condition() do
    assert(vim.uv.now() < deadline, 'timed out waiting for ' .. what)
    coroutine.yield()
  end
end

function M.pause(milliseconds)
  local resume_at = vim.uv.now() + milliseconds
  M.wait('a pause', function()
    return vim.uv.now() > resume_at
  end)
end

--- Attaches a language server that finds definitions and types. `handle(method, params, reply)` answers for it.
function M.start_language_server(handle)
  local function request(method, params, answer)
    local reply = vim.schedule_wrap(function(result)
      answer(nil, result)
    end)
    if method == 'initialize' then
      reply({ capabilities = { definitionProvider = true, typeDefinitionProvider = true } })
    else
      handle(method, params, reply)
    end
    return true, 1
  end
  local function nothing() end
  vim.lsp.start({
    name = 'stand-in',
    cmd = function()
      return { request = request, notify = nothing, is_closing = nothing, terminate = nothing }
    end,
  })
end

--- A language server's answer that names one place.
function M.locations(file, line, character)
  return { { uri = vim.uri_from_fname(file), range = { start = { line = line, character = character } } } }
end

function M.client()
  return vim.lsp.get_clients()[1]
end

function M.wait_until_ready()
  M.wait('the server', function()
    local reply = M.client() and M.client():request_sync('midline/status', nil, 120000)
    return reply and reply.result.status == 'ready'
  end)
end

function M.press(keys, what, condition)
  vim.api.nvim_input(keys)
  M.wait(what, condition)
end

function M.ghost_text()
  local namespace = vim.api.nvim_create_namespace('nvim.lsp.inline_completion')
  local marks = vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })
  return marks[1] and marks[1][4].virt_text[1][1] or ''
end

function M.whole_ghost_text()
  local namespace = vim.api.nvim_create_namespace('nvim.lsp.inline_completion')
  local mark = vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })[1]
  local lines = { M.ghost_text() }
  for _, line in ipairs(mark and mark[4].virt_lines or {}) do
    table.insert(lines, line[1][1])
  end
  return table.concat(lines, '\n')
end

function M.run(scenario)
  local thread = coroutine.create(scenario)
  local function step()
    local ok, failure = coroutine.resume(thread)
    if not ok then
      io.stderr:write(debug.traceback(thread, failure), '\n')
      io.stderr:write(vim.inspect({ vim.fn.getline(1, '$'), ghost = M.ghost_text(), mode = vim.fn.mode() }), '\n')
      vim.cmd('cquit!')
    end
    vim.defer_fn(step, 50)
  end
  vim.schedule(step)
end

return M
