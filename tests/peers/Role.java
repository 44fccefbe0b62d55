import java.util.List;
import java.util.concurrent.CountDownLatch;

/** One use of a recipe, on a session and a thread of its own. Curator ties a lock to its thread. */
abstract class Role {
  record Cast(String servers, String path, String id, int timeoutMs, int parties) {}

  private final CountDownLatch leaving = new CountDownLatch(1);
  private final Thread thread = new Thread(this::play);
  private volatile boolean acquired;
  private volatile boolean left;
  private volatile Exception failure;

  /** May block. */
  abstract void acquire() throws Exception;

  abstract void release() throws Exception;

  abstract void closeSession() throws Exception;

  /** For recipes whose acquire() does not block. */
  boolean leads() {
    return true;
  }

  /** The ids that this peer reads, the holder's first. */
  List<String> participants() throws Exception {
    throw new UnsupportedOperationException("this recipe has no participants");
  }

  final void start() {
    thread.setDaemon(true);
    thread.start();
  }

  final String state() throws Exception {
    if (failure != null) throw failure;
    if (left) return "left";
    return acquired && leads() ? "holding" : "waiting";
  }

  final void leave() {
    leaving.countDown();
  }

  final void close() throws Exception {
    closeSession();
    thread.interrupt();
  }

  private void play() {
    try {
      acquire();
      acquired = true;
      try {
        leaving.await();
      } finally {
        acquired = false;
        release();
      }
      left = true;
    } catch (Exception e) {
      failure = e;
    }
  }
}
