#include "protocol/cut.hpp"

#include "json/outline.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::protocol {

const Cut::Part* Cut::member(std::string_view key) const {
  const Part* found = nullptr;
  for (const Part& part : members) {
    if (part.key == key) found = &part;
  }
  return found;
}

Cut cut_request(std::optional<Protocol> protocol, const std::string& body, Hash seed) {
  constexpr std::size_t kPiecesBesideItems = 7;
  Cut cut;
  const auto cut_at = [&](std::size_t end) {
    const Span span{cut.pieces.empty() ? 0 : cut.pieces.back().span.end, end};
    if (span.size() > 0) cut.pieces.push_back({span, digest(span.in(body), seed)});
  };
  const Wire& wire = wire_of(protocol.value_or(Protocol::chat));
  std::optional<json::Outline> outline = protocol ? json::outline(body, wire.history_key) : std::nullopt;
  if (outline) {
    cut.is_object = true;
    cut.pieces.reserve(outline->items.size() + kPiecesBesideItems);
    cut.members.reserve(outline->members.size());
    cut.items.reserve(outline->items.size());
    for (const std::string_view item : outline->items) cut.items.push_back(span_of(item, body));
    for (json::Outline::Part& member : outline->members) {
      Cut::Part& part = cut.members.emplace_back(Cut::Part{std::move(member.key), span_of(member.value, body)});
      if (!cut.items.empty() && part.value.begin < cut.items[0].begin && cut.items[0].begin < part.value.end) {
        cut_at(cut.items[0].begin);
        cut.first_item_piece = cut.pieces.size();
        for (const Span item : cut.items) cut_at(item.end);
      } else if (part.key == "tools" || part.key == wire.system_key || part.key == wire.history_key) {
        cut_at(part.value.begin);
        part.piece = cut.pieces.size();
        cut_at(part.value.end);
      }
    }
  }
  cut_at(body.size());
  return cut;
}

}  // namespace tooltrace::protocol
