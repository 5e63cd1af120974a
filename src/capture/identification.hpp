#pragma once

#include <functional>
#include <optional>

#include "capture/inquiry.hpp"
#include "servers/profile.hpp"

namespace tooltrace::capture {

/// Asks a server who it is: first for its models, then for its version.
class Identification {
 public:
  /// Unset if the server could not be reached or refused the credentials, so that asking again may help.
  using Done = std::function<void(std::optional<servers::Identity>)>;

  /// `known` is what is known already. The callback may destroy the identification.
  Identification(Inquiry::Means means, servers::Identity known, Done done);

 private:
  void ask_for_version();

  Inquiry::Means means_;
  servers::Identity identity_;
  Done done_;
  std::optional<Inquiry> inquiry_;
};

}  // namespace tooltrace::capture
