#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hustings/testkit/op.hpp"
#include "hustings/testkit/process.hpp"

namespace hustings::testkit {

enum class Direction { to_server, to_client, both };

/// Picks out a message. Make one with `request`, `reply_to` or `notification`.
struct Match {
  Direction direction;
  /// Nothing matches any frame.
  std::optional<Op> op;
  /// Bytes, such as part of a path, that the request or the notification must contain.
  std::string containing;
  /// How many matching messages to let through first.
  std::size_t skip = 0;
};

inline Match request(Op op, std::string containing = {}) {
  return {Direction::to_server, op, std::move(containing)};
}
inline Match reply_to(Op op, std::string containing = {}) {
  return {Direction::to_client, op, std::move(containing)};
}
inline Match notification(std::string containing = {}) {
  return {Direction::to_client, Op::notification, std::move(containing)};
}

struct ProxyOptions {
  /// Forwards bytes without reading frames, for TLS or links between servers. No `Match` applies.
  bool raw = false;
  /// The IPv4 loopback address to listen on, and the port. 0 picks a free port.
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;
  /// How long a new connection waits for a server that is not listening, before it is closed.
  std::chrono::milliseconds redial_for{0};
  /// Changes the first frame, or with `raw` the first bytes, that each client sends.
  std::function<std::string(std::string)> rewrite_greeting;
};

/// A faulty network between clients and one server. Every function is thread-safe, and a fault is
/// in force when its function returns.
class Proxy {
 public:
  /// `server` is "a.b.c.d:port", as `Ensemble::address` gives it. It need not be up.
  explicit Proxy(const std::string& server, const ProxyOptions& options = {});
  ~Proxy();

  /// What clients connect to.
  std::string address() const;
  std::uint16_t port() const;
  /// Sends connections made from now on to another server.
  void redirect(const std::string& server);

  /// Resets the open connections. New ones work.
  void disconnect();
  /// Resets the open connections, and each new one until `heal`.
  void cut();
  /// Forwards nothing, not even a close, until `heal`. As with TCP, what was sent meanwhile then
  /// arrives late, except on connections that were both opened and abandoned meanwhile.
  void blackhole(Direction direction = Direction::both);
  /// Delays every message until `heal`, keeping their order.
  void delay(std::chrono::milliseconds duration, Direction direction = Direction::both);
  /// Ends the cut, blackhole and delay.
  void heal();

  /// Blackholes until the server has expired the latest session that came through, then resets
  /// the connections and heals. It takes the session's timeout plus up to one tick. The client must
  /// have no other route to the ensemble.
  void expire_session();

  // Each of these four sets a trap for the next matching message, in place of any earlier trap.

  /// Keeps the message, and those behind it on its connection, until `release`.
  void hold(Match match);
  /// Loses the message and, since TCP cannot skip one, resets its connection.
  void drop(Match match);
  /// Loses the message and calls `cut`.
  void cut_at(Match match);
  /// Forwards what `change` makes of the frame, length prefix included. It runs on the proxy's
  /// thread and must not call the proxy.
  void rewrite(Match match, std::function<std::string(std::string)> change);
  /// Waits until the latest trap has caught its message.
  bool wait_until_caught(std::chrono::milliseconds timeout = patience);
  /// Forwards the held messages, and removes a trap that has caught nothing.
  void release();

  /// Sends bytes on every open connection, between two frames.
  void inject(Direction direction, std::string_view bytes);

  /// The requests that clients have sent so far. A multi counts once.
  std::size_t requests() const;
  std::size_t requests(Op op) const;
  /// The connections made so far, including those reset at once.
  std::size_t connections() const;
  std::size_t open_connections() const;
  /// The session of the latest message through this proxy, or 0.
  std::int64_t session_id() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hustings::testkit
