// A stream gives the same events however it arrives.
#include "protocol/sse.hpp"

#include <string>
#include <vector>

#include "target.hpp"

namespace tooltrace::fuzz {
namespace {

std::vector<std::string> data_of(std::string_view stream, std::size_t step) {
  std::vector<std::string> events;
  protocol::SseSplitter splitter;
  for (std::size_t size = step;; size += step) {
    while (const auto event = splitter.next(stream.substr(0, size), size >= stream.size())) {
      require(event->span.end <= stream.size());
      if (event->data) events.push_back(std::string(event->name) + "|" + std::string(*event->data));
    }
    if (size >= stream.size()) return events;
  }
}

}  // namespace

void check(std::string_view input) { require(data_of(input, step_for(input)) == data_of(input, input.size())); }

}  // namespace tooltrace::fuzz
