#include "dsml/encoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dsml/prompt_text.hpp"
#include "dsml/tokens.hpp"
#include "support/error.hpp"

namespace tooltrace::dsml {
namespace {

using json::Value;

enum class Speaker : std::uint8_t { system, developer, user, tool, assistant, reminder, unknown };

constexpr std::array<std::string_view, 6> kRoles = {"system", "developer", "user",
                                                    "tool",   "assistant", "latest_reminder"};
constexpr std::array<std::string_view, 6> kTasks = {"action", "query", "authority", "domain", "title", "read_url"};

/// A message, with the members that are read of it.
struct Item {
  Speaker speaker = Speaker::system;
  Value whole;
  Value content;
  Value reasoning;
  Value calls;
  Value call_id;
  Value tools;
  Value response_format;
  Value task;
  bool without_eos = false;
};

Item read_item(Value message) {
  Item item{.speaker = Speaker::unknown, .whole = message};
  for (const json::Member member : message.members()) {
    const Value key = member.key;
    if (key.is("role")) {
      item.speaker = static_cast<Speaker>(
          std::ranges::find_if(kRoles, [&](auto role) { return member.value.is(role); }) - kRoles.begin());
    }
    if (key.is("content")) item.content = member.value;
    if (key.is("reasoning_content")) item.reasoning = member.value;
    if (key.is("tool_calls")) item.calls = member.value;
    if (key.is("tool_call_id")) item.call_id = member.value;
    if (key.is("tools")) item.tools = member.value;
    if (key.is("response_format")) item.response_format = member.value;
    if (key.is("task")) item.task = member.value;
    if (key.is("wo_eos")) item.without_eos = member.value.is_true();
  }
  return item;
}

std::vector<Item> read_items(Value request) {
  const Value messages = request.is_array() ? request : request["messages"];
  if (!messages.is_array()) throw Rejected{"bad_content", request, "a request needs \"messages\", a list"};
  std::vector<Item> items;
  items.reserve(messages.size() + 1);
  for (const Value message : messages.items()) items.push_back(read_item(message));
  const Value tools = request["tools"];
  const Value format = request["response_format"];
  if (!tools.is_filled() && !format.is_filled()) return items;
  if (items.empty() || items[0].speaker != Speaker::system) items.insert(items.begin(), Item{});
  if (tools.is_filled()) items[0].tools = tools;
  if (format.is_filled()) items[0].response_format = format;
  return items;
}

class Encoder {
 public:
  Encoder(Value request, const Dialect& dialect, bool thinking, std::string& out,
          std::vector<std::size_t>* token_splits)
      : request_(request),
        dialect_(dialect),
        thinking_(thinking),
        out_(out),
        text_(dialect, out, token_splits),
        items_(read_items(request)) {}

  void run() {
    if (!request_["add_bos"].is_false()) out_ += kBos;
    if (dialect_.merges_user_turns) {
      write_turns();
    } else {
      write_each_message();
    }
  }

 private:
  /// One message, or the user and tool messages that make one user turn.
  using Turn = std::span<Item>;

  static bool is_users(const Item& item) { return item.speaker == Speaker::user || item.speaker == Speaker::tool; }
  static Value task_of(Turn turn) { return turn[0].speaker == Speaker::tool ? Value() : turn[0].task; }

  void write_extras(const Item& item) {
    text_.tools(item.tools);
    text_.response_format(item.response_format);
  }

  void open_assistant(bool thinks) { out_.append(kAssistant).append(thinks ? kThink : kThinkEnd); }

  void write_assistant(const Item& item, bool with_reasoning) {
    if (with_reasoning) {
      text_.plain_content(item.reasoning);
      out_ += kThinkEnd;
    }
    text_.plain_content(item.content);
    text_.calls(item.calls);
    if (!item.without_eos || !dialect_.merges_user_turns) out_ += kEos;
  }

  static void require_developer_text(const Item& item) {
    if (!item.content.is_filled()) throw Rejected{"empty_developer", item.whole, "a developer message needs content"};
  }

  [[noreturn]] void refuse_role(const Item& item) const {
    throw Rejected{"unknown_role", item.whole, fmt::format("{} has no role {}", dialect_.id, item.whole["role"].raw())};
  }

  // V4 and V4.1

  std::vector<Turn> merge() {
    std::vector<Turn> turns;
    turns.reserve(items_.size());
    for (Item& item : items_) {
      const bool joins = is_users(item) && !turns.empty() && is_users(turns.back()[0]) &&
                         (item.speaker == Speaker::tool || !task_of(turns.back()).is_set());
      if (joins) {
        turns.back() = {turns.back().data(), turns.back().size() + 1};
      } else {
        turns.emplace_back(&item, 1);
      }
    }
    return turns;
  }

  static void order_results(Turn turn, Value calls) {
    if (std::ranges::count(turn, Speaker::tool, &Item::speaker) < 2) return;
    std::unordered_map<std::string, std::size_t> places;
    std::size_t place = 0;
    for (const Value call : calls.items()) places[call["id"].string()] = place++;
    places.erase("");
    std::vector<std::pair<std::size_t, Item>> results;
    for (const Item& item : turn) {
      if (item.speaker == Speaker::tool) results.emplace_back(places[item.call_id.string()], item);
    }
    std::ranges::stable_sort(results, {}, [](const auto& result) { return result.first; });
    auto next = results.begin();
    for (Item& item : turn) {
      if (item.speaker == Speaker::tool) item = (next++)->second;
    }
  }

  /// The last turn after which the model speaks anew, counted from 1, or 0.
  [[nodiscard]] std::size_t last_opener(const std::vector<Turn>& turns) const {
    for (std::size_t number = turns.size(); number > 0; --number) {
      const Turn turn = turns[number - 1];
      const bool has_users_words = std::ranges::any_of(turn, [](const Item& item) {
        const auto is_part = [](Value part) {
          return part["type"].is("text") || part["type"].is("image") || part["type"].is("image_url");
        };
        return item.speaker == Speaker::user &&
               (!item.content.is_array() || std::ranges::any_of(item.content.items(), is_part));
      });
      if (is_users(turn[0]) ? dialect_.results_open_turn || has_users_words : awaits_answer(turn[0], number - 1))
        return number;
    }
    return 0;
  }

  [[nodiscard]] bool awaits_answer(const Item& item, std::size_t index) const {
    return is_users(item) || (item.speaker == Speaker::developer && dialect_.has_developer_role) ||
           (item.speaker == Speaker::system && dialect_.has_system_token && index > 0);
  }

  void write_turns() {
    std::vector<Turn> turns = merge();
    const bool keeps = request_["drop_thinking"].is_false() || std::ranges::any_of(items_, [](const Item& item) {
                         return !is_users(item) && item.tools.is_filled();
                       });
    if (const std::size_t last = last_opener(turns); thinking_ && !keeps && last > 0) {
      const auto end = turns.begin() + static_cast<std::ptrdiff_t>(last - 1);
      const auto is_dropped = [](Turn turn) {
        return turn[0].speaker == Speaker::developer || turn[0].speaker == Speaker::unknown;
      };
      turns.erase(std::remove_if(turns.begin(), end, is_dropped), end);
    }
    if (turns.empty()) return;
    if (dialect_.has_system_token && (thinking_ || turns[0][0].speaker == Speaker::system)) out_ += kSystem;
    text_.effort(request_["reasoning_effort"], thinking_);
    const std::size_t last = last_opener(turns);
    Value latest_calls;
    for (std::size_t index = 0; index < turns.size(); ++index) {
      const Item& first = turns[index][0];
      const bool thinks = thinking_ && (keeps || index + 1 >= last);
      if (first.speaker == Speaker::assistant) {
        if (first.calls.is_filled()) latest_calls = first.calls;
        write_assistant(first, thinks && (index == 0 || !task_of(turns[index - 1]).is_set()));
      } else if (is_users(first)) {
        order_results(turns[index], latest_calls);
        write_user_turn(turns[index]);
      } else {
        write_instruction(first, index);
      }
      const Speaker next = index + 1 < turns.size() ? turns[index + 1][0].speaker : Speaker::assistant;
      if (next == Speaker::assistant || next == Speaker::reminder) write_tail(turns[index], index, thinks);
    }
  }

  void write_user_turn(Turn turn) {
    std::string_view before = kUser;
    for (const Item& item : turn) {
      if (item.speaker == Speaker::user && item.content.is_array() && !item.content.is_filled() &&
          dialect_.has_rich_content)
        continue;
      out_ += std::exchange(before, "\n\n");
      if (item.speaker == Speaker::user) {
        text_.user_content(item.content);
        continue;
      }
      out_ += "<tool_result>";
      text_.result_content(item.content);
      out_ += "</tool_result>";
    }
    if (before == kUser) out_ += kUser;
  }

  void write_instruction(const Item& item, std::size_t index) {
    if (item.speaker == Speaker::developer && dialect_.has_developer_role) {
      require_developer_text(item);
      out_ += kUser;
    } else if (item.speaker == Speaker::reminder) {
      out_ += kReminder;
    } else if (item.speaker != Speaker::system) {
      refuse_role(item);
    } else if (dialect_.has_system_token && index > 0) {
      out_ += kSystem;
    }
    text_.plain_content(item.content);
    if (item.speaker != Speaker::reminder) write_extras(item);
  }

  void write_tail(Turn turn, std::size_t index, bool thinks) {
    const Value task = task_of(turn);
    if (!task.is_set()) {
      if (awaits_answer(turn[0], index)) open_assistant(thinks);
      return;
    }
    if (std::ranges::count(kTasks, task.string()) == 0) throw Rejected{"bad_task", task, "there is no such task"};
    if (task.is("action")) open_assistant(thinking_);
    out_ += fmt::format("<｜{}｜>", task.string());
  }

  // V3.2

  void write_each_message() {
    std::size_t last = items_.size();
    while (last > 0 && items_[last - 1].speaker != Speaker::user && items_[last - 1].speaker != Speaker::developer)
      --last;
    std::size_t calls = 0;
    std::size_t results = 0;
    for (std::size_t number = 1; number <= items_.size(); ++number) {
      const Item& item = items_[number - 1];
      const bool thinks = thinking_ && number >= last;
      if (item.speaker == Speaker::tool) {
        write_function_result(item, ++results, calls, thinks);
        continue;
      }
      calls = item.speaker == Speaker::assistant ? item.calls.size() : 0;
      results = 0;
      if (item.speaker == Speaker::system) {
        write_instruction(item, 0);
      } else if (item.speaker == Speaker::assistant) {
        if (thinks && !item.reasoning.is_filled() && calls == 0) {
          throw Rejected{"missing_reasoning", item.whole,
                         "after the last user message, a turn needs reasoning or calls"};
        }
        write_assistant(item, thinks);
      } else {
        write_question(item, thinks);
      }
    }
  }

  void write_question(const Item& item, bool thinks) {
    out_ += kUser;
    if (item.speaker == Speaker::developer) {
      require_developer_text(item);
      write_extras(item);
      out_ += "\n\n# The user's message is: ";
    } else if (item.speaker != Speaker::user) {
      refuse_role(item);
    }
    text_.user_content(item.content);
    open_assistant(thinks);
  }

  void write_function_result(const Item& item, std::size_t number, std::size_t calls, bool thinks) {
    if (number > calls) throw Rejected{"orphan_tool_result", item.whole, "a result follows no call"};
    out_ += number == 1 ? "\n\n<function_results>\n<result>" : "\n<result>";
    text_.result_content(item.content);
    out_ += "</result>";
    if (number == calls) out_.append("\n</function_results>\n\n").append(thinks ? kThink : kThinkEnd);
  }

  Value request_;
  const Dialect& dialect_;
  bool thinking_;
  std::string& out_;
  PromptText text_;
  std::vector<Item> items_;
};

}  // namespace

Encoded encode(Value request, const Dialect& dialect, bool thinking, SpeltTokens spelt) {
  constexpr std::size_t kRoomForTemplates = 4096;
  Encoded encoded;
  encoded.prompt.reserve(request.raw().size() + (request.raw().size() / 8) + kRoomForTemplates);
  try {
    Encoder(request, dialect, thinking, encoded.prompt,
            spelt == SpeltTokens::plain_text ? &encoded.token_splits : nullptr)
        .run();
    return encoded;
  } catch (Rejected& rejected) {
    const std::size_t offset = rejected.where.exists() ? span_of(rejected.where.raw(), request.raw()).begin : 0;
    return {.rejection = Rejection{rejected.name, offset, std::move(rejected.detail)}};
  }
}

std::string encode_calls(Value calls, const Dialect& dialect) {
  std::string text;
  try {
    PromptText(dialect, text).calls(calls);
  } catch (const Rejected& rejected) {
    throw Error("a call cannot be written as DSML: " + rejected.detail);
  }
  return text;
}

}  // namespace tooltrace::dsml
