#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <initializer_list>

#include "platform/openssl/library.hpp"
#include "platform/tls.hpp"

namespace inlay::detail {
namespace openssl {
namespace {

constexpr std::string_view kCannotMake = "cannot make a test certificate";
constexpr long kDay = 24 * 60 * 60;

struct Identity {
  Owned<EVP_PKEY, EVP_PKEY_free> key;
  Owned<X509, X509_free> certificate;
};

struct Extension {
  int id;
  const char* value;
};

void add_extensions(X509* certificate, X509* issuer, std::initializer_list<Extension> extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, id, value));
    require(extension && X509_add_ext(certificate, extension.get(), -1) == 1, kCannotMake);
  }
}

// Without an `authority`, it signs itself. The key is an elliptic curve's, which takes no time to
// make.
Identity issue(const char* name, const Identity* authority,
               std::initializer_list<Extension> extensions) {
  Identity made;
  made.key.reset(EVP_EC_gen("P-256"));
  made.certificate.reset(X509_new());
  const Owned<X509_NAME, X509_NAME_free> subject(X509_NAME_new());
  require(made.key && made.certificate && subject, kCannotMake);
  const Identity& issuer = authority != nullptr ? *authority : made;
  X509* certificate = made.certificate.get();
  std::uint64_t serial = 0;
  require(
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
          X509_set_version(certificate, X509_VERSION_3) == 1 &&
          X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay) != nullptr &&
          X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * kDay) != nullptr &&
          X509_NAME_add_entry_by_NID(subject.get(), NID_commonName, MBSTRING_ASC,
                                     reinterpret_cast<const unsigned char*>(name), -1, -1,
                                     0) == 1 &&
          X509_set_subject_name(certificate, subject.get()) == 1 &&
          X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) == 1 &&
          X509_set_pubkey(certificate, made.key.get()) == 1,
      kCannotMake);
  // Strict clients, such as Python's from 3.13, want both identifiers.
  add_extensions(
      certificate, issuer.certificate.get(),
      {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  add_extensions(certificate, issuer.certificate.get(), extensions);
  require(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0, kCannotMake);
  return made;
}

template <class Write>
std::string pem_text(Write write) {
  const Owned<BIO, BIO_free> memory(BIO_new(BIO_s_mem()));
  require(memory && write(memory.get()) == 1, kCannotMake);
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

std::string certificate_text(const Identity& identity) {
  return pem_text([&](BIO* out) { return PEM_write_bio_X509(out, identity.certificate.get()); });
}

std::string key_text(const Identity& identity) {
  return pem_text([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

}  // namespace
}  // namespace openssl

TestCertificates make_test_certificates() {
  using namespace openssl;
  initialise();
  const Identity authority =
      issue("Inlay test CA", nullptr,
            {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}});
  const Identity server = issue("localhost", &authority,
                                {{NID_ext_key_usage, "serverAuth"},
                                 {NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1"}});
  const Identity client =
      issue("inlay-test-client", &authority, {{NID_ext_key_usage, "clientAuth"}});
  return {certificate_text(authority), certificate_text(server), key_text(server),
          certificate_text(client), key_text(client)};
}

}  // namespace inlay::detail
