#include "redact/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "json/string.hpp"
#include "protocol/sse.hpp"

namespace tooltrace::redact {
namespace {

class StreamRedaction {
 public:
  explicit StreamRedaction(Bodies& bodies) : bodies_(bodies) {}

  std::string run(std::string_view stream, std::vector<trace::Arrival>& arrivals) && {
    protocol::SseSplitter splitter;
    while (const std::optional<protocol::SseEvent> event = splitter.next(stream, true)) add(*event);
    for (auto& [name, lane] : lanes_) {
      std::string replacement = bodies_.string(lane.text, lane.meaning);
      lane.is_unchanged = replacement == lane.text;
      lane.text = std::move(replacement);
    }

    std::string out;
    std::size_t arrived = 0;
    auto event = events_.begin();
    for (trace::Arrival& arrival : arrivals) {
      const std::size_t before = out.size();
      for (arrived += arrival.bytes; event != events_.end() && event->end <= arrived; ++event) fill_in(*event, out);
      arrival.bytes = out.size() - before;
    }
    for (; event != events_.end(); ++event) fill_in(*event, out);
    return out;
  }

 private:
  struct Lane {
    Meaning meaning;
    std::string text;
    bool is_unchanged = false;
  };
  /// Where a piece belongs in the text of its event.
  struct Hole {
    std::size_t at;
    Lane* lane;
    std::string piece;
  };
  struct Event {
    /// In the original stream.
    std::size_t end;
    std::string text;
    std::vector<Hole> holes;
  };

  void add(const protocol::SseEvent& source) {
    Event& event = events_.emplace_back(Event{source.span.end});
    const OnPiece on_piece = [&](const std::string& name, Meaning meaning, json::Value piece, std::string& out) {
      Lane& lane = lanes_.try_emplace(name, Lane{meaning}).first->second;
      piece.append_to(lane.text);
      event.holes.push_back({out.size(), &lane, piece.string()});
    };
    if (!source.name.empty()) event.text = fmt::format("event: {}\n", bodies_.string(source.name, Meaning::label));
    if (!source.data) {
      event.text += ": comment";
    } else if (const json::Value data = document_.parse(*source.data); data.exists()) {
      bodies_.event(data, on_piece, event.text += "data: ");
    } else {
      std::string garbled = trim(*source.data) == "[DONE]" ? "[DONE]" : bodies_.whole(*source.data);
      std::ranges::replace_if(garbled, is_space, ' ');
      event.text += "data: " + garbled;
    }
    if (!source.cut) event.text += "\n\n";
  }

  static void fill_in(const Event& event, std::string& out) {
    std::size_t copied = 0;
    for (const Hole& hole : event.holes) {
      out += Span{std::exchange(copied, hole.at), hole.at}.in(event.text);
      json::append_quoted(
          out, hole.piece.empty() || hole.lane->is_unchanged ? hole.piece : std::exchange(hole.lane->text, ""));
    }
    out.append(event.text, copied);
  }

  Bodies& bodies_;
  json::Document document_;
  std::map<std::string, Lane> lanes_;
  std::vector<Event> events_;
};

}  // namespace

std::string redact_stream(std::string_view stream, std::vector<trace::Arrival>& arrivals, Bodies& bodies) {
  return StreamRedaction(bodies).run(stream, arrivals);
}

}  // namespace tooltrace::redact
