// Objects for Mono's collector to move, and an exception that starts as a fault.
using System;
using System.Collections.Generic;

class Rows {
    static void Main() {
        var rows = new List<long[]>();
        for (int i = 0; i < 700000; i++) {
            rows.Add(new long[16]);
            rows[i][i % 16] = ("row " + i).Length + i;
        }
        GC.Collect();
        long sum = 0;
        foreach (var row in rows)
            foreach (long value in row)
                sum = sum * 31 + value;
        rows[0] = null;
        try {
            sum += rows[0][0];
        } catch (NullReferenceException) {
            Console.WriteLine(sum);
        }
    }
}
