#include "cli/viewer_access.hpp"

#include <fmt/core.h>

#include <functional>
#include <memory>

#include "cli/common_flags.hpp"

#include "cli/subject.hpp"
#include "gateway/own_routes.hpp"
#include "support/crypto.hpp"
#include "support/environment.hpp"

namespace tooltrace::cli {

ViewerAccess::ViewerAccess() : token_(read_token("TOOLTRACE_VIEWER_TOKEN")), is_stated_(!token_.empty()) {
  if (!is_stated_) token_ = random_token(32);
}

viewer::Options ViewerAccess::options_for(const StoreFlag& store) const {
  return {.store = store.location(),
          .runs = store.location().is_postgresql() && environment_variable("HOME").empty() ? "" : store.runs_folder(),
          .token = token_,
          .command_for = [flag = store.as_given()](const diagnosis::Finding& finding, store::EntryId conversation) {
            return command_for(finding, std::to_string(conversation) + flag, finding.exchange);
          }};
}

std::string ViewerAccess::invitation(std::string_view server_url) const {
  return fmt::format("the viewer is at {}{}#token={}", server_url, gateway::kRoot,
                     is_stated_ ? "$TOOLTRACE_VIEWER_TOKEN" : token_);
}

ViewerAccess mount_viewer(gateway::Options& options, const StoreFlag& store) {
  ViewerAccess access;
  options.pages = std::bind_front(&viewer::Viewer::serve, std::make_shared<viewer::Viewer>(access.options_for(store)));
  return access;
}

}  // namespace tooltrace::cli
