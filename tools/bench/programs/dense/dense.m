% dense.m WORK ROWS COLUMNS: the eigenpairs of a random symmetric matrix, or a tall system's solution.
words = argv();
rand("seed", 1);
a = rand(str2double(words{2}), str2double(words{3}));
if strcmp(words{1}, "eig")
  a += a';
  [vectors, values] = eig(a);
  printf("answer %.15g %.15g\n", mean(abs(diag(values))), sum(abs(vectors(:, 1))));
else
  printf("answer %.15g\n", sum(abs(a \ rand(rows(a), 1))));
end
