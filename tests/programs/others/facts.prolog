% A database of facts, and a list that makes the stacks grow and move.
:- dynamic row/2.
:- initialization(main, main).

main :-
    forall(between(1, 300000, I), (J is I * 7919 mod 100003, assertz(row(I, pair(J, I))))),
    findall(J, row(_, pair(J, _)), Values),
    sum_list(Values, Sum),
    writeln(Sum).
