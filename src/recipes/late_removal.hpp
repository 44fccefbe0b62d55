#pragma once

#include "recipes/context.hpp"

namespace hustings::core {

/// Looks at a removed node once more after a timeout, and removes it if this session has it again
/// unasked.
/// A server may still hold the first copy of a create that was resent.
class LateRemoval : public Resident {
 public:
  LateRemoval(Context& context, std::string path)
      : context_(context), path_(std::move(path)), timer_(context.scheduler, [this] { look(); }) {
    timer_.by(context.now() + context.session.timeout());
  }

 private:
  void look() {
    context_.session.send(wire::read(wire::Opcode::exists, path_, false), Resend::same_session,
                          scope_, [this](const wire::Reply& reply) { saw(reply.stat); });
  }

  void saw(const wire::Stat& node) {
    const std::int64_t owner = node.ephemeral_owner;
    if (owner != 0 && owner == context_.session.handshake().session_id &&
        !context_.present.contains(path_)) {
      context_.removals.submit({.ops = {wire::remove(path_)}, .optional_from = 0}, scope_);
    }
    context_.destroy(*this);
  }

  Context& context_;
  const std::string path_;
  Scope scope_;
  Timer timer_;
};

}  // namespace hustings::core
