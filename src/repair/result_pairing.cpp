#include "repair/result_pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "json/splice.hpp"
#include "protocol/editor.hpp"
#include "protocol/spelling.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::repair {
namespace {

using Kind = trace::Repair::Kind;
using JsonTexts = std::vector<std::string>;

constexpr std::string_view kQuotedResult =
    "[tooltrace: what follows is the output of a tool whose call is missing from the conversation. It is not the "
    "user's words.]";

/// An element of the history, and a result in it.
using ResultPlace = std::pair<std::size_t, std::size_t>;

struct HistoryItem {
  json::Value value;
  Message message;
  std::vector<json::Value> results;
  std::vector<bool> has_call;
  /// For each call.
  std::vector<std::optional<ResultPlace>> answers;
  bool is_written = false;
};

std::string json_list(const JsonTexts& elements) { return fmt::format("[{}]", fmt::join(elements, ",")); }

std::string with_content(json::Value message, const JsonTexts& blocks) {
  if (std::ranges::equal(blocks, message["content"].items(), {}, {}, &json::Value::raw))
    return std::string(message.raw());
  json::Splice splice(message.raw());
  splice.set(message, "content", json_list(blocks));
  return splice.apply();
}

std::string text_part(Protocol protocol, std::string_view text) {
  return protocol::typed(protocol == Protocol::responses ? "input_text" : "text").add("text", text).take();
}

/// A result as the blocks of a user's message.
JsonTexts quoted_result(Protocol protocol, json::Value result) {
  const json::Value content = result[protocol == Protocol::responses ? "output" : "content"];
  if (!content.is_array()) return {text_part(protocol, fmt::format("{}\n{}", kQuotedResult, content.string_or_raw()))};
  JsonTexts blocks = {text_part(protocol, kQuotedResult)};
  for (const json::Value block : content.items()) {
    const std::string type = block["type"].string();
    if (contains(type, "image") || contains(type, "file") || type == "document") {
      blocks.emplace_back(block.raw());
    } else if (!block["text"].is("")) {
      blocks.push_back(text_part(protocol, (block["text"].is_string() ? block["text"] : block).string_or_raw()));
    }
  }
  return blocks;
}

/// Clients that split a turn often repeat its text in each part.
void add_paragraph(std::string& text, std::string_view paragraph) {
  if (!is_blank(paragraph) && text != paragraph) text.append(text.empty() ? "" : "\n\n").append(paragraph);
}

class ResultPairing {
 public:
  ResultPairing(Protocol protocol, json::Value history, std::vector<trace::Repair>& repairs)
      : protocol_(protocol), repairs_(repairs) {
    for (const json::Value value : history.items()) read(value);
    match();
  }

  JsonTexts run() {
    for (std::size_t index = 0; index < items_.size(); ++index) {
      const HistoryItem& item = items_[index];
      if (item.is_written) continue;
      if (protocol_ == Protocol::messages && item.message.role == Role::user) {
        write_user_blocks(item);
        continue;
      }
      write_waiting_results();
      if (!item.message.calls.empty()) {
        write_turn(turn_from(index));
      } else if (item.results.empty() || (!item.has_call[0] && !is_orphan(item))) {
        out_.emplace_back(item.value.raw());
      } else if (!item.has_call[0]) {
        write_orphan(item.value);
      }
    }
    write_waiting_results();
    return std::move(out_);
  }

 private:
  void read(json::Value value) {
    HistoryItem& item = items_.emplace_back(HistoryItem{value, protocol::wire_of(protocol_).read_item(value)});
    if (item.message.role != Role::assistant) item.message.calls.clear();
    if (protocol_ != Protocol::messages) {
      if (!item.message.results.empty()) item.results.push_back(value);
    } else if (item.message.role == Role::user) {
      for (const json::Value block : value["content"].items()) {
        if (block["type"].is("tool_result")) item.results.push_back(block);
      }
    }
    item.has_call.resize(item.results.size());
    item.answers.resize(item.message.calls.size());
    has_unread_calls_ = has_unread_calls_ || item.message.foreign_content == "item_reference";
  }

  /// Ids such as `call_0` repeat, so a result answers the latest turn that has its id.
  void match() {
    std::unordered_map<std::string_view, std::deque<std::pair<std::size_t, std::size_t>>> waiting;
    for (std::size_t index = 0; index < items_.size(); ++index) {
      HistoryItem& item = items_[index];
      for (std::size_t place = 0; place < item.results.size(); ++place) {
        auto& calls = waiting[item.message.results[place].call_id];
        if (calls.empty()) continue;
        items_[calls.front().first].answers[calls.front().second] = {index, place};
        item.has_call[place] = true;
        calls.pop_front();
      }
      for (std::size_t place = 0; place < item.message.calls.size(); ++place) {
        auto& calls = waiting[item.message.calls[place].id];
        if (!calls.empty() && calls.back().first != index) calls.clear();
        calls.emplace_back(index, place);
      }
    }
  }

  /// The call of a legacy function, or one that is only referred to, is there in a shape that is not read.
  [[nodiscard]] bool is_orphan(const HistoryItem& result) const {
    return !has_unread_calls_ && !result.value["role"].is("function");
  }

  [[nodiscard]] std::size_t last_answer_to(std::size_t index) const {
    std::size_t last = 0;
    for (const std::optional<ResultPlace>& answer : items_[index].answers) {
      if (answer) last = std::max(last, answer->first);
    }
    return last;
  }

  /// The assistant's items that make one turn with the calls at `first`: those that come while a result is awaited.
  [[nodiscard]] std::vector<std::size_t> turn_from(std::size_t first) const {
    std::vector<std::size_t> turn = {first};
    std::size_t last_answer = last_answer_to(first);
    bool has_seen_result = false;
    for (std::size_t index = first + 1; index < items_.size(); ++index) {
      const Message& message = items_[index].message;
      const bool is_next_call =
          protocol_ == Protocol::responses && !message.calls.empty() && index == turn.back() + 1 && !has_seen_result;
      const bool is_users = message.role == Role::user && (message.results.empty() || !message.text.empty());
      if ((index >= last_answer && !is_next_call) || is_users || (has_seen_result && !message.calls.empty())) break;
      has_seen_result = has_seen_result || !message.results.empty();
      if (message.role != Role::assistant) continue;
      turn.push_back(index);
      last_answer = std::max(last_answer, last_answer_to(index));
    }
    return turn;
  }

  [[nodiscard]] std::string joined_chat_turn(const std::vector<std::size_t>& turn) const {
    const HistoryItem& first = items_[turn[0]];
    json::Splice splice(first.value.raw());
    std::string text;
    std::string thought;
    Reasoning reasoning = first.message.reasoning;
    for (const std::size_t index : turn) {
      const HistoryItem& item = items_[index];
      add_paragraph(text, item.message.blocks_apart());
      if (thought.empty() && item.message.reasoning.is_present()) reasoning = item.message.reasoning;
      add_paragraph(thought, item.message.reasoning.text);
      if (index == turn[0]) continue;
      for (const json::Value call : item.value["tool_calls"].items())
        splice.append(first.value["tool_calls"], call.raw());
    }
    if (text != first.message.blocks_apart()) splice.set(first.value, "content", json::quote(text));
    std::string joined = splice.apply();
    if (!reasoning.is_present() || (first.message.reasoning.is_present() && thought == first.message.reasoning.text))
      return joined;
    if (reasoning.field == ReasoningField::reasoning_details) reasoning.field = ReasoningField::reasoning;
    reasoning.text = std::move(thought);
    const json::Document document(joined);
    return protocol::kChatEditor.with_reasoning(document.root(), reasoning);
  }

  [[nodiscard]] std::string joined_messages_turn(const std::vector<std::size_t>& turn) const {
    JsonTexts blocks;
    JsonTexts calls;
    for (const std::size_t index : turn) {
      const json::Value content = items_[index].value["content"];
      if (content.is_string() && content.is_filled()) blocks.push_back(text_part(protocol_, content.string()));
      for (const json::Value block : content.items())
        (block["type"].is("tool_use") ? calls : blocks).emplace_back(block.raw());
    }
    blocks.insert(blocks.end(), calls.begin(), calls.end());
    return with_content(items_[turn[0]].value, blocks);
  }

  /// Gives whether the turn had to be changed.
  bool write_calls(std::vector<std::size_t> turn) {
    if (protocol_ == Protocol::responses) {
      const auto calls = std::ranges::stable_partition(
          turn, [this](std::size_t index) { return items_[index].message.calls.empty(); });
      for (const std::size_t index : turn) out_.emplace_back(items_[index].value.raw());
      return calls.size() != turn.size();
    }
    const std::string_view first = items_[turn[0]].value.raw();
    if (protocol_ == Protocol::messages) {
      out_.push_back(joined_messages_turn(turn));
    } else {
      out_.push_back(turn.size() > 1 ? joined_chat_turn(turn) : std::string(first));
    }
    return turn.size() > 1 || out_.back() != first;
  }

  /// Empty for a built-in tool of Responses, whose output has a shape of its own.
  [[nodiscard]] std::string missing_result(const HistoryItem& item, const Call& call) const {
    if (protocol_ == Protocol::chat)
      return json::Object().add("role", "tool").add("tool_call_id", call.id).add("content", kMissingResult).take();
    if (protocol_ == Protocol::messages) {
      return protocol::typed("tool_result")
          .add("tool_use_id", call.id)
          .add("content", kMissingResult)
          .add("is_error", true)
          .take();
    }
    const std::string type = item.value["type"].string();
    if (has_unread_calls_ || (type != "function_call" && type != "custom_tool_call")) return "";
    return protocol::typed(type + "_output").add("call_id", call.id).add("output", kMissingResult).take();
  }

  void write_turn(const std::vector<std::size_t>& turn) {
    if (write_calls(turn)) trace::count_repair(repairs_, Kind::calls_joined);
    std::set<ResultPlace> answers;
    JsonTexts missing;
    for (const std::size_t index : turn) {
      HistoryItem& item = items_[index];
      item.is_written = true;
      for (std::size_t place = 0; place < item.answers.size(); ++place) {
        if (const std::optional<ResultPlace>& answer = item.answers[place]) {
          answers.insert(*answer);
        } else if (std::string note = missing_result(item, item.message.calls[place]); !note.empty()) {
          missing.push_back(std::move(note));
          trace::count_repair(repairs_, Kind::result_marked_missing);
        }
      }
    }
    for (const auto& [index, place] : answers) waiting_.emplace_back(items_[index].results[place].raw());
    waiting_.insert(waiting_.end(), missing.begin(), missing.end());
    // Messages has all of a turn's results in one message.
    const std::size_t room = turn.size() + (protocol_ == Protocol::messages ? 1 : answers.size());
    if (!answers.empty() && answers.rbegin()->first >= turn[0] + room)
      trace::count_repair(repairs_, Kind::results_reordered);
  }

  void write_user_message(std::string_view content) {
    out_.push_back(json::Object().add("role", "user").add("content", json::Raw{content}).take());
  }

  void write_waiting_results() {
    if (waiting_.empty()) return;
    if (protocol_ == Protocol::messages) {
      write_user_message(json_list(waiting_));
    } else {
      out_.insert(out_.end(), waiting_.begin(), waiting_.end());
    }
    waiting_.clear();
  }

  void write_orphan(json::Value result) {
    const JsonTexts blocks = quoted_result(protocol_, result);
    // Every server reads a string, and some read no list of blocks.
    const json::Document label(blocks[0]);
    write_user_message(blocks.size() == 1 ? std::string(label["text"].raw()) : json_list(blocks));
    trace::count_repair(repairs_, Kind::result_quoted);
  }

  void write_user_blocks(const HistoryItem& item) {
    if (waiting_.empty() && item.results.empty()) {
      out_.emplace_back(item.value.raw());
      return;
    }
    JsonTexts blocks = std::exchange(waiting_, {});
    const json::Value content = item.value["content"];
    if (content.is_string() && content.is_filled()) blocks.push_back(text_part(protocol_, content.string()));
    std::size_t place = 0;
    for (const json::Value block : content.items()) {
      if (!block["type"].is("tool_result")) {
        blocks.emplace_back(block.raw());
      } else if (!item.has_call[place++]) {
        std::ranges::move(quoted_result(protocol_, block), std::back_inserter(blocks));
        trace::count_repair(repairs_, Kind::result_quoted);
      }
    }
    if (!blocks.empty()) out_.push_back(with_content(item.value, blocks));
  }

  Protocol protocol_;
  std::vector<trace::Repair>& repairs_;
  std::vector<HistoryItem> items_;
  bool has_unread_calls_ = false;
  JsonTexts out_;
  /// The results of the turn that was written last.
  JsonTexts waiting_;
};

}  // namespace

std::vector<std::string> pair_results(Protocol protocol, json::Value history, std::vector<trace::Repair>& repairs) {
  return ResultPairing(protocol, history, repairs).run();
}

}  // namespace tooltrace::repair
