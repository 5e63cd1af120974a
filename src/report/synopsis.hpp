#pragma once

#include <string>

#include "store/reader.hpp"

namespace tooltrace::report {

/// A recorded conversation in one line.
struct Synopsis {
  std::string health;
  /// Empty unless it is broken.
  std::string boundary;
  /// The user's last words in the first request.
  std::string opening;
  /// All that a search looks in, in lower case.
  std::string words;
  std::string json;

  static Synopsis of(store::Reader& reader, const store::ConversationSummary& conversation);
};

/// What the user last said. Agents put their reminders before that.
std::string opening_of(const Request& request);

}  // namespace tooltrace::report
