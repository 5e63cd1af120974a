#include "store/location.hpp"

#include <re2/re2.h>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::store {

Location::Location(std::string text)
    : text_(std::move(text)), is_postgresql_(text_.starts_with("postgresql://") || text_.starts_with("postgres://")) {
  static const LazyRE2 kKeywords = {R"((^|\s)(host|dbname|user|password|service) ?=)"};
  if (!is_postgresql_ && (contains(text_, "://") || RE2::PartialMatch(text_, *kKeywords)))
    throw Error("--store takes the path of a file, or a postgresql:// URL");
  // libpq would read a part of such a password as the host or the database, and name it in its errors.
  static const LazyRE2 kStraySign = {R"(://[^?]*[/@][^?]*@|://[^/?@]*:[^/?@]*[^\d/?@][^/?@]*\?.*@)"};
  if (is_postgresql_ && RE2::PartialMatch(text_, *kStraySign))
    throw Error("the URL of --store has an @ in an odd place. Put the password in PGPASSWORD or ~/.pgpass");
}

std::string Location::shown() const {
  static const LazyRE2 kAfterUser = {R"(^(\w+://[^:/@]*):[^/@]*@)"};
  static const LazyRE2 kInQuery = {R"(([?&])\w*password=[^&]*&?)"};
  std::string shown = text_;
  if (!is_postgresql_) return shown;
  RE2::Replace(&shown, *kAfterUser, R"(\1@)");
  while (RE2::Replace(&shown, *kInQuery, R"(\1)")) {
  }
  return shown.substr(0, shown.find_last_not_of("?&") + 1);
}

std::filesystem::path state_folder() {
  std::filesystem::path state = environment_variable("XDG_STATE_HOME");
  if (!state.is_absolute()) {
    const std::string home = environment_variable("HOME");
    if (home.empty()) throw Error("HOME is not set, so name the store with --store");
    state = std::filesystem::path(home) / ".local" / "state";
  }
  return state / "tooltrace";
}

}  // namespace tooltrace::store
