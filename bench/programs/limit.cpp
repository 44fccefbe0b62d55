// The limit: a worker on bare blocking sockets, for which a handover is one delete and one
// notification. It survives no fault, and assumes that contenders leave from the front.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "serve.hpp"
#include "wire/frames.hpp"
#include "wire/protocol.hpp"

namespace hustings::bench {
namespace {

constexpr std::int32_t awaited_xid = 1;
constexpr std::int32_t ignored_xid = 2;

class Session {
 public:
  Session(std::string name, const std::string& server, int timeout_ms) : name_(std::move(name)) {
    const std::size_t colon = server.find(':');
    const auto port = static_cast<std::uint16_t>(std::stoi(server.substr(colon + 1)));
    const sockaddr_in address{AF_INET, htons(port), {inet_addr(server.substr(0, colon).c_str())}};
    const int on = 1;
    const timeval ping_interval{.tv_sec = timeout_ms / 3000};
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &ping_interval, sizeof ping_interval);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::system_error(errno, std::generic_category(), server);
    }
    send(wire::frame(wire::Handshake{timeout_ms, 0, std::string(16, '\0')}, 0));
    if (!receive()) throw std::runtime_error("no handshake");
    reader_ = std::thread(&Session::read_until_closed, this);
  }

  ~Session() {
    send(wire::frame(ignored_xid, {wire::Opcode::close_session}));
    reader_.join();
    close(socket_);
  }

  std::int64_t join(const std::string& root) {
    const std::int64_t began = now();
    const std::string path = root + "/0";
    // As long as the names of the libraries' nodes.
    const std::string prefix = fmt::format("{}/{:_<46}", path, "");
    const auto own = wire::create(prefix, name_, wire::Mode::ephemeral_sequential);
    wire::Reply created = write({own});
    if (created.code == wire::Code::no_node) {
      created = write({wire::create(root, {}, wire::Mode::persistent),
                       wire::create(path, {}, wire::Mode::persistent), own});
    }
    const std::string node = created.results.at(created.results.size() - 1).data;
    release_ = wire::frame(ignored_xid, wire::write(wire::remove(node)));

    std::string predecessor;
    for (const auto& child : call(wire::read(wire::Opcode::get_children, path, false)).children) {
      const std::string other = fmt::format("{}/{}", path, child);
      if (other < node) predecessor = std::max(predecessor, other);
    }
    if (predecessor.empty()) {
      announce();
    } else {
      call(wire::read(wire::Opcode::get_data, predecessor, true));
    }
    return began;
  }

  std::int64_t stop() {
    const std::int64_t began = now();
    send(release_);
    return began;
  }

 private:
  void announce() const { say(fmt::format("elected {} {}", name_, now())); }

  // A failure shows as a missing reply.
  void send(const std::string& bytes) const {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  /// Nothing once the server has hung up.
  std::optional<std::string_view> receive() {
    while (true) {
      if (const auto frame = decoder_.next()) return frame;
      const ssize_t size = recv(socket_, chunk_.data(), chunk_.size(), 0);
      if (size > 0) {
        decoder_.feed({chunk_.data(), static_cast<std::size_t>(size)});
      } else if (size < 0 && errno == EAGAIN) {
        send(wire::frame(wire::ping_xid, {wire::Opcode::ping}));
      } else {
        return std::nullopt;
      }
    }
  }

  void read_until_closed() {
    while (const auto frame = receive()) {
      const std::int32_t xid = wire::decode_xid(*frame);
      if (xid == wire::event_xid) announce();
      if (xid != awaited_xid) continue;
      const std::lock_guard lock(mutex_);
      reply_.set_value(std::string(*frame));
    }
  }

  wire::Reply call(const wire::Request& request) {
    std::unique_lock lock(mutex_);
    reply_ = {};
    auto frame = reply_.get_future();
    lock.unlock();
    send(wire::frame(awaited_xid, request));
    if (frame.wait_for(std::chrono::seconds(30)) != std::future_status::ready) {
      throw std::runtime_error("no reply");
    }
    return wire::decode_reply(frame.get(), request);
  }

  wire::Reply write(const std::vector<wire::Op>& ops) {
    const std::array open{Acl{"world", "anyone", "cdrwa"}};
    return call(wire::multi(ops, wire::encode_acl(open)));
  }

  std::string name_;
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::array<char, 16384> chunk_{};
  wire::FrameDecoder decoder_;
  std::string release_;
  std::mutex mutex_;
  std::promise<std::string> reply_;
  std::thread reader_;
};

void work() {
  std::map<std::string, Session> sessions;
  const auto connect = [&](const Words& words) {
    sessions.try_emplace(words.at(0), words[0], words.at(1), std::stoi(words.at(2)));
  };
  const auto join = [&](const Words& words) {
    return std::to_string(sessions.at(words.at(0)).join(words.at(1)));
  };
  serve({
      {"connect", silent(connect)},
      {"join", join},
      {"stop", [&](const Words& words) { return std::to_string(sessions.at(words.at(0)).stop()); }},
      {"reset", silent([&](const Words&) { sessions.clear(); })},
  });
}

}  // namespace
}  // namespace hustings::bench

int main() { hustings::bench::work(); }
