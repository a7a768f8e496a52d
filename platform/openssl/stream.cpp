#include "platform/openssl/stream.hpp"

#include <openssl/err.h>
#include <openssl/x509.h>

#include <array>
#include <utility>

namespace inlay::detail::openssl {
namespace {

// OpenSSL's own socket BIO raises SIGPIPE, so the records go through a ByteStream. OpenSSL reads no
// further than the end of a record, and counts bytes as sent once their record has left whole.
class Stream final : public TlsStream {
 public:
  Stream(Owned<SSL, SSL_free> session, std::unique_ptr<ByteStream> inner)
      : inner_(std::move(inner)),
        method_(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "inlay")),
        session_(std::move(session)) {
    require(method_ != nullptr, "cannot start a TLS connection");
    BIO_meth_set_read_ex(method_.get(), read_inner);
    BIO_meth_set_write_ex(method_.get(), write_inner);
    BIO_meth_set_ctrl(method_.get(), control_inner);
    BIO* bio = BIO_new(method_.get());
    require(bio != nullptr, "cannot start a TLS connection");
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL_set_bio(session_.get(), bio, bio);
  }

  int descriptor() const override { return inner_->descriptor(); }

  Handshake shake_hands() override {
    ERR_clear_error();
    const int result = SSL_do_handshake(session_.get());
    if (result == 1) return Handshake::done;
    if (!outcome_of(result).has_ended) {
      return SSL_want_write(session_.get()) ? Handshake::needs_writable : Handshake::needs_readable;
    }
    const long verdict = SSL_get_verify_result(session_.get());
    if (verdict != X509_V_OK && SSL_get_verify_mode(session_.get()) != SSL_VERIFY_NONE) {
      throw TlsError(std::string("the peer's certificate is refused: ") +
                     X509_verify_cert_error_string(verdict));
    }
    throw TlsError("the TLS handshake failed: " +
                   (failure_ && !at_end_ ? failure_.message() : "the peer closed the connection"));
  }

  std::string peer_name() const override {
    const X509* certificate = SSL_get0_peer_certificate(session_.get());
    if (certificate == nullptr || SSL_get_verify_result(session_.get()) != X509_V_OK) return {};
    const X509_NAME* subject = X509_get_subject_name(certificate);
    const int position = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (position < 0) return {};
    unsigned char* text = nullptr;
    const int size = ASN1_STRING_to_UTF8(
        &text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, position)));
    require(size >= 0, "cannot read the name in the peer's certificate");
    const Owned<unsigned char, free_text> owner(text);
    return {reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)};
  }

  Transfer receive(std::span<char> room) noexcept override {
    ERR_clear_error();
    std::size_t size = 0;
    const int result = SSL_read_ex(session_.get(), room.data(), room.size(), &size);
    return result == 1 ? Transfer{.size = size} : outcome_of(result);
  }

  Transfer send(std::span<const std::string_view> runs) noexcept override {
    ERR_clear_error();
    std::size_t total = 0;
    for (std::string_view run : runs) {
      for (std::size_t size = 0; !run.empty(); run.remove_prefix(size), total += size) {
        const int result = SSL_write_ex(session_.get(), run.data(), run.size(), &size);
        if (result == 1) continue;
        const Transfer stop = outcome_of(result);
        // The next call meets the same failure.
        return total > 0 ? Transfer{.size = total} : stop;
      }
    }
    return {.size = total};
  }

  void shut_down() noexcept override {
    if (!failure_ && SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
    ERR_clear_error();
    inner_->shut_down();
  }

 private:
  static void free_text(unsigned char* text) { OPENSSL_free(text); }
  static Stream& owner_of(BIO* bio) { return *static_cast<Stream*>(BIO_get_data(bio)); }

  static int read_inner(BIO* bio, char* room, std::size_t size, std::size_t* done) {
    const Transfer transfer = owner_of(bio).inner_->receive({room, size});
    owner_of(bio).at_end_ = transfer.has_ended && !transfer.error;
    return report(bio, transfer, BIO_FLAGS_READ, *done);
  }

  static int write_inner(BIO* bio, const char* bytes, std::size_t size, std::size_t* done) {
    const Transfer transfer = owner_of(bio).inner_->send(std::array{std::string_view(bytes, size)});
    return report(bio, transfer, BIO_FLAGS_WRITE, *done);
  }

  static int report(BIO* bio, const Transfer& transfer, int direction, std::size_t& done) {
    BIO_clear_retry_flags(bio);
    if (transfer.error) owner_of(bio).failure_ = transfer.error;
    done = transfer.size;
    if (done == 0 && !transfer.has_ended) BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    return done > 0 ? 1 : 0;
  }

  static long control_inner(BIO* bio, int request, long /*number*/, void* /*pointer*/) {
    return request == BIO_CTRL_FLUSH || (request == BIO_CTRL_EOF && owner_of(bio).at_end_) ? 1 : 0;
  }

  // For a call that has moved nothing.
  Transfer outcome_of(int result) noexcept {
    const int kind = SSL_get_error(session_.get(), result);
    const std::error_code cause = take_error();
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) return {};
    if (kind != SSL_ERROR_ZERO_RETURN && !failure_) failure_ = cause;
    return {.has_ended = true, .error = failure_};
  }

  std::unique_ptr<ByteStream> inner_;
  Owned<BIO_METHOD, BIO_meth_free> method_;
  std::error_code failure_;
  bool at_end_ = false;
  Owned<SSL, SSL_free> session_;  // Last, since freeing it may call the functions above.
};

}  // namespace

std::unique_ptr<TlsStream> make_stream(Owned<SSL, SSL_free> session,
                                       std::unique_ptr<ByteStream> inner) {
  return std::make_unique<Stream>(std::move(session), std::move(inner));
}

}  // namespace inlay::detail::openssl
