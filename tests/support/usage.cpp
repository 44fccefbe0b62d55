#include "support/usage.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace hustings::test {
namespace {

namespace fs = std::filesystem;

fs::path proc(int pid) { return fs::path("/proc") / std::to_string(pid); }

/// The first word after `label` in the process's status, or "0" if the process is gone.
std::string status_field(int pid, const std::string& label) {
  std::ifstream status(proc(pid) / "status");
  for (std::string word; status >> word;) {
    if (word == label && status >> word) return word;
  }
  return "0";
}

}  // namespace

Usage usage_of(int pid) {
  return {.threads = std::stoll(status_field(pid, "Threads:")),
          .descriptors = std::distance(fs::directory_iterator(proc(pid) / "fd"), {}),
          .resident_kib = std::stoll(status_field(pid, "VmRSS:"))};
}

std::vector<int> children_of(int pid) {
  std::vector<int> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const int other = std::atoi(entry.path().filename().c_str());
    if (other != 0 && std::stoi(status_field(other, "PPid:")) == pid) children.push_back(other);
  }
  return children;
}

bool is_alive(int pid) {
  const std::string state = status_field(pid, "State:");
  return state != "0" && state != "Z" && state != "X";
}

std::int64_t watch_count(const testkit::Ensemble& ensemble) {
  std::int64_t total = 0;
  for (int server = 0; server < ensemble.size(); ++server) {
    total += ensemble.metric("zk_watch_count", server);
  }
  return total;
}

}  // namespace hustings::test
