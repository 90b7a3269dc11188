import java.nio.ByteBuffer;

/** Memory outside the collector's heap, and a child process. */
public class Sum {
    public static void main(String[] arguments) throws Exception {
        var buffer = ByteBuffer.allocateDirect(20 << 20);
        long sum = 0;
        while (buffer.hasRemaining())
            buffer.putInt(buffer.position());
        for (buffer.flip(); buffer.hasRemaining();)
            sum += buffer.getInt();
        System.out.println(sum + " " + new ProcessBuilder("false").start().waitFor());
        System.exit(5);
    }
}
