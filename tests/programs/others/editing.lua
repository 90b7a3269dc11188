-- Neovim fills a buffer, edits it, undoes an edit and starts a child.
local lines = {}
for i = 1, 300000 do
    lines[i] = string.format("%d %s", i * 7919 % 100003, string.rep("word ", 12))
end
vim.api.nvim_buf_set_lines(0, 0, -1, true, lines)
vim.cmd("silent 1,40000s/word/other/")
vim.cmd("let &undolevels = &undolevels | silent 1000,200000delete | silent undo")
local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n")
io.write(vim.fn.system("cksum", text))
