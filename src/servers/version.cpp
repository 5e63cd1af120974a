#include "servers/version.hpp"

#include <re2/re2.h>

#include <string>

namespace tooltrace::servers {

std::optional<Version> parse_version(std::string_view text) {
  static const LazyRE2 kDotted = {R"(^v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4})|$))"};
  static const LazyRE2 kBuild = {R"(^b?(\d{4,6})\b)"};
  const re2::StringPiece piece(text.data(), text.size());
  Version version{};
  if (std::string patch; RE2::PartialMatch(piece, *kDotted, version.data(), &version[1], &patch)) {
    version[2] = patch.empty() ? 0 : std::stoi(patch);
    return version;
  }
  return RE2::PartialMatch(piece, *kBuild, version.data()) ? std::optional(version) : std::nullopt;
}

}  // namespace tooltrace::servers
