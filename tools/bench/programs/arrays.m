% octave-cli arrays.m product|solve|inv N: one operation on matrices of order N.

work = argv(){1};
n = str2double(argv(){2});
rand("state", 1);
a = rand(n);
b = rand(n, merge(strcmp(work, "product"), n, 100));

disp("begin");
fflush(stdout);
switch (work)
  case "product"
    result = a * b;
  case "solve"
    result = a \ b;
  case "inv"
    result = inv(a);
  otherwise
    error("unknown work");
end
disp("end");
fflush(stdout);

printf("answer %.17g\n", rand(1, rows(result)) * abs(result * rand(columns(result), 1)));
