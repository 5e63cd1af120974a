// A read is pending on the socket at all times, also while the answer is being made. That is how a client's leaving is
// noticed at once. Writes are tried on the spot, and only what does not fit is copied.
#include "net/connection.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;
using BeastView = boost::beast::string_view;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

constexpr std::size_t kReadSize = std::size_t{4} << 10U;
/// A body grows by steps, so that a length that is only announced costs no memory.
constexpr std::size_t kBodyStep = std::size_t{1} << 20U;
/// Closing on a client that is still sending would reset the connection before it has read its refusal.
constexpr std::chrono::seconds kLinger{5};
/// For a request that is already on its way when the server starts to drain.
constexpr std::chrono::milliseconds kLastCall{250};

/// Fills a `Request` directly, without Beast's own containers.
class Parser final : public http::basic_parser<true> {
 public:
  explicit Parser(Request& request) : request_(request) {
    constexpr std::size_t kUsualHeaders = 16;
    request_.headers.reserve(kUsualHeaders);
    header_limit(kLargestRequestHead);
    body_limit(kLargestRequestBody);
  }

  [[nodiscard]] bool is_http_11() const { return is_http_11_; }

 private:
  void on_request_impl(http::verb /*verb*/, BeastView method, BeastView target, int version,
                       ErrorCode& /*error*/) override {
    request_.method = method;
    request_.target = target;
    is_http_11_ = version >= 11;
  }
  void on_field_impl(http::field /*field*/, BeastView name, BeastView value, ErrorCode& /*error*/) override {
    if (!is_header_done()) request_.headers.push_back({lower(name), std::string(value)});
  }
  std::size_t on_body_impl(BeastView body, ErrorCode& /*error*/) override {
    request_.body += body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, BeastView body, ErrorCode& error) override {
    return on_body_impl(body, error);
  }
  void on_response_impl(int /*code*/, BeastView /*reason*/, int /*version*/, ErrorCode& /*error*/) override {}
  void on_header_impl(ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, BeastView /*extensions*/, ErrorCode& /*error*/) override {}
  void on_finish_impl(ErrorCode& /*error*/) override {}
  // Only a newer Beast has this one, so it cannot say that it overrides.
  [[maybe_unused]] void on_trailer_field_impl(http::field /*field*/, BeastView /*name*/, BeastView /*value*/,
                                              ErrorCode& /*error*/) {}

  Request& request_;
  bool is_http_11_ = true;
};

}  // namespace

class Connection final : public Reply, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Connections& owner, int descriptor)
      : owner_(owner), socket_(owner.loop_.context().get_executor()), idle_(owner.loop_, [this] { close(); }) {
    ErrorCode ignored;
    std::ignore = socket_.assign(asio::ip::tcp::v4(), descriptor, ignored);
    std::ignore = socket_.non_blocking(true, ignored);
    std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    owner_.open_.insert(this);
    is_beyond_capacity_ = owner_.capacity_.taken++ >= owner_.capacity_.most;
    if (is_beyond_capacity_) give_place_back();
  }

  /// Sets how long the next request may take to begin.
  void limit_wait() {
    if (state_ != State::head || !input_.empty()) return;
    if (owner_.is_draining_) {
      idle_.expire_after(kLastCall);
    } else {
      idle_.expire_after(is_beyond_capacity_ ? kLinger : owner_.capacity_.idle_timeout);
    }
  }

  void await_request() {
    state_ = State::head;
    request_ = {};
    parser_.emplace(request_);
    limit_wait();
    if (!input_.empty()) {
      idle_.expire_after(owner_.capacity_.idle_timeout);
      owner_.loop_.post([self = shared_from_this()] { self->parse(); });
    }
    read();
  }

  void close() {
    if (state_ == State::closed) return;
    const auto self = shared_from_this();
    state_ = State::closed;
    owner_.open_.erase(this);
    give_place_back();
    idle_.disarm();
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
    // Later, since the listener may be the one whose write has just failed.
    if (listener_) owner_.loop_.post([listener = std::exchange(listener_, nullptr)] { listener->on_client_closed(); });
  }

  void listen(std::shared_ptr<Listener> listener) override { listener_ = std::move(listener); }

  void start(int status, const Headers& headers, std::optional<std::size_t> length) override {
    const auto reason = std::string_view(http::obsolete_reason(static_cast<http::status>(status)));
    head_.assign("HTTP/1.1 ").append(std::to_string(status)).append(" ").append(reason).append("\r\n");
    for (const Header& field : headers) head_.append(field.name).append(": ").append(field.value).append("\r\n");
    const bool has_no_body = status == 204 || status == 304;
    bodiless_ = bodiless_ || has_no_body;
    chunked_ = !length && !bodiless_ && parser_->is_http_11();
    keep_alive_ = keep_alive_ && !owner_.is_draining_ && (length || chunked_ || bodiless_);
    if (length && !has_no_body) head_.append("content-length: ").append(std::to_string(*length)).append("\r\n");
    if (chunked_) head_ += "transfer-encoding: chunked\r\n";
    head_ += keep_alive_ ? "\r\n" : "connection: close\r\n\r\n";
  }

  void write(std::string_view bytes) override { send_body(bytes, false); }

  void finish(std::string_view last_bytes) override {
    const std::shared_ptr<Listener> listener = std::exchange(listener_, nullptr);
    send_body(last_bytes, true);
    end_reply(keep_alive_ ? State::finishing : State::closing);
  }

  void abort() override {
    const std::shared_ptr<Listener> listener = std::exchange(listener_, nullptr);
    send_body({}, false);
    end_reply(State::closing);
  }

  [[nodiscard]] std::size_t backlog() const override { return output_.size() - output_sent_; }

 private:
  enum class State : std::uint8_t { head, sized_body, chunked_body, replying, finishing, closing, lingering, closed };

  void give_place_back() {
    if (std::exchange(has_place_, false)) --owner_.capacity_.taken;
  }

  void read() {
    const bool is_flooded =
        state_ >= State::replying && state_ != State::lingering && input_.size() > kLargestRequestHead;
    if (is_reading_ || is_flooded || state_ == State::closed) return;
    is_reading_ = true;
    const bool into_body = state_ == State::sized_body;
    if (into_body && body_filled_ == request_.body.size())
      request_.body.resize(std::min(body_size_, body_filled_ + kBodyStep));
    const asio::mutable_buffer space = into_body ? asio::buffer(request_.body) + body_filled_ : asio::buffer(scratch_);
    socket_.async_read_some(space, [self = shared_from_this(), into_body](const ErrorCode& error, std::size_t size) {
      self->is_reading_ = false;
      if (error) {
        self->close();
      } else {
        self->on_read(size, into_body);
      }
    });
  }

  void on_read(std::size_t size, bool into_body) {
    if (into_body) {
      body_filled_ += size;
    } else if (state_ != State::lingering) {
      input_.append(scratch_.data(), size);
    }
    if (state_ < State::replying && !is_beyond_capacity_) idle_.expire_after(owner_.capacity_.idle_timeout);
    parse();
  }

  void parse() {
    if (state_ == State::head && feed_parser() && parser_->is_header_done()) on_head();
    if (state_ == State::chunked_body && feed_parser() && parser_->is_done()) dispatch();
    if (state_ == State::sized_body) {
      const std::size_t waiting = std::min(input_.size(), body_size_ - body_filled_);
      if (waiting > 0) request_.body.replace(body_filled_, waiting, input_, 0, waiting);
      input_.erase(0, waiting);
      body_filled_ += waiting;
      if (body_filled_ == body_size_) dispatch();
    }
    read();
  }

  bool feed_parser() {
    if (input_.empty()) return false;
    ErrorCode error;
    input_.erase(0, parser_->put(asio::buffer(input_), error));
    if (!error || (error == http::error::need_more && input_.size() <= kLargestRequestHead)) return true;
    if (error == http::error::body_limit) {
      turn_away(owner_.handler_.refuse(request_, 413, "the request's body is larger than the limit of 64 MiB"));
    } else if (error == http::error::header_limit || error == http::error::need_more) {
      turn_away(owner_.handler_.refuse(request_, 431, "the request's headers are larger than the limit of 64 KiB"));
    } else {
      turn_away(owner_.handler_.refuse(request_, 400, "the request is not HTTP/1.1: " + error.message()));
    }
    return false;
  }

  void on_head() {
    if (is_beyond_capacity_ && !owner_.handler_.is_vital(request_)) {
      turn_away(owner_.handler_.refuse(
          request_, 503,
          fmt::format("the limit of {} connections is reached. Try again, or raise --max-connections",
                      owner_.capacity_.most)));
      return;
    }
    if (const std::optional<Response> refusal = owner_.handler_.screen(request_)) {
      turn_away(*refusal);
      return;
    }
    if (equal_ignoring_case(header(request_.headers, "expect"), "100-continue"))
      transmit("HTTP/1.1 100 Continue\r\n\r\n", {}, {});
    if (state_ == State::closed) return;
    parser_->eager(true);
    state_ = parser_->chunked() ? State::chunked_body : State::sized_body;
    body_size_ = parser_->content_length().value_or(0);
    body_filled_ = 0;
    request_.body.reserve(body_size_ + kBodyPadding);
  }

  void turn_away(const Response& response) {
    state_ = State::replying;
    keep_alive_ = false;
    bodiless_ = request_.method == "HEAD";
    send(response);
  }

  void dispatch() {
    state_ = State::replying;
    keep_alive_ = !is_beyond_capacity_ && parser_->keep_alive() && parser_->is_http_11();
    bodiless_ = request_.method == "HEAD";
    idle_.disarm();
    owner_.handler_.handle(std::move(request_), shared_from_this());
  }

  void send_body(std::string_view bytes, bool is_last) {
    if (bodiless_) bytes = {};
    std::string_view after;
    if (chunked_) {
      constexpr std::string_view kEnds = "\r\n0\r\n\r\n";
      if (!bytes.empty()) head_ += fmt::format("{:x}\r\n", bytes.size());
      after = kEnds.substr(0, is_last ? kEnds.size() : 2).substr(bytes.empty() ? 2 : 0);
    }
    transmit(head_, bytes, after);
    head_.clear();
  }

  void transmit(std::string_view before, std::string_view bytes, std::string_view after) {
    if (state_ == State::closed || (before.empty() && bytes.empty() && after.empty())) return;
    const bool was_waiting = backlog() > 0;
    std::size_t sent =
        was_waiting ? 0 : try_write(std::array{asio::buffer(before), asio::buffer(bytes), asio::buffer(after)});
    for (const std::string_view part : {before, bytes, after}) {
      const std::size_t skipped = std::min(sent, part.size());
      sent -= skipped;
      output_ += part.substr(skipped);
    }
    if (!was_waiting && backlog() > 0) await_space();
  }

  template <typename Buffers>
  std::size_t try_write(const Buffers& buffers) {
    ErrorCode error;
    const std::size_t sent = socket_.write_some(buffers, error);
    if (error && error != asio::error::would_block) close();
    return sent;
  }

  void await_space() {
    if (state_ == State::closed) return;
    idle_.expire_after(owner_.capacity_.idle_timeout);
    socket_.async_wait(Socket::wait_write,
                       [self = shared_from_this()](const ErrorCode& /*error*/) { self->on_space(); });
  }

  void on_space() {
    if (state_ == State::closed) return;
    output_sent_ += try_write(asio::buffer(output_) + output_sent_);
    if (backlog() > 0) {
      await_space();
      return;
    }
    output_ = std::string();
    output_sent_ = 0;
    if (state_ == State::replying) idle_.disarm();
    if (const std::shared_ptr<Listener> listener = listener_) {
      listener->on_drained();
    } else if (state_ == State::finishing || state_ == State::closing) {
      end_reply(state_);
    }
  }

  void end_reply(State next) {
    if (state_ == State::closed) return;
    state_ = next;
    if (backlog() > 0) return;
    if (state_ == State::finishing) {
      await_request();
      return;
    }
    state_ = State::lingering;
    give_place_back();
    ErrorCode ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
    idle_.expire_after(kLinger);
    read();
  }

  Connections& owner_;
  Socket socket_;
  Timer idle_;
  State state_ = State::head;

  std::array<char, kReadSize> scratch_{};
  std::string input_;
  bool is_reading_ = false;
  bool has_place_ = true;
  bool is_beyond_capacity_ = false;
  Request request_;
  std::optional<Parser> parser_;
  std::size_t body_size_ = 0;
  std::size_t body_filled_ = 0;

  std::shared_ptr<Listener> listener_;
  std::string head_;
  std::string output_;
  std::size_t output_sent_ = 0;
  bool keep_alive_ = false;
  bool chunked_ = false;
  bool bodiless_ = false;
};

void Connections::adopt(int descriptor) { std::make_shared<Connection>(*this, descriptor)->await_request(); }

void Connections::drain() {
  is_draining_ = true;
  for (Connection* const connection : open_) connection->limit_wait();
}

void Connections::close_all() {
  while (!open_.empty()) (*open_.begin())->close();
}

}  // namespace tooltrace::net
