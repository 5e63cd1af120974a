// Gives a plain answer the members, quirks and extra events by which each server is known.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/splice.hpp"
#include "json/write.hpp"
#include "simulator/engine_answer.hpp"
#include "simulator/sample.hpp"

namespace tooltrace::simulator {

class Dressing {
 public:
  Dressing(const Order& order, const Sample& sample);

  /// `raw` is the piece of the completion that brought `events`.
  void add_events(std::string_view events, std::string_view raw);
  void add_whole(std::string_view body);
  std::string take() { return std::move(out_); }

 private:
  void add_event(std::string_view name, std::string_view data);
  std::string dress(std::string_view data);
  void spoil(json::Value body, json::Splice& splice) const;
  void dress_chat(json::Value chunk, json::Splice& splice);
  void dress_as_deepseek(json::Value chunk, json::Splice& splice) const;
  void dress_as_llama(json::Value chunk, json::Splice& splice) const;
  void dress_as_router(json::Value chunk, json::Splice& splice) const;
  void move_usage(json::Value chunk, json::Splice& splice);
  [[nodiscard]] bool is_stream() const { return order_.request.stream; }
  [[nodiscard]] json::Value message_in(json::Value chunk) const {
    return chunk["choices"].at(0)[is_stream() ? "delta" : "message"];
  }

  const Order& order_;
  const Sample& sample_;
  /// Set for vLLM and SGLang.
  std::optional<EngineAnswer> engine_;
  /// The chunks that go just before `[DONE]`.
  std::vector<std::string> trailers_;
  bool is_first_ = true;
  std::string out_;
};

}  // namespace tooltrace::simulator
