#include "recipes/gate.hpp"

#include "session/errors.hpp"

namespace hustings::core {

GateWait::GateWait(Context& context, const std::string& path, std::function<void()> changed) {
  // A lagging server might not have the node yet. A deposed leader answers a sync, but no write.
  context.session.send(wire::multi(std::array{wire::check(path)}, {}), Resend::always, scope_, {});
  watch_.emplace(context.session.watches(), path, Watch::Options{},
                 [this, &context, path, changed = std::move(changed)](const wire::Reply& reply) {
                   if (reply.code != wire::Code::ok && reply.code != wire::Code::no_node) {
                     fault_ = error_for(reply.code, wire::Opcode::get_data, path, context.config());
                   } else if (czxid_ == 0 && reply.code == wire::Code::ok) {
                     czxid_ = reply.stat.czxid;
                   } else if (reply.code == wire::Code::no_node || reply.stat.czxid != czxid_) {
                     // Another node of the same name means that the gate opened in between.
                     passed_ = true;
                   }
                   changed();
                 });
}

}  // namespace hustings::core
