%% Many processes with a heap each, and a table that they share.
-module(processes).
-export([main/0]).

main() ->
    Table = ets:new(rows, [public, ordered_set]),
    Workers = [start(Table, Seed) || Seed <- lists:seq(1, 200)],
    Sums = [begin Worker ! finish, receive {Worker, Sum} -> Sum end end || Worker <- Workers],
    io:format("~p ~p~n", [erlang:phash2(Sums), ets:foldl(fun add/2, 0, Table)]),
    halt(0).

add(Row, Sum) -> erlang:phash2({Row, Sum}).

start(Table, Seed) ->
    Parent = self(),
    Worker = spawn(fun() ->
        Rows = [{{Seed, I}, integer_to_list(I * Seed)} || I <- lists:seq(1, 1200)],
        ets:insert(Table, Rows),
        Parent ! ready,
        receive finish -> Parent ! {self(), erlang:phash2(Rows)} end
    end),
    receive ready -> Worker end.
