(* Arrays that outlive the minor heap, and a compaction that moves them. *)
let () =
  let rows = Array.init 400_000 (fun i -> Array.make 24 (string_of_int i)) in
  Array.iteri (fun i _ -> if i mod 3 = 0 then rows.(i) <- [| "0" |]) rows;
  Gc.compact ();
  let add sum row = ((sum * 31) + int_of_string row.(0)) mod 1_000_000_007 in
  Printf.printf "%d\n" (Array.fold_left add 0 rows)
