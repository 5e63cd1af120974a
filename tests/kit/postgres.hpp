#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <string_view>

#include "kit/program.hpp"

namespace tooltrace::kit {

/// A port that nothing listens on just now.
int free_port();

/// A throwaway cluster on loopback. Its user needs `kPassword`.
class Postgres {
 public:
  static constexpr std::string_view kPassword = "the-clusters-password";

  Postgres();
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;
  ~Postgres();

  /// With the password, unless the caller passes that on in some other way.
  [[nodiscard]] std::string url(bool with_password = true) const;
  void start() const;
  void stop() const;
  /// Sends a signal to the processes that serve connections.
  void signal_sessions(std::string_view signal) const;

 private:
  void as_its_owner(const std::string& command) const;

  TempDir folder_;
  int port_ = free_port();
};

/// Runs a test on an SQLite file and on PostgreSQL.
class OnBothDatabases : public testing::TestWithParam<bool> {
 protected:
  OnBothDatabases() {
    if (is_postgresql()) postgres_.emplace();
  }

  static bool is_postgresql() { return GetParam(); }
  [[nodiscard]] std::string location() const { return postgres_ ? postgres_->url() : folder_ / "store.db"; }

 private:
  TempDir folder_;
  std::optional<Postgres> postgres_;
};

inline auto both_databases() { return testing::Bool(); }
inline std::string database_name(const testing::TestParamInfo<bool>& info) {
  return info.param ? "PostgreSQL" : "SQLite";
}

}  // namespace tooltrace::kit
