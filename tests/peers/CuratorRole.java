import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderSelector;
import org.apache.curator.framework.recipes.leader.LeaderSelectorListenerAdapter;
import org.apache.curator.framework.recipes.leader.Participant;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.nodes.GroupMember;
import org.apache.curator.retry.RetryForever;

/** Curator's recipes, with stock settings but for the retry policy. */
abstract class CuratorRole extends Role {
  final CuratorFramework client;

  CuratorRole(Cast cast) {
    client =
        CuratorFrameworkFactory.builder()
            .connectString(cast.servers())
            .sessionTimeoutMs(cast.timeoutMs())
            .retryPolicy(new RetryForever(100))
            .defaultData(cast.id().getBytes(UTF_8)) // The only way to give a lock an id.
            .ensembleTracker(false) // It would lead the client past a test's proxy.
            .build();
    client.start();
  }

  final void closeSession() {
    client.close();
  }

  static List<String> ids(Collection<Participant> participants) {
    return participants.stream().map(Participant::getId).toList();
  }

  static final class Latch extends CuratorRole {
    private final LeaderLatch latch;

    Latch(Cast cast) {
      super(cast);
      latch = new LeaderLatch(client, cast.path(), cast.id());
    }

    void acquire() throws Exception {
      latch.start();
    }

    void release() throws Exception {
      latch.close();
    }

    boolean leads() {
      return latch.hasLeadership();
    }

    List<String> participants() throws Exception {
      return ids(latch.getParticipants());
    }
  }

  static final class Selector extends CuratorRole {
    private final LeaderSelector selector;

    Selector(Cast cast) {
      super(cast);
      var untilInterrupted =
          new LeaderSelectorListenerAdapter() {
            public void takeLeadership(CuratorFramework unused) throws InterruptedException {
              new CountDownLatch(1).await();
            }
          };
      selector = new LeaderSelector(client, cast.path(), untilInterrupted);
      selector.setId(cast.id());
      selector.autoRequeue();
    }

    void acquire() {
      selector.start();
    }

    void release() {
      selector.close();
    }

    boolean leads() {
      return selector.hasLeadership();
    }

    List<String> participants() throws Exception {
      return ids(selector.getParticipants());
    }
  }

  /** A mutex, or one side of a read-write lock. */
  static final class Lock extends CuratorRole {
    private final InterProcessMutex lock;

    Lock(Cast cast, Function<CuratorFramework, InterProcessMutex> make) {
      super(cast);
      lock = make.apply(client);
    }

    void acquire() throws Exception {
      lock.acquire();
    }

    void release() throws Exception {
      lock.release();
    }

    List<String> participants() throws Exception {
      var ids = new ArrayList<String>();
      for (String node : lock.getParticipantNodes()) {
        ids.add(new String(client.getData().forPath(node), UTF_8));
      }
      return ids;
    }
  }

  /** Either keeps a barrier set, or waits for it to open. */
  static final class Barrier extends CuratorRole {
    private final DistributedBarrier barrier;
    private final boolean keeper;

    Barrier(Cast cast, boolean keeper) {
      super(cast);
      barrier = new DistributedBarrier(client, cast.path());
      this.keeper = keeper;
    }

    void acquire() throws Exception {
      if (keeper) barrier.setBarrier();
      else barrier.waitOnBarrier();
    }

    void release() throws Exception {
      if (keeper) barrier.removeBarrier();
    }
  }

  static final class DoubleBarrier extends CuratorRole {
    private final DistributedDoubleBarrier barrier;

    DoubleBarrier(Cast cast) {
      super(cast);
      barrier = new DistributedDoubleBarrier(client, cast.path(), cast.parties());
    }

    void acquire() throws Exception {
      barrier.enter();
    }

    void release() throws Exception {
      barrier.leave();
    }
  }

  static final class Member extends CuratorRole {
    private final GroupMember member;

    Member(Cast cast) {
      super(cast);
      byte[] payload = ("data of " + cast.id()).getBytes(UTF_8);
      member = new GroupMember(client, cast.path(), cast.id(), payload);
    }

    void acquire() {
      member.start();
    }

    void release() {
      member.close();
    }

    List<String> participants() {
      return new TreeMap<>(member.getCurrentMembers())
          .entrySet().stream().map(e -> e.getKey() + "=" + new String(e.getValue(), UTF_8)).toList();
    }
  }
}
