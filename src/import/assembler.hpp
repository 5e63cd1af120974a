// Puts the parts that files hold, in their order, together into exchanges.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trace/line.hpp"

namespace tooltrace::import {

using OnLine = std::function<void(trace::Line)>;

struct Options {
  /// Overrides what the files say or show, unless it is empty.
  std::string server;
  /// Whether a trace that does not name its server gets an `environment` line, where its answers show that.
  bool annotates_traces = true;
};

class Assembler {
 public:
  Assembler(OnLine on_line, Options options);

  /// It has its request, its answer or both, and `lacks` says which. Without a URL, the bodies tell the protocol.
  void add(trace::Exchange part);
  /// Nothing is added to it.
  void add_alone(trace::Exchange exchange);
  /// A line of a trace, which nothing is added to.
  void add_whole(trace::Line line);
  /// A list of messages, which is the client's own if its request follows.
  void add_messages(const std::string& list);
  void add_raw(std::string completion);
  void add_prompt(std::string prompt);
  /// What a log says, for if no file has an exchange.
  void set_fallback(trace::Exchange exchange);

  void finish();

 private:
  void flush();
  void emit(trace::Exchange exchange, bool may_annotate = true);
  void identify(const trace::Exchange& exchange);
  trace::Exchange& open_for(std::optional<std::string> trace::Exchange::* text);

  OnLine on_line_;
  std::string server_;
  bool annotates_traces_;
  bool knows_server_;
  bool has_told_server_ = false;
  std::optional<trace::Exchange> open_;
  std::optional<trace::Exchange> fallback_;
  bool has_exchange_ = false;
};

}  // namespace tooltrace::import
