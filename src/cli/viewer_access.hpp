#pragma once

#include <string>
#include <string_view>

#include "cli/store_flag.hpp"
#include "gateway/options.hpp"
#include "viewer/viewer.hpp"

namespace tooltrace::cli {

/// Who may use a viewer: whoever has the link that is printed at the start.
class ViewerAccess {
 public:
  /// The token is that of `TOOLTRACE_VIEWER_TOKEN`, or else a new one. Throws `Error`.
  ViewerAccess();

  /// For the store that the user named.
  [[nodiscard]] viewer::Options options_for(const StoreFlag& store) const;
  [[nodiscard]] const std::string& token() const { return token_; }
  /// A sentence with the link. It has the token only if that was made here.
  [[nodiscard]] std::string invitation(std::string_view server_url) const;

 private:
  std::string token_;
  bool is_stated_;
};

ViewerAccess mount_viewer(gateway::Options& options, const StoreFlag& store);

}  // namespace tooltrace::cli
