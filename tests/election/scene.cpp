#include "election/scene.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace hustings::test {
namespace {

std::string label(const std::error_code& code) { return "[" + code.message() + "]"; }

ErrorHandler recording(Recorder& errors) {
  return [&errors](const Error& error) { errors.add(label(error.code()) + " " + error.what()); };
}

ClientOptions recorded(ClientOptions options, Contender& contender) {
  if (options.servers.empty()) options.servers = contender.proxy.address();
  options.on_error = recording(contender.errors);
  options.log = [&](LogLevel, std::string_view line) { contender.log.add(std::string(line)); };
  options.on_state = [&, next = options.on_state](State state) {
    contender.states.add(std::string(to_string(state)));
    if (next) next(state);
  };
  return options;
}

ElectionOptions recorded(ElectionOptions options, Contender& contender, Referee& referee) {
  options.on_error = recording(contender.errors);
  options.on_elected = [&, next = options.on_elected](const Lease& lease) {
    referee.begin(contender.id, lease);
    contender.events.add("elected");
    if (next) next(lease);
  };
  options.on_deposed = [&, next = options.on_deposed](Reason reason) {
    contender.events.add("deposed: " + std::string(to_string(reason)));
    if (next) next(reason);
    referee.look();
  };
  return options;
}

bool alternates(const std::vector<std::string>& events) {
  bool expects_elected = true;
  return std::ranges::all_of(events, [&](const std::string& event) {
    return (event == "elected") == std::exchange(expects_elected, !expects_elected);
  });
}

}  // namespace

void Referee::begin(const std::string& holder, const Lease& lease) {
  {
    const std::lock_guard lock(mutex_);
    leases_.emplace_back(holder, lease);
    const auto now = testkit::boot_time();
    if (lease.valid()) history_.observe(holder, lease.token(), now);
  }
  look();
}

void Referee::look() {
  const std::lock_guard lock(mutex_);
  const auto now = testkit::boot_time();
  std::erase_if(leases_, [](const auto& entry) { return !entry.second.valid(); });
  for (const auto& [holder, lease] : leases_) history_.observe(holder, lease.token(), now);
}

Contender::Contender(const std::string& server, const std::string& path, Referee& referee,
                     ClientOptions client_options, ElectionOptions options)
    : id(options.id),
      proxy(server),
      client(recorded(std::move(client_options), *this)),
      election(std::in_place, client, path, recorded(std::move(options), *this, referee)) {}

bool Contender::comes_to_lead() const {
  return eventually([&] { return election->is_leader() && events.count() % 2 == 1; });
}

bool Contender::comes_to_report(Errc code) const { return errors.wait_for(label(code)); }

Scene::Scene(std::chrono::milliseconds timeout, testkit::Ensemble& ensemble)
    : admin(ensemble.address()), timeout_(timeout), ensemble_(ensemble) {
  admin.exists("/");  // Its connection is part of the clean state.
  clean_state_.emplace(ensemble);
}

Scene::~Scene() {
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) std::cerr << describe();
  for (Contender& contender : contenders) {
    contender.proxy.release();
    contender.proxy.heal();
    contender.election.reset();
    EXPECT_TRUE(alternates(contender.events.events())) << describe();
  }
  contenders.clear();
  if (history_counts_) {
    EXPECT_THAT(referee.history().violations(), IsEmpty());
  }
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) return;
  EXPECT_TRUE(eventually([&] {
    return !leftovers_count_ || admin.ephemerals(parent_of(path)).empty();
  })) << testing::PrintToString(admin.ephemerals(parent_of(path)));
  EXPECT_TRUE(clean_state_->restored());
}

Contender& Scene::add(const std::string& id, ElectionOptions options, ClientOptions client) {
  options.id = id;
  if (client.timeout == ClientOptions{}.timeout) client.timeout = timeout_;
  return contenders.emplace_back(ensemble_.address(), path, referee, std::move(client),
                                 std::move(options));
}

Contender& Scene::join(const std::string& id, ElectionOptions options, ClientOptions client) {
  Contender& contender = add(id, std::move(options), std::move(client));
  contender.election->start();
  node_of(contender);
  return contender;
}

Contender& Scene::lead(const std::string& id, ElectionOptions options, ClientOptions client) {
  Contender& contender = join(id, std::move(options), std::move(client));
  if (!contender.comes_to_lead()) throw std::runtime_error(id + " was not elected");
  return contender;
}

std::string Scene::node_of(const Contender& contender) {
  std::string found;
  const auto is_its_own = [&](const std::string& name) {
    found = path + "/" + name;
    return admin.get(found).value_or(testkit::Node{}).data == contender.id;
  };
  if (!eventually([&] { return std::ranges::any_of(admin.children(path), is_its_own); })) {
    throw std::runtime_error(contender.id + " has no node");
  }
  return found;
}

testing::AssertionResult Scene::comes_to_queue(const std::vector<std::string>& ids) {
  if (eventually([&] { return queue() == ids; })) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the queue is " << testing::PrintToString(queue());
}

Contender& Scene::settled_leader(std::size_t count) {
  auto leader = contenders.end();
  const auto is_settled = [&] {
    const std::vector<std::string> ids = queue();
    leader = std::ranges::find_if(contenders, [](const Contender& contender) {
      return contender.election && contender.election->is_leader() &&
             contender.events.count() % 2 == 1;
    });
    return leader != contenders.end() && ids.size() == count &&
           std::set(ids.begin(), ids.end()).size() == count && ids.front() == leader->id;
  };
  if (eventually(is_settled)) return *leader;
  throw std::runtime_error("no settled leader; the queue is " + testing::PrintToString(queue()));
}

std::string Scene::describe() {
  std::string text;
  for (const Contender& contender : contenders) {
    for (const Recorder* lines : {&contender.events, &contender.errors, &contender.log}) {
      for (const std::string& line : lines->events()) text += contender.id + ": " + line + "\n";
    }
  }
  return text;
}

}  // namespace hustings::test
