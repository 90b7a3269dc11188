% Many small matrices, and a product of whole numbers, which is exact.
cells = arrayfun(@(i) i + zeros(25), 1:20000, "UniformOutput", false);
square = mod((1:300)' * (1:300), 7);
printf("%d %d\n", sum(cellfun(@(m) sum(m(:)), cells)), trace(square * square));
