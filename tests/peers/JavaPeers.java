import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.LogManager;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;

/** Plays any number of Java peers. peer.cpp describes the lines that it reads and writes. */
public final class JavaPeers {
  private static final Map<String, Role> roles = new HashMap<>();

  public static void main(String[] arguments) throws IOException {
    LogManager.getLogManager().reset(); // Guava logs each release that follows a closed session.
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    var output = new PrintStream(System.out, true, UTF_8);
    for (String line; (line = input.readLine()) != null; ) {
      var reply = new StringBuilder("ok");
      try {
        for (String field : answer(line.split("\t", -1))) reply.append('\t').append(field);
      } catch (Exception e) {
        reply = new StringBuilder("error\t" + e.toString().replace('\n', ' '));
      }
      output.println(reply);
    }
    System.exit(0);
  }

  private static List<String> answer(String[] fields) throws Exception {
    String name = fields[1];
    switch (fields[0]) {
      case "join" -> {
        int timeoutMs = Integer.parseInt(fields[6]);
        int parties = Integer.parseInt(fields[7]);
        Role role = make(fields[2], new Role.Cast(fields[3], fields[4], fields[5], timeoutMs, parties));
        roles.put(name, role);
        role.start();
      }
      case "state" -> {
        return List.of(roles.get(name).state());
      }
      case "participants" -> {
        return roles.get(name).participants();
      }
      case "leave" -> roles.get(name).leave();
      case "close" -> roles.remove(name).close();
      default -> throw new IllegalArgumentException("unknown request " + fields[0]);
    }
    return List.of();
  }

  private static Role make(String recipe, Role.Cast cast) throws IOException {
    String path = cast.path();
    return switch (recipe) {
      case "leader_latch" -> new CuratorRole.Latch(cast);
      case "leader_selector" -> new CuratorRole.Selector(cast);
      case "mutex" -> new CuratorRole.Lock(cast, client -> new InterProcessMutex(client, path));
      case "read_lock" ->
          new CuratorRole.Lock(cast, client -> new InterProcessReadWriteLock(client, path).readLock());
      case "write_lock" ->
          new CuratorRole.Lock(cast, client -> new InterProcessReadWriteLock(client, path).writeLock());
      case "barrier_keeper" -> new CuratorRole.Barrier(cast, true);
      case "barrier_waiter" -> new CuratorRole.Barrier(cast, false);
      case "double_barrier" -> new CuratorRole.DoubleBarrier(cast);
      case "group_member" -> new CuratorRole.Member(cast);
      case "plain_race" -> new RaceRole(cast);
      default -> throw new IllegalArgumentException("unknown recipe " + recipe);
    };
  }
}
