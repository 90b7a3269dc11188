import java.util.ArrayList;
import java.util.stream.IntStream;

/** Two threads make objects and garbage, and the collector moves what lives. */
public class Rows {
    static long checksum(int seed) {
        var rows = new ArrayList<long[]>();
        for (int i = 0; i < 400_000; i++) {
            var row = new long[16];
            row[i % 16] = ("row " + (i + seed)).hashCode();
            rows.add(row);
        }
        long sum = 0;
        for (var row : rows)
            for (long value : row)
                sum = sum * 31 + value;
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 2).parallel().mapToLong(Rows::checksum).sum());
        System.gc();
    }
}
