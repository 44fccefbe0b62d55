import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** Races for one ephemeral node on the plain client, storing its name as ZkClient would. */
final class RaceRole extends Role {
  private final Cast cast;
  private final Semaphore events = new Semaphore(0);
  private final ZooKeeper client;

  RaceRole(Cast cast) throws IOException {
    this.cast = cast;
    client = new ZooKeeper(cast.servers(), cast.timeoutMs(), event -> events.release());
  }

  void acquire() throws Exception {
    var name = new ByteArrayOutputStream();
    try (var stream = new ObjectOutputStream(name)) {
      stream.writeObject(cast.id());
    }
    while (true) {
      try {
        client.create(
            cast.path(), name.toByteArray(), ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL);
        return;
      } catch (KeeperException.NodeExistsException lost) {
        if (client.exists(cast.path(), true) != null) events.acquire();
      }
    }
  }

  void release() throws Exception {
    client.delete(cast.path(), -1);
  }

  void closeSession() throws InterruptedException {
    client.close();
  }

  List<String> participants() throws Exception {
    byte[] name = client.getData(cast.path(), false, null);
    return List.of((String) new ObjectInputStream(new ByteArrayInputStream(name)).readObject());
  }
}
