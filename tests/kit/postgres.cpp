#include "kit/postgres.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "kit/wire.hpp"

namespace tooltrace::kit {

int free_port() {
  const std::string url = FakeServer("").url();
  return std::stoi(url.substr(url.rfind(':') + 1));
}

/// PostgreSQL will not run as root.
void Postgres::as_its_owner(const std::string& command) const {
  const std::string_view switch_user =
      geteuid() == 0 ? "chown postgres . && setpriv --reuid=postgres --regid=postgres --clear-groups" : "";
  const Finished finished =
      run_shell(fmt::format("cd {} && {} {}/{}", folder_.path().string(), switch_user, POSTGRES_DIR, command));
  EXPECT_EQ(finished.status, 0) << command << ": " << finished.err << read_file(folder_ / "log");
}

Postgres::Postgres() {
  write_file(folder_ / "password", kPassword);
  fs::permissions(folder_ / "password", fs::perms::others_read, fs::perm_options::add);
  as_its_owner("initdb --no-sync --no-locale --auth=md5 --username=ann --pwfile=password data");
  start();
}

Postgres::~Postgres() {
  if (fs::exists(folder_ / "data/postmaster.pid")) as_its_owner("pg_ctl stop -D data -m immediate");
}

std::string Postgres::url(bool with_password) const {
  return fmt::format("postgresql://ann{}{}@127.0.0.1:{}/postgres", with_password ? ":" : "",
                     with_password ? kPassword : "", port_);
}

void Postgres::start() const {
  as_its_owner(fmt::format("pg_ctl start -D data -l log -o '-p {} -h 127.0.0.1 -k \"\" -F -B 2048'", port_));
}

void Postgres::stop() const { as_its_owner("pg_ctl stop -D data -m fast"); }

void Postgres::signal_sessions(std::string_view signal) const {
  const int server = std::stoi(read_file(folder_ / "data/postmaster.pid"));
  EXPECT_EQ(run_shell(fmt::format("kill -{0} {1} $(cat /proc/{1}/task/{1}/children)", signal, server)).status, 0);
}

}  // namespace tooltrace::kit
