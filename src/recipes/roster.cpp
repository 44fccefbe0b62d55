#include "recipes/roster.hpp"

#include "session/errors.hpp"
#include "session/read_all.hpp"
#include "text/path.hpp"

namespace hustings::core {
namespace {

using wire::Code;
using wire::Opcode;

bool is_fault(Code code) { return code != Code::ok && code != Code::no_node; }

}  // namespace

Roster::Roster(Context& context, std::string path, std::function<void()> changed)
    : context_(context),
      path_(std::move(path)),
      changed_(std::move(changed)),
      timer_(context.scheduler, [this] { announce(); }),
      on_state_(context.session.state_changed(), timer_),
      listing_(context.session.watches(), path_, {.children = true, .await_creation = true},
               [this](const wire::Reply& reply) { listed(reply); }) {
  timer_.soon();  // The client may be closed already.
}

void Roster::listed(const wire::Reply& reply) {
  if (is_fault(reply.code)) {
    fault_ = error_for(reply.code, Opcode::get_children, path_, context_.config());
  }
  listed_ = true;
  // Resting in proportion to the size keeps the cost of a burst of changes linear.
  listing_.set_rest(reply.children.size() * 20us);
  // Each member's own watch reports its departure.
  for (const std::string& id : reply.children) {
    if (!watched_.contains(id)) watch(id);
  }
  timer_.soon();
}

void Roster::watch(const std::string& id) {
  Member& member = watched_[id];
  if (!std::exchange(member.unread, true)) ++unread_;
  member.watch.emplace(context_.session.watches(), text::child_of(path_, id), Watch::Options{},
                       [this, id](wire::Reply& reply) { saw(id, reply); });
}

void Roster::saw(const std::string& id, wire::Reply& reply) {
  timer_.soon();
  if (std::exchange(watched_.at(id).unread, false)) --unread_;
  if (reply.code == Code::ok) {
    const auto [member, added] = members_.try_emplace(id);
    news_ = news_ || added || member->second != reply.data;
    member->second = std::move(reply.data);
  } else if (is_fault(reply.code)) {
    fault_ = error_for(reply.code, Opcode::get_data, text::child_of(path_, id), context_.config());
  } else if (members_.erase(id) > 0 && listing_.current()) {
    // The listing is newer than this news, and may have shown the member back again.
    news_ = true;
    watch(id);
  } else {
    news_ = true;
    watched_.erase(id);
  }
}

void Roster::announce() {
  if (!fault_ && context_.session.state() == State::closed) fault_ = context_.session.fault();
  if (fault_ || (listed_ && unread_ == 0 && std::exchange(news_, false))) changed_();
}

void read_members(Context& context, const std::string& path, const Scope& scope,
                  std::function<void(Members&, const std::optional<Error>&)> done) {
  const auto listed = [&context, &scope, path, done = std::move(done)](wire::Reply& listing) {
    std::vector<std::string> paths;
    paths.reserve(listing.children.size());
    for (const std::string& id : listing.children) paths.push_back(text::child_of(path, id));
    std::optional<Error> error;
    if (is_fault(listing.code)) {
      error = error_for(listing.code, Opcode::get_children, path, context.config());
    }
    read_all(context.session, paths, scope, [&context, paths, error, done](auto& nodes) mutable {
      Members members;
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (nodes[i].code == Code::ok) {
          members.emplace(text::name_of(paths[i]), std::move(nodes[i].data));
        } else if (is_fault(nodes[i].code)) {
          error = error_for(nodes[i].code, Opcode::get_data, paths[i], context.config());
        }
      }
      done(members, error);
    });
  };
  context.session.send(wire::read(Opcode::get_children, path, false), Resend::always, scope,
                       listed);
}

}  // namespace hustings::core
