#include "gateway/worker.hpp"

#include "support/crypto.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::size_t kReaderBudget = std::size_t{16} << 20U;
constexpr std::size_t kCallerBudget = std::size_t{256} << 10U;

}  // namespace

Worker::Worker(const Shared& shared, net::Loop& loop)
    : shared_(shared),
      loop_(loop),
      client_(loop, {.ca_file = shared.options.ca_file,
                     .bypass_proxy = net::is_loopback(shared.upstream.host()),
                     .idle_timeout = shared.options.server.idle_timeout}),
      reader_(kReaderBudget, shared.seed),
      callers_(kCallerBudget) {}

const std::string& Worker::caller(std::string_view credential) {
  const std::string key(credential);
  if (const std::string* known = callers_.find(key)) return *known;
  return callers_.put(key, keyed_hash(shared_.secret, key + '\n' + shared_.options.api_key.value_or("")), key.size());
}

}  // namespace tooltrace::gateway
