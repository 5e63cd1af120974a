#include "dsml/model_names.hpp"

#include <string>

#include "support/pattern.hpp"
#include "support/text.hpp"

namespace tooltrace::dsml {

const Dialect* dialect_of_model(std::string_view name) {
  // The version follows the maker's name, so that a folder such as /data/v41/ is not taken for one.
  static const LazyRE2 kVersion = {R"((?:^|deepseek[-_ ]?|\bds[-_]?)v(3[._p-]?2|4[._p-]?1|4)(?:$|[^0-9a-z.]|\.[a-z]))"};
  static const LazyRE2 kFromOctober = {R"([-_](?:101[7-9]|10[23]\d|1[12][0-3]\d)(?:$|[^0-9a-z]))"};
  const std::string text = lower(name);
  std::string version;
  if (!is_found(*kVersion, text, &version)) return nullptr;
  if (version.starts_with('3')) return &dialect_named("v3.2");
  if (version == "4") return &dialect_named(kDefaultDialect);
  return &dialect_named(is_found(*kFromOctober, text) ? "v4.1-1017" : "v4.1");
}

}  // namespace tooltrace::dsml
