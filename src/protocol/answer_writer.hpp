// Writes an answer in any of the three protocols, streamed or whole, as its parts become known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "conversation/answer.hpp"
#include "conversation/request.hpp"
#include "protocol/cut.hpp"

namespace tooltrace::protocol {

struct Usage {
  std::int64_t input = 0;
  std::int64_t output = 0;
  /// The part of `input` that the server had cached.
  std::int64_t cached = 0;
};

struct Envelope {
  bool stream = false;
  std::string id;
  std::string model;
  std::int64_t created = 0;
  /// The answer has reasoning, even if that stays empty.
  bool thinking = false;
  /// For Chat.
  ReasoningField field = ReasoningField::reasoning_content;
  /// Responses repeats these members of the request. They are JSON.
  std::string tools = "[]";
  std::string tool_choice = R"("auto")";
  std::string parallel_tool_calls = "true";

  /// Takes the members that the answer repeats from the request.
  Envelope& repeat_from(std::string_view request, const Cut& cut);
};

struct Ending {
  Finish finish = Finish::natural;
  Usage usage;
  std::string stop_string;
};

class AnswerWriter {
 public:
  static std::unique_ptr<AnswerWriter> create(Protocol protocol, Envelope envelope, std::string& out);

  AnswerWriter(Envelope envelope, std::string& out) : envelope_(std::move(envelope)), out_(out) {}
  AnswerWriter(const AnswerWriter&) = delete;
  AnswerWriter& operator=(const AnswerWriter&) = delete;
  virtual ~AnswerWriter() = default;

  // Pieces must be whole UTF-8 characters.
  void add_reasoning(std::string_view piece) { add(Part::reasoning, piece); }
  void add_text(std::string_view piece) { add(Part::text, piece); }
  /// `call` has no arguments yet.
  void begin_call(Call call);
  void add_arguments(std::string_view piece) { add(Part::call, piece); }
  /// Tells a waiting client that the answer is still coming.
  void keep_alive();
  void finish(const Ending& ending);
  /// For a stream only: ends it with an error event.
  virtual void fail(std::string_view message) = 0;

  [[nodiscard]] bool has_calls() const { return has_calls_; }

 protected:
  enum class Part : std::uint8_t { reasoning, text, call };

  /// A run of one kind of output.
  struct Section {
    Part part;
    /// For a call, its arguments are here.
    std::string text;
    Call call;

    [[nodiscard]] Call whole_call() const;
  };

  // For a stream. The section is the last one.
  virtual void write_start() = 0;
  virtual void write_opening(const Section& section) = 0;
  virtual void write_piece(const Section& section, std::string_view piece) = 0;
  virtual void write_closing(const Section& section) = 0;
  /// Ends a stream, or writes the whole answer.
  virtual void write_end(const Ending& ending) = 0;

  [[nodiscard]] const Envelope& envelope() const { return envelope_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] std::size_t index() const { return sections_.size() - 1; }
  void put(std::string_view bytes) { out_ += bytes; }

 private:
  void start();
  void open(Part part, Call call = {});
  void add(Part part, std::string_view piece);

  Envelope envelope_;
  std::string& out_;
  std::vector<Section> sections_;
  bool has_started_ = false;
  bool has_calls_ = false;
};

std::unique_ptr<AnswerWriter> make_chat_writer(Envelope envelope, std::string& out);
std::unique_ptr<AnswerWriter> make_messages_writer(Envelope envelope, std::string& out);
std::unique_ptr<AnswerWriter> make_responses_writer(Envelope envelope, std::string& out);

}  // namespace tooltrace::protocol
