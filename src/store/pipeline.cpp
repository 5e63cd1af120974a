#include "store/pipeline.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <boost/endian/buffers.hpp>

#include <array>
#include <cstdint>

#include "support/environment.hpp"
#include "support/text.hpp"

namespace tooltrace::store {
namespace {

constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr std::size_t kMostParameters = 24;
constexpr int kPollMilliseconds = 200;
constexpr std::size_t kStatementBytes = 100;

std::string with_numbered_parameters(std::string_view sql) {
  std::string out;
  int count = 0;
  for (std::size_t at = 0; at < sql.size(); ++at) {
    out += sql[at] == '?' ? '$' : sql[at];
    if (sql[at] == '?' && (at + 1 == sql.size() || !is_digit(sql[at + 1]))) out += std::to_string(++count);
  }
  return out;
}

}  // namespace

Pipeline::Pipeline(const Location& location) : name_(location.shown()) {
  // Its complaint about a URL would quote the password.
  PQconninfoOption* const parsed = PQconninfoParse(location.text().c_str(), nullptr);
  if (parsed == nullptr)
    throw Error("--store is not a URL that libpq reads, such as postgresql://user@host:5432/database");
  PQconninfoFree(parsed);

  const char* const timeout = environment_variable("PGCONNECT_TIMEOUT").empty() ? "5" : "";
  const std::array<const char*, 4> keys = {"connect_timeout", "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 4> values = {timeout, "tooltrace", location.text().c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  check(static_cast<int>(PQstatus(connection_.get()) == CONNECTION_OK));
  PQsetNoticeProcessor(connection_.get(), [](void* /*argument*/, const char* /*notice*/) {}, nullptr);
  PQsetnonblocking(connection_.get(), 1);
  check(PQenterPipelineMode(connection_.get()));
}

void Pipeline::fail(std::string_view cause, bool may_pass) {
  const std::string message = fmt::format("the store {}: {}", name_, trim(cause.substr(0, cause.find('\n'))));
  connection_.reset();
  if (may_pass) throw Busy(message);
  throw Error(message);
}

void Pipeline::check(int succeeded) {
  if (succeeded == 0) fail(PQerrorMessage(connection_.get()));
}

bool Pipeline::is_open() {
  // A server that shuts down says so first, and then closes.
  return connection_ && PQconsumeInput(connection_.get()) == 1 && PQconsumeInput(connection_.get()) == 1;
}

void Pipeline::send(const char* sql, std::initializer_list<Parameter> parameters) {
  std::array<boost::endian::big_int64_buf_t, kMostParameters> numbers{};
  std::array<Oid, kMostParameters> types{};
  std::array<const char*, kMostParameters> values{};
  std::array<int, kMostParameters> sizes{};
  std::array<int, kMostParameters> formats{};
  formats.fill(1);
  std::size_t count = 0;
  for (const Parameter& parameter : parameters) {
    numbers.at(count) = parameter.number;
    const std::string_view bytes =
        parameter.is_number
            ? std::string_view(reinterpret_cast<const char*>(numbers.at(count).data()), sizeof(std::int64_t))
            : parameter.bytes;
    types.at(count) = parameter.is_number ? kBigint : kBytea;
    if (!parameter.is_null) values.at(count) = bytes.empty() ? "" : bytes.data();
    sizes.at(count++) = static_cast<int>(bytes.size());
    unfinished_bytes_ += bytes.size();
  }
  unfinished_bytes_ += kStatementBytes;

  std::string& name = statements_[sql];
  if (name.empty()) {
    name = fmt::format("s{}", statements_.size());
    check(PQsendPrepare(connection_.get(), name.c_str(), with_numbered_parameters(sql).c_str(), static_cast<int>(count),
                        types.data()));
  }
  check(PQsendQueryPrepared(connection_.get(), name.c_str(), static_cast<int>(count), values.data(), sizes.data(),
                            formats.data(), 1));
}

void Pipeline::send_once(const std::string& sql) {
  check(PQsendQueryParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 1));
}

void Pipeline::await(Clock::duration patience, const std::function<bool()>& is_cancelled) {
  const int unsent = PQflush(connection_.get());
  check(static_cast<int>(unsent >= 0));
  if (PQisBusy(connection_.get()) == 0) return;  // Sending reads, too.
  pollfd socket{.fd = PQsocket(connection_.get()),
                .events = static_cast<decltype(pollfd::events)>(unsent > 0 ? POLLIN | POLLOUT : POLLIN)};
  const Clock::time_point deadline = Clock::now() + patience;
  while (poll(&socket, 1, kPollMilliseconds) == 0) {
    if (Clock::now() >= deadline || (is_cancelled && is_cancelled())) fail("its server does not answer");
  }
  check(PQconsumeInput(connection_.get()));
}

Pipeline::Result Pipeline::finish(Clock::duration patience, const std::function<bool()>& is_cancelled) {
  check(PQpipelineSync(connection_.get()));
  unfinished_bytes_ = 0;
  for (Result rows;;) {
    while (PQisBusy(connection_.get()) == 1) await(patience, is_cancelled);
    Result result(PQgetResult(connection_.get()));
    check(static_cast<int>(PQstatus(connection_.get()) == CONNECTION_OK));
    if (!result) continue;  // It stands between the results of two statements.
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) return rows;
    if (status == PGRES_TUPLES_OK) {
      rows = std::move(result);
    } else if (status != PGRES_COMMAND_OK) {
      // A lock that was not had in time, a server that is going down, and one that has become a standby.
      const char* const state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
      const std::string_view code = state == nullptr ? "57" : state;
      fail(PQresultErrorMessage(result.get()), code == "55P03" || code.starts_with("57") || code == "25006");
    }
  }
}

}  // namespace tooltrace::store
