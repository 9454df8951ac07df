/** Reaches CUDA through JNI: from interpreted frames at first, and then from compiled ones, on several threads. */
public class Training {
    static native int launch();

    static int step(int depth) {
        return depth == 0 ? launch() : step(depth - 1);
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.load(arguments[0]);
        int steps = Integer.parseInt(arguments[2]);
        Thread[] threads = new Thread[Integer.parseInt(arguments[1])];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> {
                for (int step = 0; step < steps; step++) {
                    if (step(step % 40) != 0) {
                        System.exit(1);
                    }
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("done");
    }
}
