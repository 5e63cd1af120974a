#include "repair/leak_watch.hpp"

#include <algorithm>

#include "dsml/tokens.hpp"

namespace tooltrace::repair {

using protocol::Channel;

bool LeakWatch::is_spoilt(Lane& lane, const dsml::Block& block) const {
  for (; !lane.is_spoilt && lane.next_invoke < block.invokes.size() && block.invokes[lane.next_invoke].closed;
       ++lane.next_invoke) {
    const dsml::WrittenCall written = dsml::read_invoke(lane.text, block.invokes[lane.next_invoke], tools_);
    lane.is_spoilt = !written.is_sound() || written.ambiguous;
  }
  lane.is_spoilt = lane.is_spoilt || !dsml::starts_line(lane.text, block) ||
                   std::ranges::any_of(block.departures, &dsml::Departure::is_damage) ||
                   (!block.invokes.empty() && tools_.find(block.invokes.back().name) == nullptr);
  return lane.is_spoilt;
}

void LeakWatch::update(Channel channel) {
  Lane& current = lane(channel);
  current.scanner.advance(current.text);
  const std::vector<dsml::Block>& blocks = current.scanner.blocks();
  // Only markup with nothing after it counts. The reasoning may go on to a later call, and the content may not.
  const auto forget_if_followed = [&](std::size_t end) {
    if (!current.sound || end <= current.sound->end) return;
    if (dsml::kEos.starts_with(trim(Span{current.sound->end, end}.in(current.text)))) return;
    current.sound.reset();
    if (channel == Channel::content) give_up();
  };
  for (; current.next_block < blocks.size(); ++current.next_block) {
    const dsml::Block& block = blocks[current.next_block];
    const bool is_open = current.next_block + 1 == blocks.size() && current.scanner.is_in_block();
    const bool spoilt = is_spoilt(current, block) || (!is_open && block.invokes.empty());
    forget_if_followed(block.span.begin);
    if (spoilt && channel == Channel::content && block.has_token && block.tag_count > 1) give_up();
    if (is_open) return;
    if (!spoilt) current.sound = {current.sound.value_or(block.span).begin, block.span.end};
    current.next_invoke = 0;
    current.is_spoilt = false;
  }
  forget_if_followed(current.scanner.settled());
}

void LeakWatch::update() {
  if (has_given_up_) return;
  if (is_blank(lane(Channel::content).text)) update(Channel::reasoning);
  update(Channel::content);
}

std::size_t LeakWatch::hold_from(Channel channel) const {
  const Lane& current = lane(channel);
  if (has_given_up_ || (channel == Channel::reasoning && !is_blank(lane(Channel::content).text)))
    return current.text.size();
  if (current.sound) return current.sound->begin;
  return current.is_spoilt ? current.text.size() : current.scanner.settled();
}

std::optional<Recovery> LeakWatch::recover(const dsml::RequestEchoes& echoes) const {
  if (has_given_up_) return std::nullopt;
  const dsml::Written written =
      dsml::read_recoverable(lane(Channel::reasoning).text, lane(Channel::content).text, tools_, echoes);
  if (written.empty()) return std::nullopt;
  Recovery recovery{.channel = written.in_reasoning ? Channel::reasoning : Channel::content};
  for (const dsml::WrittenCall& each : written.calls) {
    recovery.calls.push_back(each.call);
    recovery.calls.back().id = new_call_id();
  }
  for (const dsml::Block& block : written.blocks) recovery.spans.push_back(block.span);
  // The blank lines that set the markup off go with it.
  const std::string_view text = written.text;
  recovery.spans.front().begin = text.substr(0, recovery.spans.front().begin).find_last_not_of('\n') + 1;
  if (is_blank(text.substr(recovery.spans.back().end))) recovery.spans.back().end = text.size();
  return recovery;
}

}  // namespace tooltrace::repair
