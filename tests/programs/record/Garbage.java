/* Keeps 20 MB of arrays, and replaces them over and over. */
public class Garbage {
    public static void main(String[] arguments) {
        long[][] kept = new long[2500][];
        long sum = 0;
        for (int i = 0; i < 60000; i++) {
            kept[i % kept.length] = new long[1000];
            sum += kept[i % kept.length].length;
        }
        System.out.println(sum);
    }
}
