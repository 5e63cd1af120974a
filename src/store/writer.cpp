#include "store/writer.hpp"

#include <algorithm>

#include "store/packing.hpp"
#include "trace/format.hpp"

namespace tooltrace::store {
namespace {

/// Each prompt repeats the one before, turn by turn.
constexpr std::string_view kPromptSeparator = "<｜Assistant｜>";
constexpr std::string_view kMessageSeparator = "\"role\"";

constexpr EntryId kFilingBatch = 16'384;

std::int64_t column(EntryKind kind) { return static_cast<std::int64_t>(kind); }

EntryKind kind_of(const trace::Note& note) {
  using Kind = trace::Note::Kind;
  if (note.kind == Kind::client_event) return EntryKind::client_event;
  if (note.kind == Kind::environment) return EntryKind::environment;
  if (note.kind == Kind::server_log) return EntryKind::server_log;
  return note.kind == Kind::end ? EntryKind::end : EntryKind::unknown;
}

}  // namespace

PackedExchange PackedExchange::of(const trace::Exchange& exchange, const trace::Reading* reading) {
  PackedExchange packed{.summary = pack(trace::write_summary(exchange)),
                        .request_headers = trace::write_headers(exchange.request_headers),
                        .arrivals = pack_arrivals(exchange.arrivals),
                        .answer = pack(exchange.answer)};
  if (exchange.delivered) packed.delivered = pack(*exchange.delivered);
  if (exchange.raw) packed.raw = pack(*exchange.raw);
  if (reading == nullptr) return packed;
  packed.is_model_call = true;
  packed.has_tools = !reading->request.tools->empty();
  const Message& turn = reading->received().message;
  if (turn.fingerprint.content == 0) return packed;
  packed.key = TurnKey::of(hash(exchange.caller), reading->request.whole, turn);
  packed.key->reasoning = hash(turn.reasoning.text, hash(turn.reasoning.details));
  if (turn.fingerprint.streamed_ids != turn.fingerprint.ids)
    packed.key->streamed_ids = mix(hash(exchange.caller), turn.fingerprint.streamed_ids);
  return packed;
}

void Writer::begin() {
  store_.database().begin(Access::write);
  store_.catch_up();
  last_id_ = store_.state().last_id;
  now_ = now().time_since_epoch().count();
}

void Writer::commit() {
  if (origin_ != Origin::gateway && source_)
    store_.database().run("INSERT INTO sources VALUES (?, ?) ON CONFLICT DO NOTHING", source_,
                          static_cast<std::int64_t>(origin_));
  TurnIndex::file(store_, last_id_, kFilingBatch);
  store_.database().commit();
  committed_source_ = source_;
}

void Writer::tidy() {
  begin();
  TurnIndex::file(store_, last_id_, 1);
  store_.database().commit();
  store_.database().tidy(false);
}

void Writer::roll_back() {
  store_.database().roll_back();
  store_.pieces().forget();
  source_ = committed_source_;
}

EntryId Writer::take_id() {
  ++last_id_;
  if (!source_) source_ = last_id_;
  return last_id_;
}

std::optional<std::string> Writer::put_unserialised(const std::optional<std::string>& messages) {
  return messages ? std::optional(store_.pieces().put(*messages, kMessageSeparator)) : std::nullopt;
}

void Writer::add(EntryId id, std::optional<EntryId> conversation, const trace::Exchange& exchange,
                 const RequestPieces& cuts, const PackedExchange& packed) {
  Pieces& pieces = store_.pieces();
  const auto key = [&](Hash TurnKey::* part) {
    return packed.key ? std::optional(static_cast<std::int64_t>((*packed.key).*part)) : std::nullopt;
  };
  const std::string headers = pieces.put(packed.request_headers);
  const std::string request = pieces.put(exchange.request, cuts.request);
  const auto forwarded = exchange.forwarded_request
                             ? std::optional(pieces.put(*exchange.forwarded_request, cuts.forwarded))
                             : std::nullopt;
  const auto prompt = put_prompt(exchange);
  const auto started = exchange.started ? std::optional(exchange.started->time_since_epoch().count()) : std::nullopt;
  store_.database().run(
      "INSERT INTO entries (id, kind, source, conversation, recorded, started, has_tools, turn, context, call_ids, "
      "reasoning, streamed, request_headers, request, forwarded, prompt, unserialised, summary, arrivals, answer, "
      "delivered, raw) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      id, column(packed.is_model_call ? EntryKind::model_call : EntryKind::other_exchange), source_, conversation, now_,
      started, static_cast<std::int64_t>(packed.has_tools), key(&TurnKey::turn), key(&TurnKey::context),
      key(&TurnKey::call_ids), key(&TurnKey::reasoning), static_cast<std::int64_t>(exchange.streamed), headers, request,
      forwarded, prompt, put_unserialised(exchange.messages_before_serialization), packed.summary, packed.arrivals,
      packed.answer, packed.delivered, packed.raw);
  if (!packed.key || packed.key->streamed_ids == 0) return;
  store_.database().run("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)", key(&TurnKey::turn), kContextOfSecondRow,
                        key(&TurnKey::streamed_ids), key(&TurnKey::reasoning), id, conversation);
}

void Writer::add(EntryId id, std::optional<EntryId> conversation, const trace::Note& note) {
  store_.database().run(
      "INSERT INTO entries (id, kind, source, conversation, recorded, summary) VALUES (?, ?, ?, ?, ?, ?)", id,
      column(kind_of(note)), source_, conversation, now_, pack(note.json));
}

void Writer::set_conversation(EntryId id, EntryId conversation) {
  store_.database().run("UPDATE entries SET conversation = ? WHERE id = ?", conversation, id);
}

void Writer::set_answer(EntryId id, const PackedExchange& packed) {
  store_.database().run("UPDATE entries SET summary = ?, arrivals = ?, answer = ?, delivered = ? WHERE id = ?",
                        packed.summary, packed.arrivals, packed.answer, packed.delivered, id);
}

void Writer::set_capture(EntryId id, const trace::Exchange& exchange) {
  store_.database().run("UPDATE entries SET summary = ?, raw = ?, prompt = ? WHERE id = ?",
                        pack(trace::write_summary(exchange)),
                        exchange.raw ? std::optional(pack(*exchange.raw)) : std::nullopt, put_prompt(exchange), id);
}

std::optional<std::string> Writer::put_prompt(const trace::Exchange& exchange) {
  return exchange.prompt ? std::optional(store_.pieces().put(*exchange.prompt, kPromptSeparator)) : std::nullopt;
}

void Writer::set_unserialised(EntryId id, std::string_view messages) {
  store_.database().run("UPDATE entries SET unserialised = ? WHERE id = ?", put_unserialised(std::string(messages)),
                        id);
}

}  // namespace tooltrace::store
