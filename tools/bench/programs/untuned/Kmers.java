import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Kmers MATCHES: keeps small records in a list, totals them in a map, and scans them thrice. */
public class Kmers {
    private record Match(String kmer, double weight) {}

    public static void main(String[] arguments) {
        final int count = Integer.parseInt(arguments[0]);
        final Random random = new Random(1);
        final List<Match> matches = new ArrayList<>();
        final Map<String, Double> totals = new HashMap<>();
        while (matches.size() < count) {
            final Match match = new Match("k" + random.nextInt(count / 30), random.nextDouble());
            matches.add(match);
            totals.merge(match.kmer(), match.weight(), Double::sum);
        }

        double shares = 0;
        for (int scan = 0; scan < 3; scan++) {
            for (final Match match : matches) {
                shares += match.weight() / totals.get(match.kmer());
            }
        }
        System.out.println("answer " + shares + " " + totals.size());
    }
}
