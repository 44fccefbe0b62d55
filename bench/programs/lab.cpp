// The test kit behind the line protocol: an ensemble, proxies, and an operator's hands.
// Usage: hustings_bench_lab DATA_DIRECTORY FSYNC(0|1) ISOLATABLE(0|1)
#include <hustings/hustings.hpp>
#include <hustings/testkit/admin.hpp>
#include <hustings/testkit/ensemble.hpp>
#include <hustings/testkit/proxy.hpp>

#include <algorithm>
#include <list>

#include "serve.hpp"

namespace hustings::bench {
namespace {

using namespace std::chrono_literals;
using testkit::Op;

constexpr int batch_size = 1000;
// ZooKeeper cannot close a session whose nodes' paths add up to over 2 MB.
constexpr int fillers_per_session = 5 * batch_size;

class Lab {
 public:
  explicit Lab(testkit::EnsembleOptions options) : ensemble_(std::move(options)) {}

  void run() {
    serve({
        {"followers", [&](const Words&) { return follower(1) + " " + follower(2); }},
        {"requests", [&](const Words&) { return std::to_string(requests_served()); }},
        {"isolate", silent([&](const Words&) { ensemble_.isolate(follower_index(1)); })},
        {"wipe", silent([&](const Words&) { ensemble_.wipe(); })},
        {"start", silent([&](const Words&) { ensemble_.start(); })},
        {"proxy", [&](const Words& words) { return add_proxy(words.at(0)); }},
        {"blackhole", silent([&](const Words& words) { proxies_.at(words.at(0))->blackhole(); })},
        {"heal", silent([&](const Words& words) { proxies_.at(words.at(0))->heal(); })},
        {"traffic", [&](const Words& words) { return traffic(*proxies_.at(words.at(0))); }},
        {"count",
         [&](const Words& words) { return std::to_string(admin_.children(words.at(0)).size()); }},
        {"behead", silent([&](const Words& words) { behead(words.at(0)); })},
        {"fill", silent([&](const Words& words) { fill(words); })},
        {"purge", silent([&](const Words& words) { purge(words.at(0)); })},
        {"reset", silent([&](const Words&) { reset(); })},
    });
  }

 private:
  int follower_index(int number) const { return (leader_ + number) % ensemble_.size(); }
  std::string follower(int number) const { return ensemble_.address(follower_index(number)); }

  std::int64_t requests_served() const {
    constexpr std::string_view label = "Received: ";
    std::int64_t total = 0;
    for (int server = 0; server < ensemble_.size(); ++server) {
      const std::string report = ensemble_.ask("srvr", server).value();
      total += std::stoll(report.substr(report.find(label) + label.size()));
    }
    return total;
  }

  std::string add_proxy(const std::string& server) {
    auto proxy = std::make_unique<testkit::Proxy>(server);
    return proxies_.emplace(proxy->address(), std::move(proxy)).first->first;
  }

  /// The writes so far, then all requests.
  static std::string traffic(const testkit::Proxy& proxy) {
    std::size_t writes = 0;
    for (const Op op :
         {Op::create, Op::create2, Op::create_container, Op::remove, Op::set_data, Op::multi}) {
      writes += proxy.requests(op);
    }
    return fmt::format("{} {}", writes, proxy.requests());
  }

  void behead(const std::string& path) { admin_.remove(path + "/" + admin_.children(path).at(0)); }

  /// What a real contender keeps in a node like this one.
  std::string data_beside(const std::string& node) {
    const std::string parent = node.substr(0, node.rfind('/'));
    Words names = admin_.children(parent);
    std::erase_if(names, [](const std::string& name) { return name.starts_with("heartbeat-"); });
    return admin_.get(parent + "/" + names.at(0)).value().data;
  }

  /// COUNT NODE [COMPANION]: adds waiters that are only nodes. The paths are format strings, in
  /// which {0} is a number of the filler's own.
  void fill(const Words& words) {
    const int count = std::stoi(words.at(0));
    Words data;
    std::transform(words.begin() + 1, words.end(), std::back_inserter(data),
                   [&](const std::string& node) { return data_beside(node); });
    for (int done = 0; done < count; done += batch_size) {
      if (done % fillers_per_session == 0) fillers_.emplace_back(ClientOptions{follower(1), 40s});
      Transaction batch;
      for (int i = done + 1; i <= std::min(count, done + batch_size); ++i) {
        for (std::size_t word = 1; word < words.size(); ++word) {
          batch.create(fmt::format(fmt::runtime(words[word]), i), data[word - 1],
                       {.ephemeral = true, .sequential = word == 1});
        }
      }
      fillers_.back().commit(batch);
    }
  }

  /// Deletes the empty parents below `root`, which the servers would otherwise sweep in the middle
  /// of some later measurement.
  void purge(const std::string& root) {
    Client client({follower(1), 40s});
    for (int attempt = 0; attempt < 50; ++attempt) {
      try {
        for (auto names = client.children(root); !names.empty();) {
          Transaction batch;
          for (int i = 0; i < batch_size && !names.empty(); ++i, names.pop_back()) {
            batch.remove(root + "/" + names.back());
          }
          client.commit(batch);
        }
        return;
      } catch (const Error& error) {
        // The sweep, or the end of a session, is under way.
        if (error.code() != Errc::no_node && error.code() != Errc::not_empty) throw;
      }
    }
  }

  void reset() {
    fillers_.clear();
    proxies_.clear();
  }

  testkit::Ensemble ensemble_;
  int leader_ = ensemble_.leader();
  testkit::Admin admin_{follower(2)};
  std::map<std::string, std::unique_ptr<testkit::Proxy>> proxies_;
  std::list<Client> fillers_;
};

}  // namespace
}  // namespace hustings::bench

int main(int argc, char** argv) {
  const hustings::bench::Words arguments(argv + 1, argv + argc);
  hustings::bench::Lab({.size = 3,
                        .isolatable = arguments.at(2) == "1",
                        .data_parent = arguments[0],
                        .fsync = arguments[1] == "1",
                        .stock_jvm = true})
      .run();
}
