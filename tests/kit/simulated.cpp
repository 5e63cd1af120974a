#include "kit/simulated.hpp"

#include "net/client.hpp"

namespace tooltrace::kit {
namespace {

simulator::Options options_for(std::string_view server, const std::vector<std::string>& faults,
                               const std::vector<std::string>& when,
                               const std::function<void(simulator::Options&)>& adjust) {
  simulator::Options options{.persona = simulator::persona_named(server).value(), .listening = {.threads = 1}};
  for (const std::string& name : faults) options.plan.faults.add(name);
  for (const std::string& word : when) options.plan.condition.add(word);
  if (adjust) adjust(options);
  return options;
}

}  // namespace

Simulated::Simulated(std::string_view server, const std::vector<std::string>& faults,
                     const std::vector<std::string>& when, const std::function<void(simulator::Options&)>& adjust)
    : simulator_(options_for(server, faults, when, adjust)) {}

std::pair<int, std::string> Simulated::post(std::string_view path, std::string_view body) const {
  const Headers headers;
  const net::Incoming answer = net::fetch({"POST", url() + std::string(path), headers, body}, {.bypass_proxy = true});
  return {answer.status.value_or(0), answer.body};
}

}  // namespace tooltrace::kit
