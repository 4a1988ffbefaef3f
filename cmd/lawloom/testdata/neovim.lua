-- Edits mine.laws with Neovim's default keys, and writes what it sees to the file "seen".
local seen = {}
local function see(...) table.insert(seen, string.format(...)) end
local function await(what, holds) assert(vim.wait(60000, holds, 10), "no " .. what) end
local function press(keys) vim.api.nvim_feedkeys(vim.keycode(keys), "mx", false) end
local function marked(d) return vim.api.nvim_buf_get_text(0, d.lnum, d.col, d.end_lnum, d.end_col, {})[1] end

local status
vim.lsp.config("lawloom", { on_exit = function(code) status = code end })
vim.cmd.edit("mine.laws")
await("counterexample", function() return #vim.diagnostic.get(0) == 2 end)
local found = vim.diagnostic.get(0)
see("diagnostic on %s", marked(found[1]))
see("diagnostic on %s: %s", marked(found[2]), found[2].message:match("[^\n]*"))

press("2GwK")
await("hover", function() return vim.b.lsp_floating_preview ~= nil end)
local window = vim.b.lsp_floating_preview
see("hover shows %s", table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)):match("refuted"))
vim.api.nvim_win_close(window, true)

press("ggdd$sabs(a)<Esc>")
await("end of the diagnostics", function() return #vim.diagnostic.get(0) == 0 end)
vim.lsp.buf.format({ timeout_ms = 60000 })
vim.cmd.write()
see("saved %s", vim.json.encode(assert(io.open("mine.laws", "rb")):read("*a")))

press("G$<C-]>")
see("definition in %s: %s", vim.fn.expand("%:t"), vim.api.nvim_get_current_line())

vim.lsp.get_clients()[1]:stop()
await("exit", function() return status ~= nil end)
see("exit status %d", status)
vim.fn.writefile(seen, "seen")
