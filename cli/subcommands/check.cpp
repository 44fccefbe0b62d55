#include <fmt/format.h>
#include <netdb.h>
#include <hustings/line.hpp>
#include <hustings/text.hpp>

#include <array>
#include <future>
#include <set>

#include "exit_code.hpp"
#include "output/text.hpp"
#include "settings/connection.hpp"
#include "subcommands/subcommands.hpp"

namespace hustings::cli {
namespace {

enum class Verdict : std::uint8_t { ok, warning, failed };

struct Finding {
  Verdict verdict;
  std::string subject;
  std::string detail;
};

using Findings = std::vector<Finding>;

Finding resolve(const Server& server) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = ::getaddrinfo(server.host.c_str(), nullptr, &hints, &list)) {
    return {Verdict::failed, server.host,
            fmt::format("does not resolve: {}", ::gai_strerror(error))};
  }
  std::set<std::string> addresses;
  for (const addrinfo* entry = list; entry; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
    addresses.insert(text.data());
  }
  ::freeaddrinfo(list);
  return {Verdict::ok, server.host, fmt::format("resolves to {}", fmt::join(addresses, ", "))};
}

Finding judge_timeout(const std::string& server, std::chrono::milliseconds asked,
                      std::chrono::milliseconds granted) {
  const std::string grants = "grants a session of " + format_duration(granted);
  if (granted == asked) return {Verdict::ok, server, grants};
  if (granted > asked) {
    return {Verdict::ok, server,
            fmt::format("{}; a Hustings standby still takes over after {}", grants,
                        format_duration(asked))};
  }
  return {Verdict::warning, server,
          fmt::format("{}, which applies instead of {}; raise maxSessionTimeout", grants,
                      format_duration(asked))};
}

/// A server with no quorum accepts no session, so connecting tests that too.
Findings try_server(ClientOptions options, const Server& server) {
  Findings findings{resolve(server)};
  if (findings[0].verdict == Verdict::failed) return findings;
  const std::string name = options.servers = to_string(server);
  try {
    const auto began = Clock::now();
    const Client client = connect(options);
    const std::chrono::duration<double, std::milli> took = Clock::now() - began;
    findings.push_back({Verdict::ok, name, fmt::format("connected in {:.1f} ms", took.count())});
    findings.push_back(judge_timeout(name, options.timeout, client.stats().granted_timeout));
  } catch (const Error& error) {
    if (error.code() == Errc::invalid_argument) throw;
    findings.push_back({Verdict::failed, name, error.what()});
  }
  return findings;
}

/// The node under which a contender would create its first node at or below `path`.
std::string nearest_parent(const Client& client, std::string path) {
  while (path != "/") {
    const auto node = client.get(path);
    if (node && node->ephemeral_owner == 0) break;
    path.resize(std::max<std::size_t>(path.rfind('/'), 1));
  }
  return path;
}

/// The transaction's last step cannot succeed, so no peer ever sees the node.
Finding try_writing(Client& client, const std::string& parent) {
  const std::string node = (parent == "/" ? "" : parent) + "/hustings-check";
  try {
    client.commit(Transaction().create(node, {}, {.ephemeral = true}).remove(node).check(node));
  } catch (const Error& error) {
    if (error.code() != Errc::no_node) return {Verdict::failed, parent, error.what()};
  }
  return {Verdict::ok, parent, "nodes can be created and deleted here"};
}

Findings try_path(const ClientOptions& options, const std::string& path) {
  Findings findings;
  try {
    Client client = connect(options);
    const Status found = status(client, path);
    findings.push_back({Verdict::ok, path,
                        found.leader ? fmt::format("{} leads, with {} standing by",
                                                   word(found.leader->id), found.standbys.size())
                                     : "can be read; nobody leads"});
    for (const auto& warning : found.warnings)
      findings.push_back({Verdict::warning, path, warning});
    for (const auto& parent :
         std::set{nearest_parent(client, path), nearest_parent(client, path + ".hustings")}) {
      findings.push_back(try_writing(client, parent));
    }
  } catch (const Error& error) {
    if (error.code() == Errc::invalid_argument) throw;
    findings.push_back({Verdict::failed, path, error.what()});
  }
  return findings;
}

std::string badge(Verdict verdict) {
  if (verdict == Verdict::ok) return painted(Colour::green, "ok     ");
  return verdict == Verdict::warning ? painted(Colour::yellow, "warning")
                                     : painted(Colour::red, "FAILED ");
}

}  // namespace

int check_main(const Settings& settings, Log& log) {
  const ClientOptions options = client_options(settings, log);
  std::vector<std::future<Findings>> checks;  // At once, since a dead server takes the timeout.
  for (const auto& server : parse_connect_string(options.servers).servers) {
    checks.push_back(std::async(std::launch::async, try_server, options, server));
  }
  if (settings.has(option::path)) {
    checks.push_back(std::async(std::launch::async, try_path, options, path_of(settings)));
  }
  bool failed = false;
  std::set<std::string> printed;  // Servers may share a host.
  for (auto& check : checks) {
    for (const auto& [verdict, subject, detail] : check.get()) {
      const auto line =
          fmt::format("{}  {}: {}", badge(verdict), printable(subject), printable(detail));
      if (printed.insert(line).second) print(line);
      failed = failed || verdict == Verdict::failed;
    }
  }
  return failed ? exit_code::failed : exit_code::ok;
}

}  // namespace hustings::cli
