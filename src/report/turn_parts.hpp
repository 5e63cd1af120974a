// The parts of one turn as the viewer shows them, in JSON.
#pragma once

#include <string>
#include <string_view>

#include "diagnosis/turn.hpp"
#include "json/write.hpp"
#include "trace/reading.hpp"

namespace tooltrace::report {

/// The two ends of a text, if it is too long to be shown whole.
std::string clipped(std::string_view text);

/// What the request has after the model's last turn.
json::Array news_json(const Request& request);
/// What the model wrote, in pieces that say which is markup and where that is damaged.
json::Object written_json(const trace::Exchange& exchange, const trace::Reading& reading);
/// Each call that the client got, with what the agent did with it.
json::Array calls_json(const diagnosis::Turn& turn);
/// Every field of two copies of a turn, side by side.
json::Array fields_json(const Message& before, const Message& after);
/// The same for each message that the gateway changed in a request.
json::Array request_changes_json(const Request& sent, const Request& forwarded);
/// When each piece of a stream came, and what it carried.
json::Array timeline_json(const trace::Exchange& exchange, Protocol protocol);

}  // namespace tooltrace::report
