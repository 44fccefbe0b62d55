#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "hustings/testkit/proxy.hpp"

namespace hustings::testkit {

struct Message {
  std::string bytes;
  /// What it is or answers. Nothing for bytes that are not ZooKeeper's.
  std::optional<Op> op;
  /// The request that a reply answers; otherwise the message itself.
  std::string subject;
  bool is_greeting = false;
};

/// Splits both directions of one connection into messages, and pairs replies with requests.
/// From the first bytes that cannot be a frame on, such as TLS, it passes everything through.
class Conversation {
 public:
  explicit Conversation(bool raw) : raw_(raw) {}

  /// Takes the next whole message off the front of `unparsed`.
  std::optional<Message> next(Direction direction, std::string& unparsed);

  /// The session that the server granted, or 0.
  std::int64_t session_id() const { return session_id_; }

 private:
  struct Pending {
    std::int32_t xid;
    Op op;
    std::string frame;
  };

  void identify_request(Message& message);
  void identify_reply(Message& message);

  bool raw_;
  bool client_spoke_ = false;
  bool server_spoke_ = false;
  std::int64_t session_id_ = 0;
  std::deque<Pending> pending_;
};

}  // namespace hustings::testkit
