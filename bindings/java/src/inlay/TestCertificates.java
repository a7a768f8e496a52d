package inlay;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Turns the PEM files of {@code tls-test-certificates} into what Java's clients take. */
final class TestCertificates {
  private static final char[] NO_PASSWORD = {};

  private TestCertificates() {}

  static SSLContext context(String caFile, String certificateFile, String keyFile) {
    try {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      store.setCertificateEntry("ca", certificate(caFile));
      Certificate[] chain = {certificate(certificateFile)};
      store.setKeyEntry("client", key(keyFile), NO_PASSWORD, chain);

      var keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      keys.init(store, NO_PASSWORD);
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
      return context;
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    } catch (GeneralSecurityException cause) {
      throw new IllegalStateException("cannot read the test certificates", cause);
    }
  }

  private static Certificate certificate(String file) throws IOException, GeneralSecurityException {
    try (InputStream pem = Files.newInputStream(Path.of(file))) {
      return CertificateFactory.getInstance("X.509").generateCertificate(pem);
    }
  }

  private static PrivateKey key(String file) throws IOException, GeneralSecurityException {
    String body = Files.readString(Path.of(file)).replaceAll("-----.*-----", "");
    var encoded = new PKCS8EncodedKeySpec(Base64.getMimeDecoder().decode(body));
    return KeyFactory.getInstance("EC").generatePrivate(encoded);
  }
}
