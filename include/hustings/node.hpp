#pragma once

#include <hustings/lease.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hustings {

struct Node {
  std::string data;
  std::int32_t version = 0;
  std::int64_t created_zxid = 0;
  std::int64_t modified_zxid = 0;
  std::chrono::system_clock::time_point created;  ///< By the server's clock.
  std::int64_t ephemeral_owner = 0;               ///< A session id, or 0 if it is persistent.
  std::int32_t child_count = 0;
};

struct CreateOptions {
  bool ephemeral = false;
  bool sequential = false;
};

/// Writes that commit together or not at all. Give it to Client::commit. It may hold up to 1 MB,
/// ZooKeeper's own limit. Not thread-safe.
class Transaction {
 public:
  /// An expected version, or none to accept any.
  using Version = std::optional<std::int32_t>;

  Transaction& create(std::string path, std::string data = {}, CreateOptions options = {}) {
    return add({Verb::create, std::move(path), std::move(data), {}, options});
  }
  Transaction& set(std::string path, std::string data, Version version = {}) {
    return add({Verb::set, std::move(path), std::move(data), version});
  }
  Transaction& remove(std::string path, Version version = {}) {
    return add({Verb::remove, std::move(path), {}, version});
  }
  Transaction& check(std::string path, Version version = {}) {
    return add({Verb::check, std::move(path), {}, version});
  }

  /// Commits only while `lease` is held, and otherwise fails with Errc::lease_lost. ZooKeeper makes
  /// the check, so a process that was paused cannot write over its successor.
  Transaction& guard(Lease lease) {
    guards_.push_back(std::move(lease));
    return *this;
  }

 private:
  friend class Client;
  enum class Verb { create, set, remove, check };
  struct Step {
    Verb verb;
    std::string path;
    std::string data;
    Version version;
    CreateOptions options;
  };

  Transaction& add(Step step) {
    steps_.push_back(std::move(step));
    return *this;
  }

  std::vector<Step> steps_;
  std::vector<Lease> guards_;
};

}  // namespace hustings
