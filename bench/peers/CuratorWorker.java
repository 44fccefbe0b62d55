import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderLatchListener;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** The worker for Curator: LeaderLatch and InterProcessMutex, with the default error policy. */
public final class CuratorWorker {
  private static final class Session {
    private final String name;
    private final CuratorFramework client;
    private final List<LeaderLatch> latches = new ArrayList<>();
    private volatile long lastLed;

    Session(String name, String server, int timeoutMs) throws InterruptedException {
      this.name = name;
      client =
          CuratorFrameworkFactory.builder()
              .connectString(server)
              .sessionTimeoutMs(timeoutMs)
              .retryPolicy(new ExponentialBackoffRetry(1000, 3))
              .ensembleTracker(false) // Stay on the given server, as the other workers do.
              .build();
      client.start();
      if (!client.blockUntilConnected(30, TimeUnit.SECONDS)) {
        throw new IllegalStateException("no connection");
      }
    }

    long join(String root, int count) throws Exception {
      latches.clear();
      AtomicInteger leading = new AtomicInteger();
      LeaderLatchListener listener =
          new LeaderLatchListener() {
            @Override
            public void isLeader() {
              long instant = System.nanoTime();
              if (leading.incrementAndGet() == count) {
                System.out.println("elected " + name + " " + instant);
              }
            }

            @Override
            public void notLeader() {
              leading.decrementAndGet();
            }
          };
      long began = System.nanoTime();
      for (int i = 0; i < count; i++) {
        LeaderLatch latch = new LeaderLatch(client, root + "/" + i, name);
        latch.addListener(listener);
        latch.start();
        latches.add(latch);
      }
      return began;
    }

    long stop() throws Exception {
      long began = System.nanoTime();
      for (LeaderLatch latch : latches) {
        latch.close();
      }
      return began;
    }

    boolean leads() {
      return latches.get(0).hasLeadership();
    }

    int track() {
      for (long instant = System.nanoTime(); leads(); instant = System.nanoTime()) {
        lastLed = instant;
        LockSupport.parkNanos(1_000_000);
      }
      return 0;
    }

    int contend(String path, long from, long until) throws Exception {
      InterProcessMutex mutex = new InterProcessMutex(client, path);
      int acquired = 0;
      for (long instant = System.nanoTime(); instant < until; mutex.release()) {
        mutex.acquire();
        instant = System.nanoTime();
        if (from <= instant && instant < until) {
          acquired++;
        }
      }
      return acquired;
    }

    int close() {
      client.close();
      return 0;
    }
  }

  private interface Job {
    int run(Session session) throws Exception;
  }

  private static final Map<String, Session> sessions = new HashMap<>();

  private static FutureTask<Integer> inThread(Callable<Integer> job) {
    FutureTask<Integer> task = new FutureTask<>(job);
    new Thread(task).start();
    return task;
  }

  /** Runs the job for all sessions at once, and adds up the results. */
  private static int forAll(Job job) throws Exception {
    List<FutureTask<Integer>> tasks = new ArrayList<>();
    sessions.values().forEach(session -> tasks.add(inThread(() -> job.run(session))));
    int sum = 0;
    for (FutureTask<Integer> task : tasks) {
      sum += task.get();
    }
    return sum;
  }

  private static Object answer(String[] words) throws Exception {
    Session session = words.length > 1 ? sessions.get(words[1]) : null;
    switch (words[0]) {
      case "connect":
        sessions.put(words[1], new Session(words[1], words[2], Integer.parseInt(words[3])));
        return "";
      case "join":
        return session.join(words[2], Integer.parseInt(words[3]));
      case "stop":
        return session.stop();
      case "track":
        inThread(session::track);
        return "";
      case "belief":
        return session.lastLed + (session.leads() ? " 1" : " 0");
      case "contend":
        return forAll(
            each -> each.contend(words[1], Long.parseLong(words[2]), Long.parseLong(words[3])));
      case "reset":
        forAll(Session::close);
        sessions.clear();
        return "";
      default:
        throw new IllegalArgumentException("unknown verb");
    }
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      try {
        System.out.println("ok " + answer(line.split(" ")));
      } catch (Exception error) {
        System.out.println("error " + line + ": " + error);
      }
    }
    System.exit(0);
  }
}
